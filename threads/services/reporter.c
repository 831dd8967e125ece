#include "threads/services/reporter.h"

#include "base/counter.h"
#include "base/error.h"

// Between deliveries while events keep coming. It is the most that a killed program loses.
#define PERIOD_NS (50 * LULL_MS)
// How long exit waits for a stuck listener or file.
#define EXIT_WAIT_NS LULL_SECOND

// Process-wide because exit is: most programs never destroy their heap, and still expect a whole log.
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(open_reporters);

// Cycles give the heap's size only at their ends. This adds a point with each delivery.
static void write_trace(lull_reporter *reporter, bool ending) {
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (!trace) return;
    lull_stats stats;
    int64_t time_ns = reporter->read_stats(reporter->data, &stats);
    lull_trace_writer_heap(trace, time_ns, &stats);
    if (ending) lull_trace_writer_end(trace);
    lull_trace_writer_flush(trace, lull_recorder_dropped(reporter->recorder));
}

static void begin_trace(lull_reporter *reporter) {
    lull_recorder_open_child_trace(reporter->recorder);
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (trace) lull_trace_writer_setup(trace, &reporter->setup);
    write_trace(reporter, false);
    lull_flag_set(&reporter->began, true);
}

static int64_t step(void *data) {
    lull_reporter *reporter = data;
    lull_queue *queue = lull_recorder_queue(reporter->recorder);
    if (!lull_flag(&reporter->began)) begin_trace(reporter);

    lull_lock(&reporter->lock);
    bool closing = reporter->closing, exiting = reporter->exiting && !reporter->exited;
    lull_unlock(&reporter->lock);

    size_t count = lull_recorder_deliver(reporter->recorder, lull_listeners_tell, &reporter->listeners);
    if (count || exiting || closing) write_trace(reporter, exiting);

    lull_lock(&reporter->lock);
    reporter->written = lull_queue_popped(queue);
    reporter->exited |= exiting;
    lull_condition_announce(&reporter->progressed);
    lull_unlock(&reporter->lock);
    return count || !lull_queue_wake_at_next(queue) ? lull_now_ns() + PERIOD_NS : LULL_NEVER;
}

bool lull_is_reporter_thread(void) { return lull_own_service() && lull_own_service()->step == step; }

// Events are queued only while there is somewhere for them to go.
static lull_result listeners_changed(void *data, bool any) {
    lull_reporter *reporter = data;
    lull_result result = lull_recorder_listen(reporter->recorder, any);
    return result == LULL_OK && any ? lull_service_start(&reporter->service) : result;
}

void lull_reporter_init(lull_reporter *reporter, lull_stats_source *read_stats, void *data) {
    *reporter = (lull_reporter){.read_stats = read_stats, .data = data, .lock = LULL_MUTEX};
    lull_service_init(&reporter->service, "lull-reporter", step, reporter);
    lull_listeners_init(&reporter->listeners, listeners_changed, reporter);
}

// The lock is held across waits at exit, so it is no section itself.
static void set_open(lull_reporter *reporter, bool open) {
    pthread_mutex_lock(&open_lock);
    lull_section_enter();
    if (open)
        cds_list_add(&reporter->link, &open_reporters);
    else
        cds_list_del(&reporter->link);
    lull_section_leave();
    pthread_mutex_unlock(&open_lock);
}

void lull_reporter_after_fork(lull_reporter *reporter) {
    lull_listeners_after_fork(&reporter->listeners);
    lull_recorder_after_fork(reporter->recorder);
    const lull_queue *queue = lull_recorder_queue(reporter->recorder);
    reporter->written = queue ? lull_queue_popped(queue) : 0;
    reporter->exiting = reporter->exited = false;
}

void lull_reporters_after_fork(void) {
    open_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lull_reporter *reporter;
    cds_list_for_each_entry (reporter, &open_reporters, link) lull_flag_set(&reporter->began, false);
}

lull_result lull_reporter_open(lull_reporter *reporter, const lull_settings *settings) {
    lull_result result = lull_recorder_create(settings->log, settings->trace, &reporter->service, &reporter->recorder);
    if (result != LULL_OK) return result;
    reporter->setup =
        (lull_trace_setup){settings->stop_the_world, settings->generational, settings->pacing, settings->workers};
    set_open(reporter, true);
    return LULL_OK;
}

lull_result lull_reporter_start(lull_reporter *reporter) {
    return lull_recorder_queue(reporter->recorder) ? lull_service_start(&reporter->service) : LULL_OK;
}

void lull_reporter_close(lull_reporter *reporter) {
    if (!reporter->recorder) return;
    set_open(reporter, false);
    lull_lock(&reporter->lock);
    reporter->closing = true;
    lull_unlock(&reporter->lock);
    lull_service_stop(&reporter->service);
    lull_recorder_destroy(reporter->recorder);
}

void lull_reporter_flush(lull_reporter *reporter) {
    lull_queue *queue = lull_recorder_queue(reporter->recorder);
    if (!queue) return;
    lull_lock(&reporter->lock);
    for (uint64_t wanted = lull_queue_claimed(queue); reporter->written < wanted;) {
        lull_service_wake(&reporter->service);
        if (!lull_service_is_running(&reporter->service)) break;
        lull_condition_wait(&reporter->progressed, &reporter->lock, LULL_NEVER);
    }
    lull_unlock(&reporter->lock);
}

static void await_exit(lull_reporter *reporter, int64_t deadline_ns) {
    lull_lock(&reporter->lock);
    reporter->exiting = true;
    lull_service_wake(&reporter->service);
    while (!reporter->exited && lull_now_ns() < deadline_ns)
        lull_condition_wait(&reporter->progressed, &reporter->lock, deadline_ns);
    lull_unlock(&reporter->lock);
}

// A child of fork that has recorded nothing starts no thread just to exit.
__attribute__((destructor)) static void finish_at_exit(void) {
    if (lull_is_reporter_thread() || lull_in_section() || pthread_mutex_trylock(&open_lock) != 0) return;
    int64_t deadline_ns = lull_now_ns() + EXIT_WAIT_NS;
    lull_reporter *reporter;
    cds_list_for_each_entry (reporter, &open_reporters, link)
        if (lull_flag(&reporter->began) || lull_service_is_running(&reporter->service))
            await_exit(reporter, deadline_ns);
    pthread_mutex_unlock(&open_lock);
}
