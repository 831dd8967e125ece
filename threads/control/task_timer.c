#include "threads/control/task_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/error.h"

enum { FIRING_WAIT_MS = 100 }; // it takes microseconds, unless the program has read the descriptor

void lull_task_timer_init(lull_task_timer *timer) { *timer = (lull_task_timer){.fd = -1}; }

void lull_task_timer_destroy(lull_task_timer *timer) {
    if (timer->fd >= 0) close(timer->fd);
}

void lull_task_timer_configure(lull_task_timer *timer, const lull_settings *settings) {
    timer->batch_size = settings->finalizer_batch_size;
    timer->max_time_in_task_ns = settings->finalizer_max_time_in_task_ns;
    timer->min_time_between_tasks_ns = settings->finalizer_min_time_between_tasks_ns;
}

int64_t lull_task_due_ns(const lull_task_timer *timer, bool has_work) {
    if (timer->in_task || !has_work) return 0;
    if (!timer->last_task_end_ns) return 1;
    return lull_add_saturating(timer->last_task_end_ns, timer->min_time_between_tasks_ns);
}

int lull_task_timer_open(lull_task_timer *timer) {
    if (timer->fd < 0) timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer->fd < 0) lull_fail(LULL_SYSTEM, "cannot make the finalizer descriptor: %s", strerror(errno));
    return timer->fd;
}

// The number is closed first, so that there is one free even if the process is at its limit.
void lull_task_timer_after_fork(lull_task_timer *timer) {
    int number = timer->fd;
    if (number < 0) return;
    close(number);
    timer->fd = -1;
    timer->armed_ns = 0;
    int fresh = lull_task_timer_open(timer);
    if (fresh < 0 || fresh == number) return;
    timer->fd = dup3(fresh, number, O_CLOEXEC);
    close(fresh);
}

void lull_task_timer_arm(lull_task_timer *timer, bool has_work) {
    int64_t due_ns = lull_task_due_ns(timer, has_work);
    if (timer->fd < 0 || due_ns == timer->armed_ns) return;
    timer->armed_ns = due_ns;
    // Setting a timer also makes it unreadable until it fires, and a time of 0 never does.
    timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = lull_timespec(due_ns)}, NULL);
    // A time in the past fires by an interrupt, a moment later. Nobody may see that moment.
    if (!due_ns || due_ns > lull_now_ns()) return;
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); // a lock is held
    poll(&(struct pollfd){.fd = timer->fd, .events = POLLIN}, 1, FIRING_WAIT_MS);
    pthread_setcancelstate(before, &before);
}
