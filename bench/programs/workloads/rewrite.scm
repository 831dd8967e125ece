;; Differentiates and simplifies expressions, and keeps a window of the results in a hash table by their text.
(use-modules (ice-9 match))

(define (derive e)
  (match e
    ('x 1)
    (('+ a b) `(+ ,(derive a) ,(derive b)))
    (('* a b) `(+ (* ,(derive a) ,b) (* ,a ,(derive b))))
    (_ 0)))

(define (simplify e)
  (match e
    ((op a b)
     (match (list op (simplify a) (simplify b))
       ((or ('+ 0 v) ('+ v 0) ('* 1 v) ('* v 1)) v)
       ((or ('* 0 _) ('* _ 0)) 0)
       (other other)))
    (_ e)))

(define (grow seed depth)
  (cond ((zero? depth) (if (odd? seed) 'x (/ (modulo seed 97) 8.0)))
        (else (list (if (zero? (modulo seed 3)) '+ '*)
                    (grow (modulo (* seed 75) 65537) (- depth 1))
                    (grow (modulo (+ (* seed 171) 1) 30269) (- depth 1))))))

(define (size e) (if (pair? e) (+ (size (cadr e)) (size (caddr e))) 1))

(define window (make-hash-table))
(do ((i 1 (+ i 1))) ((> i 150000))
  (hash-set! window (number->string (modulo (* i 7919) 20011)) (simplify (derive (grow i 5)))))
(display (hash-fold (lambda (key e sum) (+ sum (size e))) 0 window))
(newline)
