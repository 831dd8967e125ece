#include "base/service.h"

#include <signal.h>
#include <string.h>

#include "base/counter.h"
#include "base/error.h"

// The values of the alarm.
enum { WORKING, WOKEN, ASLEEP };

void lull_service_init(lull_service *service, const char *name, lull_service_step *step, void *data) {
    *service = (lull_service){.name = name, .step = step, .data = data, .lock = LULL_MUTEX};
}

void lull_service_wake(lull_service *service) {
    if (atomic_exchange_explicit(&service->alarm, WOKEN, memory_order_acq_rel) == ASLEEP)
        lull_futex_wake_all(&service->alarm);
}

static void sleep_until(lull_service *service, int64_t deadline_ns) {
    if (atomic_exchange_explicit(&service->alarm, ASLEEP, memory_order_acq_rel) == WORKING)
        lull_futex_wait(&service->alarm, ASLEEP, deadline_ns);
}

static void *serve(void *data) {
    lull_service *service = data;
    for (;;) {
        atomic_exchange_explicit(&service->alarm, WORKING, memory_order_acq_rel);
        bool stopping = lull_flag(&service->stopping);
        int64_t due_ns = service->step(service->data);
        if (due_ns == LULL_AT_ONCE) continue;
        if (stopping) return NULL;
        sleep_until(service, due_ns);
    }
}

static int create_thread(lull_service *service) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&service->thread, NULL, serve, service);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) return error;
    pthread_setname_np(service->thread, service->name);
    lull_flag_set(&service->running, true);
    return 0;
}

lull_result lull_service_start(lull_service *service) {
    lull_lock(&service->lock);
    int error = lull_flag(&service->running) || lull_flag(&service->stopping) ? 0 : create_thread(service);
    lull_unlock(&service->lock);
    return error ? lull_fail(LULL_SYSTEM, "cannot start the thread %s: %s", service->name, strerror(error)) : LULL_OK;
}

void lull_service_stop(lull_service *service) {
    lull_lock(&service->lock);
    lull_flag_set(&service->stopping, true);
    bool running = lull_flag(&service->running);
    lull_unlock(&service->lock);
    if (!running) return;
    lull_service_wake(service);
    pthread_join(service->thread, NULL);
    lull_flag_set(&service->running, false);
}
