; Each kind of root is all that holds some objects through a cycle. See `make scheme-proof`.
; There are several each time, since a stale word on the C stack may keep a few alive.
(print "the machine's stack: " (list (list 1) (list 2) (list 3) (list 4) (list 5) (list 6) (begin (gc) 7)))

(define again #f)
(define saved (list (list 1) (list 2) (list 3) (list 4) (list 5) (list 6) (call/cc (lambda (k) (set! again k) 0))))
(set! saved #f)
(gc)
(again 7)
(print "a continuation: " saved)

; Nothing but its handle holds a thread that has not started yet.
(define lock (make-mutex))
(define finished 0)
(define (finish) (with-mutex lock (lambda () (set! finished (+ finished 1)))))
(do ((round 1 (+ round 1))) ((> round 50))
  (do ((i 0 (+ i 1))) ((= i 8)) (spawn finish))
  (gc-young)
  (do () ((= finished (* round 8))) (sleep 0.001)))
(print "handles: " finished)
