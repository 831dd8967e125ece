; Ports, and their finalizers. A dropped port's text reaches its file only when the finalizer closes it.
(call-with-output-file "data" (lambda (port) (write '(1 "twö" #\3) port) (display " rest\r\nlast" port)))
(call-with-input-file "data"
  (lambda (port) (write (list (read port) (read-char port) (read-line port) (read-line port) (read-line port)))))
(newline)
(call-with-output-file "part.scm" (lambda (port) (write '(define loaded 'yes) port)))
(load "part.scm")
(print loaded)

; In a thread that ends, so that no stale word on a stack keeps the port alive.
(define (drop-port path) (thread-join (spawn (lambda () (display "written" (open-output-file path))))))
(define (closed? path) (equal? (call-with-input-file path read-line) "written"))
(define (await-close path) (do () ((closed? path)) (gc-schedule) (sleep 0.01)))

(thread-join (spawn (lambda () (drop-port "a") (await-close "a"))))
(print "closed while the main thread joins")

(define lock (make-mutex))
(define changed (make-condition))
(mutex-lock! lock)
(spawn (lambda () (drop-port "b") (await-close "b") (with-mutex lock (lambda () (condition-broadcast! changed)))))
(condition-wait! changed lock)
(print "closed while it waits on a condition")

(define done #f)
(spawn (lambda () (drop-port "c") (await-close "c") (set! done #t)))
(do () (done))
(print "closed while it computes")

; The runner allows 64 descriptors.
(define (leak-ports) (do ((i 0 (+ i 1))) ((= i 150) "descriptors come back") (open-input-file "data")))
(print (leak-ports))
(print (thread-join (spawn leak-ports)))

(spawn (lambda () (drop-port "d") (await-close "d") (print "closed while it sleeps") (exit)))
(sleep 1000)
