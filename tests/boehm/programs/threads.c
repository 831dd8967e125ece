// Threads that run, block, end and fork beside cycles.
#include "case.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/single_threaded.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic int stage;

static void await_stage(int wanted) {
    while (stage < wanted) sched_yield();
}

static void *spin_with_local(void *argument) {
    void *own = new_witness();
    stage++;
    while (stage < 100) continue;
    CHECK(is_intact(own) && is_intact(argument));
    return new_witness();
}

CASE(a_thread_that_never_calls_in_keeps_its_argument_locals_and_result) {
    GC_INIT();
    pthread_t threads[3];
    sigset_t all, before;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, &before) == 0);
    for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], NULL, spin_with_local, new_witness()) == 0);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    await_stage(3);
    churn();
    stage = 100;
    usleep(20000);
    churn();
    for (int i = 0; i < 3; i++) {
        void *result = NULL;
        CHECK(pthread_join(threads[i], &result) == 0 && is_intact(result));
    }
}

static int ends[2];

static void *read_then_poll(void *unused) {
    char byte;
    stage = 1;
    errno = 0;
    CHECK(read(ends[0], &byte, 1) == 1 && !errno);
    CHECK(poll(NULL, 0, -1) < 0 && errno == EINTR);
    stage = 2;
    return unused;
}

CASE(a_stop_restarts_read_and_interrupts_poll) {
    GC_INIT();
    pthread_t thread;
    CHECK(pipe(ends) == 0 && pthread_create(&thread, NULL, read_then_poll, NULL) == 0);
    await_stage(1);
    churn();
    CHECK(write(ends[1], "", 1) == 1);
    while (stage < 2) GC_gcollect();
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *allocate_and_collect(void *unused) {
    (void)unused;
    void *own = new_witness();
    churn();
    CHECK(is_intact(own));
    return NULL;
}

static void *poll_undisturbed(void *unused) {
    GC_call_with_gc_active(allocate_and_collect, NULL);
    stage = 1;
    CHECK(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1) == 1);
    return unused;
}

static void *register_and_block(void *unused) {
    struct GC_stack_base base;
    CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
    CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
    CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
    void *own = new_witness();
    GC_do_blocking(poll_undisturbed, NULL);
    CHECK(is_intact(own) && GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
    return unused;
}

static void *collect_until_told(void *unused) {
    while (stage < 100) GC_gcollect();
    return unused;
}

static void *sleep_for_good(void *unused) {
    for (;;) pause();
    return unused;
}

static void *block_for_good(void *unused) { return GC_do_blocking(sleep_for_good, unused); }
static void *exit_early(void *result) { pthread_exit(result); }

static void end_threads(void *(*sleeper)(void *)) {
    GC_INIT();
    pthread_t collector, other;
    CHECK(pthread_create(&collector, NULL, collect_until_told, NULL) == 0);
    for (int round = 0; round < 20; round++) {
        void *result = NULL;
        CHECK(pthread_create(&other, NULL, sleeper, NULL) == 0);
        usleep(100 * (unsigned)round);
        CHECK(pthread_cancel(other) == 0 && pthread_join(other, &result) == 0 && result == PTHREAD_CANCELED);
        CHECK(pthread_create(&other, NULL, exit_early, new_witness()) == 0);
        CHECK(pthread_join(other, &result) == 0 && is_intact(result));
        CHECK(pthread_create(&other, NULL, exit_early, NULL) == 0 && pthread_detach(other) == 0);
    }
    stage = 100;
    CHECK(pthread_join(collector, NULL) == 0);
}

CASE(lull_threads_exit_or_are_cancelled_beside_cycles) { end_threads(sleep_for_good); }
CASE(lull_a_blocked_thread_may_be_cancelled) { end_threads(block_for_good); }

CASE(a_child_of_fork_goes_on_with_the_heap) {
    GC_set_handle_fork(1);
    GC_INIT();
    void *own = new_witness();
    pthread_t other;
    CHECK(pthread_create(&other, NULL, spin_with_local, new_witness()) == 0);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < 10 * MANY; i++) CHECK(GC_MALLOC(300));
        pid_t child = fork();
        int status = 0;
        if (child) CHECK(waitpid(child, &status, 0) == child && !status);
        if (child) continue;
        alarm(30);
        churn();
        _exit(!is_intact(own));
    }
    stage = 100;
    CHECK(pthread_join(other, NULL) == 0);
}

static _Atomic bool is_marking;
static _Atomic int handled, handled_in_marking;

static void note_marking(GC_EventType event) {
    if (event == GC_EVENT_MARK_START || event == GC_EVENT_MARK_END) is_marking = event == GC_EVENT_MARK_START;
    if (event == GC_EVENT_MARK_START) usleep(2000);
}

static void count_signal(int number) {
    (void)number;
    handled++;
    handled_in_marking += is_marking;
}

static void *take_the_lock_until_told(void *unused) {
    while (stage < 100) GC_unregister_disappearing_link(&unused);
    return unused;
}

// A handler could move a pointer behind the markers, whether its thread leads or waits for the lock.
CASE(lull_no_handler_runs_during_marking) {
    GC_INIT();
    GC_set_on_collection_event(note_marking);
    pthread_t other;
    CHECK(signal(SIGALRM, count_signal) != SIG_ERR);
    CHECK(pthread_create(&other, NULL, take_the_lock_until_told, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    for (int round = 0; round < 20 || handled < 20; round++) GC_gcollect();
    stage = 100;
    CHECK(pthread_join(other, NULL) == 0 && !handled_in_marking);
}

// Loading takes the lock on thread-local storage before the loader's, and starting a thread takes the first too.
#undef dlopen
static void *load_until_told(void *unused) {
    for (stage = 1; stage < 100;) CHECK(dlclose(dlopen("libplugin.so", RTLD_NOW)) == 0);
    return unused;
}

static void start_workers_beside_a_loader(void) {
    GC_INIT();
    GC_disable();
    for (int i = 0; i < 10 * MANY; i++) CHECK(GC_MALLOC(MANY));
    GC_enable();
    pthread_t loader;
    CHECK(pthread_create(&loader, NULL, load_until_told, NULL) == 0);
    await_stage(1);
    GC_gcollect();
    stage = 100;
    CHECK(pthread_join(loader, NULL) == 0);
}

CASE(lull_the_first_cycle_may_meet_a_thread_that_loads_libraries) {
    for (int round = 0; round < 40; round++) {
        pid_t child = fork();
        int status = 0;
        if (child) CHECK(waitpid(child, &status, 0) == child && !status);
        if (child) continue;
        alarm(30);
        start_workers_beside_a_loader();
        _exit(0);
    }
}

CASE(lull_a_small_program_keeps_to_one_thread) {
    GC_INIT();
    for (int i = 0; i < 100 * MANY; i++) CHECK(GC_MALLOC(100));
    CHECK(GC_get_gc_no() > 2 && __libc_single_threaded);
}

// The rest make threads behind the collector's back.
#undef pthread_create
#undef pthread_join

CASE(a_foreign_thread_registers_and_gets_no_signal_while_it_blocks) {
    GC_INIT();
    GC_allow_register_threads();
    pthread_t thread;
    CHECK(pipe(ends) == 0 && pthread_create(&thread, NULL, register_and_block, NULL) == 0);
    await_stage(1);
    churn();
    CHECK(write(ends[1], "", 1) == 1 && pthread_join(thread, NULL) == 0);
}

static pthread_key_t key;
static void allocate_in_destructor(void *unused) { allocate_and_collect(unused); }

static void *allocate_unregistered(void *value) {
    CHECK(pthread_setspecific(key, value) == 0);
    return allocate_and_collect(NULL);
}

CASE(lull_a_thread_that_allocates_is_registered_until_its_destructors_have_run) {
    GC_INIT();
    pthread_t thread;
    CHECK(pthread_key_create(&key, allocate_in_destructor) == 0);
    CHECK(pthread_create(&thread, NULL, allocate_unregistered, &key) == 0 && pthread_join(thread, NULL) == 0);
    allocate_and_collect(NULL);
}

CASE(lull_the_process_ends_with_its_last_thread) {
    allocate_and_collect(NULL);
    pthread_exit(NULL);
}
