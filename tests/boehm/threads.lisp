;; Threads fill a shared weak table, and drop objects that have finalizers.
(defvar *table* (make-hash-table :test #'eq :weakness :key))
(defvar *lock* (mp:make-lock))
(defvar *finalized* (list 0))
(defun note (object) (declare (ignore object)) (mp:atomic-incf (car *finalized*)))

(defun work (seed)
  (loop for i below 3000
        for key = (list seed i)
        do (mp:with-lock (*lock*) (setf (gethash key *table*) (make-list 50 :initial-element i)))
           (ext:set-finalizer (make-string 10) #'note)
        when (zerop (mod i 10)) collect key))

(let ((kept (mapcan #'mp:process-join (loop for seed below 4 collect (mp:process-run-function "work" #'work seed)))))
  (dotimes (i 3) (ext:gc t))
  (format t "kept ~a, intact ~a, finalized ~a~%"
          (length kept)
          (every (lambda (key) (equal (gethash key *table*) (make-list 50 :initial-element (second key)))) kept)
          (> (car *finalized*) 10000)))
