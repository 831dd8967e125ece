; A shop with two faults, which docs/walkthrough.md finds. Its argument is the number of requests.
(define sessions '())

(define (log-in user)
  (let ((session (make-vector 100 user)))
    (set! sessions (cons session sessions))
    session))

(define (price item)
  (fold-left + 0 (map (lambda (part) (* part item)) (iota 40))))

(define (reload-catalogue)
  (make-vector 4000000 0))

(define (serve request)
  (log-in request)
  (if (= (remainder request 400) 399) (reload-catalogue))
  (price request))

(do ((request 0 (+ request 1)))
    ((= request (string->number (cadr (command-line)))))
  (with-span "checkout" (lambda () (serve request))))
(gc) ; so that the profile shows only what is alive
