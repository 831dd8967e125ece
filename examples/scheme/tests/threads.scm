; Threads, mutexes and conditions.
(define (in-parallel count f) (map thread-join (map (lambda (i) (spawn (lambda () (f i)))) (iota count))))

(define lock (make-mutex))
(define shared (vector))
(in-parallel 4 (lambda (id)
  (do ((i 0 (+ i 1))) ((= i 200)) (with-mutex lock (lambda () (vector-push! shared (list i)))))))
(print (vector-length shared) " " (apply + (map car (vector->list shared))))

(define (tree depth) (if (= depth 0) '() (cons (tree (- depth 1)) (tree (- depth 1)))))
(define (size tree) (if (null? tree) 0 (+ 1 (size (car tree)) (size (cdr tree)))))
(print (map size (in-parallel 3 (lambda (id) (tree (+ 9 id))))))

; Threads that intern the same new names get the same symbols.
(define names (in-parallel 3 (lambda (id) (map (lambda (i) (string->symbol (->string "name-" i))) (iota 300)))))
(print (equal? (car names) (cadr names)) (equal? (car names) (caddr names)))

; A mailbox of one item, which the main thread empties.
(define changed (make-condition))
(define mailbox #f)
(define (exchange! item)
  (with-mutex lock (lambda ()
    (do () ((if item (not mailbox) mailbox)) (condition-wait! changed lock))
    (condition-broadcast! changed)
    (let ((old mailbox)) (set! mailbox item) old))))
(spawn (lambda () (for-each exchange! (iota 50))))
(print (equal? (map (lambda (i) (exchange! #f)) (iota 50)) (iota 50)))

; The program ends although this thread does not.
(spawn (lambda () (let loop () (cons 1 2) (loop))))
