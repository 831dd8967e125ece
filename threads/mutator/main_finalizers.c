// The designated thread's finalizers: tasks of bounded length, and the descriptor that says when one is due.
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/timerfd.h>

#include "api/heap.h"
#include "base/error.h"

// 0 if no task is coming.
static int64_t next_task_ns(lull_finalizers *finalizers) {
    if (finalizers->in_task || cds_list_empty(&finalizers->main)) return 0;
    if (!finalizers->last_task_end_ns) return 1;
    return lull_add_saturating(finalizers->last_task_end_ns, finalizers->min_time_between_tasks_ns);
}

void lull_finalizers_update_fd(lull_finalizers *finalizers) {
    int64_t due_ns = next_task_ns(finalizers);
    if (finalizers->timer_fd < 0 || due_ns == finalizers->armed_ns) return;
    finalizers->armed_ns = due_ns;
    // Setting a timer also makes it unreadable until it fires, and a time of 0 never does.
    timerfd_settime(finalizers->timer_fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = lull_timespec(due_ns)},
                    NULL);
    // A time in the past fires by an interrupt, a moment later. Nobody may see that moment.
    if (!due_ns || due_ns > lull_now_ns()) return;
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); // the lock is held
    poll(&(struct pollfd){.fd = finalizers->timer_fd, .events = POLLIN}, 1, 100);
    pthread_setcancelstate(before, &before);
}

void lull_finalizers_apply_settings(lull_finalizers *finalizers, const lull_settings *settings) {
    pthread_mutex_lock(&finalizers->lock);
    finalizers->batch_size = settings->finalizer_batch_size;
    finalizers->max_time_in_task_ns = settings->finalizer_max_time_in_task_ns;
    finalizers->min_time_between_tasks_ns = settings->finalizer_min_time_between_tasks_ns;
    lull_finalizers_update_fd(finalizers);
    pthread_mutex_unlock(&finalizers->lock);
}

int lull_finalizers_fd(lull_heap *heap) {
    lull_finalizers *finalizers = &heap->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    if (finalizers->timer_fd < 0) finalizers->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    int fd = finalizers->timer_fd;
    if (fd < 0) lull_fail(LULL_SYSTEM, "cannot make the finalizer descriptor: %s", strerror(errno));
    lull_finalizers_update_fd(finalizers);
    pthread_mutex_unlock(&finalizers->lock);
    return fd;
}

lull_result lull_finalizers_designate(lull_thread *self) {
    lull_check_caller(self, __func__);
    if (self->is_service) return lull_fail(LULL_WRONG_STATE, "the background finalizer thread cannot be designated");
    lull_finalizers *finalizers = &self->heap->finalizers;
    lull_result result = LULL_OK;
    pthread_mutex_lock(&finalizers->lock);
    if (finalizers->designated)
        result = lull_fail(LULL_WRONG_STATE, "thread \"%s\" is already designated for finalizers, until it detaches",
                           finalizers->designated->member.name);
    else
        finalizers->designated = self;
    pthread_mutex_unlock(&finalizers->lock);
    self->designated |= result == LULL_OK;
    return result;
}

void lull_finalizers_resign(lull_thread *self) {
    if (!self->designated) return;
    lull_finalizers *finalizers = &self->heap->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    finalizers->designated = NULL;
    finalizers->last_task_end_ns = 0;
    lull_list_move_all(&finalizers->main, &finalizers->background);
    lull_finalizers_update_fd(finalizers);
    lull_finalizers_wake_background(self->heap);
    pthread_mutex_unlock(&finalizers->lock);
}

bool lull_finalizers_available(const lull_heap *heap) {
    lull_finalizers *finalizers = &lull_heap_to_lock(heap)->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    bool available = finalizers->designated;
    pthread_mutex_unlock(&finalizers->lock);
    return available;
}

// A batch never spans two cycles' finalizers.
static void take_batch(struct cds_list_head *queue, int64_t size, struct cds_list_head *batch) {
    uint32_t epoch = cds_list_first_entry(queue, lull_finalizer_record, link)->epoch;
    lull_finalizer_record *record, *next;
    cds_list_for_each_entry_safe (record, next, queue, link) {
        if (!size-- || record->epoch != epoch) break;
        cds_list_del(&record->link);
        cds_list_add_tail(&record->link, batch);
    }
}

static size_t run_unlocked(lull_thread *self, struct cds_list_head *records) {
    lull_finalizers *finalizers = &self->heap->finalizers;
    finalizers->in_task = true;
    lull_finalizers_update_fd(finalizers);
    pthread_mutex_unlock(&finalizers->lock);
    size_t count = lull_finalizers_run_list(self, records);
    pthread_mutex_lock(&finalizers->lock);
    finalizers->in_task = false;
    return count;
}

static size_t run_task(lull_thread *self) {
    lull_finalizers *finalizers = &self->heap->finalizers;
    int64_t due_ns = next_task_ns(finalizers), now_ns = lull_now_ns();
    if (!due_ns || now_ns < due_ns) return 0;
    int64_t deadline_ns = lull_add_saturating(now_ns, finalizers->max_time_in_task_ns), size = finalizers->batch_size;
    size_t count = 0;
    do {
        CDS_LIST_HEAD(batch);
        take_batch(&finalizers->main, size, &batch);
        count += run_unlocked(self, &batch);
        now_ns = lull_now_ns();
    } while (now_ns <= deadline_ns && !cds_list_empty(&finalizers->main));
    finalizers->last_task_end_ns = now_ns;
    return count;
}

static size_t run_all(lull_thread *self) {
    CDS_LIST_HEAD(all);
    lull_list_move_all(&self->heap->finalizers.main, &all);
    return run_unlocked(self, &all);
}

static size_t serve(lull_thread *self, size_t (*run)(lull_thread *)) {
    lull_safepoint(self);
    if (!self->designated || self->finalizing) return 0;
    lull_finalizers *finalizers = &self->heap->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    size_t count = run(self);
    lull_finalizers_update_fd(finalizers);
    pthread_mutex_unlock(&finalizers->lock);
    return count;
}

size_t lull_finalizers_run(lull_thread *self) {
    lull_check_caller(self, __func__);
    return serve(self, run_task);
}

size_t lull_finalizers_drain(lull_thread *self) {
    lull_check_caller(self, __func__);
    return serve(self, run_all);
}
