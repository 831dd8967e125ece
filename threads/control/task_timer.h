// When the designated thread's next finalizer task is due, and the descriptor that says so.
#ifndef LULL_THREADS_CONTROL_TASK_TIMER_H
#define LULL_THREADS_CONTROL_TASK_TIMER_H

#include "settings/settings.h"

// Guard: its owner's lock.
typedef struct {
    int64_t batch_size, max_time_in_task_ns, min_time_between_tasks_ns; // copies of the settings
    bool in_task;
    int64_t last_task_end_ns; // 0 before the first
    int fd;                   // -1 until it is asked for
    int64_t armed_ns;
} lull_task_timer;

void lull_task_timer_init(lull_task_timer *timer);
void lull_task_timer_destroy(lull_task_timer *timer);
void lull_task_timer_configure(lull_task_timer *timer, const lull_settings *settings);

// In a child of fork: puts a timer of its own behind the same descriptor. The caller arms it.
void lull_task_timer_after_fork(lull_task_timer *timer);

// 0 if no task is coming.
int64_t lull_task_due_ns(const lull_task_timer *timer, bool has_work);

// Makes the descriptor if need be. On failure it gives -1 and sets the last error.
int lull_task_timer_open(lull_task_timer *timer);
// After every change: has the descriptor be readable exactly while a task is due.
void lull_task_timer_arm(lull_task_timer *timer, bool has_work);

#endif
