#include "base/service.h"

#include <string.h>

#include "base/cores.h"
#include "base/counter.h"
#include "base/error.h"
#include "base/process.h"
#include "base/signal_mask.h"

// The values of the alarm.
enum { WORKING, WOKEN, ASLEEP, DORMANT };

static lull_mutex running_lock;
static CDS_LIST_HEAD(running); // guard: running_lock

static _Thread_local lull_service *own;

lull_service *lull_own_service(void) { return own; }

void lull_service_init(lull_service *service, const char *name, lull_service_step *step, void *data) {
    *service = (lull_service){.name = name, .step = step, .data = data, .lock = LULL_MUTEX};
    pthread_sigmask(SIG_SETMASK, NULL, &service->program_mask);
}

static void set_running(lull_service *service, bool is_running) {
    lull_flag_set(&service->running, is_running);
    lull_flag_set(&service->retiring, own && lull_flag(&own->retiring)); // or it would outlast its starter
    lull_lock(&running_lock);
    if (is_running)
        cds_list_add(&service->link, &running);
    else
        cds_list_del(&service->link);
    lull_unlock(&running_lock);
}

static bool swap_alarm(lull_service *service, uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong_explicit(&service->alarm, &from, to, memory_order_acq_rel,
                                                   memory_order_acquire);
}

// False if it has been woken or stopped meanwhile. The last thread to go runs the program's exit handlers, so it
// takes the program's signals again.
static bool retire(lull_service *service) {
    lull_lock(&service->lock);
    sigset_t mask = service->program_mask;
    bool retires = !lull_flag(&service->stopping) && swap_alarm(service, WORKING, DORMANT);
    if (retires) set_running(service, false);
    lull_unlock(&service->lock);
    if (!retires) return false;
    own = NULL;
    pthread_detach(pthread_self());
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return true;
}

static int start_under_lock(lull_service *service);

// The program's callback has ended the thread. A wake that came meanwhile goes to the next.
static void turn_dormant(void *data) {
    lull_service *service = data;
    bool is_wanted = false;
    own = NULL;
    lull_lock(&service->lock);
    sigset_t mask = service->program_mask;
    if (!lull_flag(&service->stopping)) {
        is_wanted = atomic_exchange_explicit(&service->alarm, DORMANT, memory_order_acq_rel) == WOKEN;
        set_running(service, false);
        pthread_detach(pthread_self());
        if (is_wanted) start_under_lock(service);
    }
    lull_unlock(&service->lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void take_steps(lull_service *service) {
    for (;;) {
        atomic_exchange_explicit(&service->alarm, WORKING, memory_order_acq_rel);
        bool stopping = lull_flag(&service->stopping);
        int64_t due_ns = service->step(service->data);
        if (due_ns == LULL_AT_ONCE) continue;
        if (stopping || (lull_flag(&service->retiring) && retire(service))) return;
        if (swap_alarm(service, WORKING, ASLEEP)) lull_futex_wait(&service->alarm, ASLEEP, due_ns);
    }
}

static void *serve(void *data) {
    own = data;
    lull_lock(&own->lock); // its starter has now named and placed it
    lull_unlock(&own->lock);
    lull_prefer_short_slices();
    pthread_cleanup_push(turn_dormant, data);
    take_steps(data);
    pthread_cleanup_pop(false);
    return NULL;
}

static int create_thread(lull_service *service, const cpu_set_t *cores) {
    if (service->stranded)
        lull_fatal("this heap cannot be used: the process is a child of a fork that was called from a trace callback, "
                   "a listener or a signal handler inside Lull, or that a fork handler held up for over a second; "
                   "such a child may only exec or exit");
    sigset_t mask = lull_signals_but_faults(), before;
    pthread_sigmask(SIG_SETMASK, &mask, &before);
    int error = pthread_create(&service->thread, NULL, serve, service);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) return error;
    pthread_setname_np(service->thread, service->name);
    pthread_setaffinity_np(service->thread, sizeof *cores, cores);
    pthread_getaffinity_np(service->thread, sizeof service->cores, &service->cores);
    set_running(service, true);
    return 0;
}

static bool wants_thread(const lull_service *service) {
    return !lull_flag(&service->running) && !lull_flag(&service->stopping);
}

// Returns 0 or an errno. If a dormant one fails to start it stays so, and the next wake tries again.
static int start_under_lock(lull_service *service) {
    if (!wants_thread(service)) return 0;
    cpu_set_t cores = service->witness ? lull_witness_cores(service->witness) : lull_cores_allowed();
    bool was_dormant = swap_alarm(service, DORMANT, WOKEN);
    int error = create_thread(service, &cores);
    if (error && was_dormant) swap_alarm(service, WOKEN, DORMANT);
    return error;
}

static int start(lull_service *service) {
    lull_lock(&service->lock);
    int error = start_under_lock(service);
    lull_unlock(&service->lock);
    return error;
}

lull_result lull_service_start(lull_service *service) {
    int error = start(service);
    return error ? lull_fail(LULL_SYSTEM, "cannot start the thread %s: %s", service->name, strerror(error)) : LULL_OK;
}

// If that fails it stays dormant, so the next wake tries again.
__attribute__((noinline, cold)) static void start_again(lull_service *service) {
    int error = start(service);
    if (!error) return;
    lull_lock(&service->lock);
    if (wants_thread(service)) swap_alarm(service, WOKEN, DORMANT);
    if (!service->warned) lull_warn("cannot start the thread %s again yet: %s", service->name, strerror(error));
    service->warned = true;
    lull_unlock(&service->lock);
}

// A section, since a fork must find the service either running or dormant.
void lull_service_wake(lull_service *service) {
    LULL_SECTION();
    uint32_t was = atomic_exchange_explicit(&service->alarm, WOKEN, memory_order_acq_rel);
    if (was == ASLEEP) lull_futex_wake_all(&service->alarm);
    if (was == DORMANT) start_again(service);
}

void lull_service_wake_if_dormant(lull_service *service) {
    // Relaxed: it turns dormant only while the program has no other thread.
    if (atomic_load_explicit(&service->alarm, memory_order_relaxed) == DORMANT) lull_service_wake(service);
}

void lull_service_stop(lull_service *service) {
    if (!service->stranded) lull_service_wake_if_dormant(service); // it may have work left
    lull_lock(&service->lock);
    lull_flag_set(&service->stopping, true);
    bool is_running = lull_flag(&service->running);
    lull_unlock(&service->lock);
    if (!is_running) return;
    lull_service_wake(service);
    pthread_join(service->thread, NULL);
    lull_lock(&service->lock);
    set_running(service, false);
    lull_unlock(&service->lock);
}

void lull_services_retire(void) {
    lull_service *service;
    lull_lock(&running_lock);
    cds_list_for_each_entry (service, &running, link) {
        lull_flag_set(&service->retiring, true);
        if (swap_alarm(service, WORKING, WOKEN) || swap_alarm(service, ASLEEP, WOKEN))
            lull_futex_wake_all(&service->alarm);
    }
    lull_unlock(&running_lock);
}

void lull_services_after_fork(bool repaired) {
    lull_service *service, *next;
    running_lock = LULL_MUTEX; // a fork from inside Lull waited for no lock
    if (own) {                 // it is the child's main thread now
        pthread_sigmask(SIG_SETMASK, &own->program_mask, NULL);
        lull_flag_set(&own->retiring, true);
    }
    cds_list_for_each_entry_safe (service, next, &running, link) {
        if (service == own && repaired) continue;
        service->lock = LULL_MUTEX;
        service->stranded = !repaired;
        atomic_store_explicit(&service->alarm, DORMANT, memory_order_relaxed);
        set_running(service, false);
    }
}

static int64_t do_nothing(void *data) {
    (void)data;
    return LULL_NEVER;
}

void lull_witness_init(lull_service *witness) {
    lull_service_init(witness, LULL_THREAD_PREFIX "cores", do_nothing, NULL);
}

cpu_set_t lull_witness_cores(lull_service *witness) {
    cpu_set_t cores = lull_cores_allowed();
    lull_lock(&witness->lock);
    if (wants_thread(witness) && swap_alarm(witness, DORMANT, WOKEN) && create_thread(witness, &cores) != 0)
        swap_alarm(witness, WOKEN, DORMANT);
    if (lull_flag(&witness->running)) {
        pthread_getaffinity_np(witness->thread, sizeof cores, &cores);
        if (!CPU_EQUAL(&cores, &witness->cores)) lull_cores_note(&cores);
        witness->cores = cores;
    }
    lull_unlock(&witness->lock);
    return cores;
}

void lull_service_move(lull_service *service, const cpu_set_t *cores) {
    lull_lock(&service->lock);
    if (lull_flag(&service->running)) pthread_setaffinity_np(service->thread, sizeof *cores, cores);
    service->cores = *cores;
    lull_unlock(&service->lock);
}
