;; Threads fill a shared weak table while a guardian watches what they drop.
(use-modules (ice-9 threads) (srfi srfi-1))
(define table (make-weak-key-hash-table))
(define guardian (make-guardian))
(define cycles 0)
(add-hook! after-gc-hook (lambda () (set! cycles (+ cycles 1))))

(define (work seed)
  (let loop ((i 0) (kept '()))
    (if (= i 3000)
        kept
        (let ((key (list seed i)))
          (hashq-set! table key (iota 50 i))
          (guardian (string-copy "dropped"))
          (loop (+ i 1) (if (zero? (modulo i 10)) (cons key kept) kept))))))

(define kept (append-map join-thread (map (lambda (seed) (call-with-new-thread (lambda () (work seed)))) (iota 4))))
(gc)
(gc)
(define returned (let count ((n 0)) (if (guardian) (count (+ n 1)) n)))
(format #t "kept ~a, intact ~a, cleared ~a, finalized ~a, hooked ~a~%"
        (length kept)
        (every (lambda (key) (equal? (hashq-ref table key) (iota 50 (cadr key)))) kept)
        (< (hash-fold (lambda (key value count) (+ count 1)) 0 table) 2000)
        (> returned 10000)
        (positive? cycles))
