;; Multiplies sparse polynomials, as lists of terms with large coefficients, and keeps the latest products.
(defun product (a b)
  (sort (mapcan (lambda (s) (mapcar (lambda (u) (cons (+ (car s) (car u)) (* (cdr s) (cdr u)))) b)) a) #'< :key #'car))

(defun polynomial (seed)
  (loop for i from 1 to 6 collect (cons (mod (* seed i i) 101) (expt (+ seed i) 5))))

(let ((kept (make-array 8000 :initial-element nil)))
  (dotimes (i 60000)
    (setf (aref kept (mod (* i 7919) 8000)) (product (polynomial i) (polynomial (+ i 17)))))
  (format t "~a~%" (mod (loop for p across kept sum (reduce #'+ p :key #'cdr)) 1000000007)))
