; The special forms, closures, tail calls and the data types.
(define (show . items) (write items) (newline))

(define (make-counter) (let ((n 0)) (lambda () (set! n (+ n 1)) n)))
(define a (make-counter))
(show (a) (a) ((make-counter)) ((lambda (x . rest) rest) 1 2 3) (apply + 1 2 '(3 4)))
(show (let* ((x 1) (x (+ x 1))) x)
      (letrec ((even (lambda (n) (or (= n 0) (odd (- n 1))))) (odd (lambda (n) (and (> n 0) (even (- n 1))))))
        (even 11))
      (do ((i 0 (+ i 1)) (sum 0 (+ sum i))) ((= i 5) sum))
      (cond ((assv 2 '((1 . a) (2 . b))) => cdr) (else 'none))
      (case (* 2 3) ((2 3 5) 'prime) ((4 6) 'composite) (else 'other))
      (when #t 1 2) (unless #f 3) (and) (or))
(show `(1 ,(+ 1 1) ,@(list 3 4) #(,(+ 2 3)) . ,(+ 3 3)) `(a `(b ,(c ,(+ 1 2)))))
(show (let ((if list) (memv #f) (key 5)) (case 1 ((1) (if key 2)))))
(show (+ 1 (call/cc (lambda (k) (+ 10 (k 1))))) (eval '(* 6 7))
      (let ((n 0) (again #f)) (call/cc (lambda (k) (set! again k))) (set! n (+ n 1)) (if (< n 3) (again #f) n)))
(show (guard (e ((symbol? e) e)) (guard (e ((string? e) 'inner)) (raise 'outer)))
      (guard (e (#t (cons (error-object-message e) (error-object-irritants e)))) (error "bad" 1 2)))

(show (/ 6 3) (/ 1 2) (* 1.5 2) (expt 2 61) (modulo -7 2) (remainder -7 2) (exact (round 2.5)) (sqrt 2) (gcd 12 18)
      (< 4611686018427387902 4611686018427387903) -4611686018427387904 (string->number "1e3") (string->number "+"))
(show (string-length "größe λ") (string-ref "größe" 3) (substring "größe" 2 4) "a\"\\\n\x41;" #\space #\( #\x3bb
      (eq? 'λ (string->symbol "λ")) (list->string (map char-upcase (string->list "abc"))))
(show (equal? '(1 #(2 "x")) (list 1 (vector 2 "x"))) (equal? '(1 2) '(1 2 3)) (eqv? 1.5 1.5) #| a #| b |# |# #;c 'd)
(define v (vector))
(do ((i 0 (+ i 1))) ((= i 1000)) (vector-push! v (list i)))
(show (vector-pop! v) (vector-length v) (apply + (map car (vector->list v))) (make-vector 2 'x))

(define (queens n)
  (define (safe? row placed distance)
    (or (null? placed)
        (and (not (memv (abs (- row (car placed))) (list 0 distance))) (safe? row (cdr placed) (+ distance 1)))))
  (let place ((placed '()))
    (if (= (length placed) n)
        1
        (apply + (map (lambda (row) (if (safe? row placed 1) (place (cons row placed)) 0)) (iota n))))))
(define (reverse x) 'redefined) ; which must not break the prelude
(show (queens 6) (sort '(3 1 4 1 5 9 2 6) <) (map + '(1 2) '(10 20)))

; Every tail position, in a stack too small for one frame per turn.
(set-stack-limit! 100)
(define (spin n)
  (cond ((= n 0) 'done)
        (else (case 1 ((1) (and #t (or #f (when #t (let* ((m (- n 1))) (call/cc (lambda (k) (apply spin (list m)))))))))))))
(show (spin 500))
