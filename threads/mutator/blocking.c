// The usual blocking calls, made in the native state.
#include <errno.h>

#include "threads/mutator/transitions.h"

typedef struct {
    pthread_mutex_t *mutex;
    pthread_cond_t *cond;
    pthread_t thread;
    void **result;
    int64_t until_ns;
    int error;
} blocking_call;

typedef struct {
    lull_thread *self;
    lull_frame *frame;
} pushed_frame;

// This file is compiled with -fexceptions, so it also runs when the thread is cancelled.
static void pop_frame(const pushed_frame *pushed) { lull_frame_pop(pushed->self, pushed->frame); }

static int block(lull_thread *self, void *(*fn)(void *), blocking_call call) {
    lull_frame frame; // the mutex and the condition may lie in objects
    __attribute__((cleanup(pop_frame), unused)) pushed_frame pushed = {self, &frame};
    lull_frame_push(self, &frame, &call, offsetof(blocking_call, until_ns) / sizeof(void *));
    lull_call_native(self, fn, &call);
    return call.error;
}

static void *lock_mutex(void *data) {
    blocking_call *call = data;
    call->error = pthread_mutex_lock(call->mutex);
    return NULL;
}

static void *wait_on_cond(void *data) {
    blocking_call *call = data;
    call->error = pthread_cond_wait(call->cond, call->mutex);
    return NULL;
}

static void *join_thread(void *data) {
    blocking_call *call = data;
    call->error = pthread_join(call->thread, call->result);
    return NULL;
}

static void *sleep_until(void *data) {
    struct timespec until = lull_timespec(((blocking_call *)data)->until_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
    return NULL;
}

int lull_mutex_lock(lull_thread *self, pthread_mutex_t *mutex) {
    lull_check_caller(self, __func__);
    int error = lull_poll_word(self) ? EBUSY : pthread_mutex_trylock(mutex);
    return error == EBUSY ? block(self, lock_mutex, (blocking_call){.mutex = mutex}) : error;
}

int lull_cond_wait(lull_thread *self, pthread_cond_t *cond, pthread_mutex_t *mutex) {
    return block(self, wait_on_cond, (blocking_call){.mutex = mutex, .cond = cond});
}

int lull_join(lull_thread *self, pthread_t thread, void **result) {
    return block(self, join_thread, (blocking_call){.thread = thread, .result = result});
}

void lull_sleep_ns(lull_thread *self, int64_t ns) {
    block(self, sleep_until, (blocking_call){.until_ns = lull_add_saturating(lull_now_ns(), ns > 0 ? ns : 0)});
}
