#include "threads/services/reporter.h"

#include "base/error.h"

// Between deliveries while events keep coming. It is the most that a killed program loses.
#define PERIOD_NS (50 * LULL_MS)
// How long exit waits for a stuck listener or file.
#define EXIT_WAIT_NS LULL_SECOND

// Process-wide because exit is: most programs never destroy their heap, and still expect a whole log.
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(open_reporters);

static _Thread_local bool on_reporter;

bool lull_is_reporter_thread(void) { return on_reporter; }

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

static int64_t step(void *data) {
    lull_reporter *reporter = data;
    lull_queue *queue = lull_recorder_queue(reporter->recorder);
    on_reporter = true;
    if (!reporter->began) write_trace(reporter, false);
    reporter->began = true;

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

// Events are queued only while there is somewhere for them to go.
static lull_result listeners_changed(void *data, bool any) {
    lull_reporter *reporter = data;
    lull_result result = lull_recorder_listen(reporter->recorder, any);
    return result == LULL_OK && any ? lull_service_start(&reporter->service) : result;
}

void lull_reporter_init(lull_reporter *reporter, lull_stats_source *read_stats, void *data) {
    *reporter = (lull_reporter){.read_stats = read_stats, .data = data, .process = getpid(), .lock = LULL_MUTEX};
    lull_service_init(&reporter->service, "lull-reporter", step, reporter);
    lull_listeners_init(&reporter->listeners, listeners_changed, reporter);
}

lull_result lull_reporter_open(lull_reporter *reporter, const lull_settings *settings) {
    lull_result result = lull_recorder_create(settings->log, settings->trace, &reporter->service, &reporter->recorder);
    if (result != LULL_OK) return result;
    lull_trace_setup setup = {settings->stop_the_world, settings->generational, settings->pacing, settings->workers};
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (trace) lull_trace_writer_setup(trace, &setup);
    pthread_mutex_lock(&open_lock);
    cds_list_add(&reporter->link, &open_reporters);
    pthread_mutex_unlock(&open_lock);
    return LULL_OK;
}

lull_result lull_reporter_start(lull_reporter *reporter) {
    return lull_recorder_queue(reporter->recorder) ? lull_service_start(&reporter->service) : LULL_OK;
}

void lull_reporter_close(lull_reporter *reporter) {
    if (!reporter->recorder) return;
    pthread_mutex_lock(&open_lock);
    cds_list_del(&reporter->link);
    pthread_mutex_unlock(&open_lock);
    lull_lock(&reporter->lock);
    reporter->closing = true;
    lull_unlock(&reporter->lock);
    lull_service_stop(&reporter->service);
    lull_recorder_destroy(reporter->recorder);
}

void lull_reporter_flush(lull_reporter *reporter) {
    lull_queue *queue = lull_recorder_queue(reporter->recorder);
    if (!queue || !lull_service_is_running(&reporter->service)) return;
    lull_lock(&reporter->lock);
    for (uint64_t wanted = lull_queue_claimed(queue); reporter->written < wanted;) {
        lull_service_wake(&reporter->service);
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

// A child of fork has the list but not the threads, and perhaps a lock that nobody will release.
__attribute__((destructor)) static void finish_at_exit(void) {
    if (on_reporter || pthread_mutex_trylock(&open_lock) != 0) return;
    int64_t deadline_ns = lull_now_ns() + EXIT_WAIT_NS;
    lull_reporter *reporter;
    cds_list_for_each_entry (reporter, &open_reporters, link)
        if (reporter->process == getpid() && lull_service_is_running(&reporter->service))
            await_exit(reporter, deadline_ns);
    pthread_mutex_unlock(&open_lock);
}
