#include "threads/services/reporter.h"

#include "base/counter.h"
#include "base/error.h"
#include "core/inspect/type_sizes.h"
#include "stats/paths.h"

// Between deliveries while events keep coming. It is the most that a killed program loses.
#define PERIOD_NS (50 * LULL_MS)
// How long exit waits for a stuck listener or file.
#define EXIT_WAIT_NS LULL_SECOND
// About 70,000 events.
#define DEFAULT_RING_BYTES (INT64_C(8) << 20)

// Process-wide because exit is: most programs never destroy their heap, and still expect a whole log.
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(open_reporters);

// It lives on the stack of the thread that asked.
typedef struct lull_tracing_request {
    lull_tracing_step step;
    const char *path;
    lull_result result;
    char error[512];
    bool done; // guard: the reporter's lock
} request;

// The tuned target changes with every full cycle, and has a counter of its own.
static void write_settings(lull_reporter *reporter, lull_trace_writer *trace) {
    lull_settings now;
    reporter->heap.settings(reporter->heap.data, &now);
    if (now.autotune && reporter->traced_target_bytes) now.target_heap_bytes = reporter->traced_target_bytes;
    reporter->traced_target_bytes = now.target_heap_bytes;
    lull_trace_writer_limit(trace, now.trace_limit_bytes, now.trace_threshold_ns);
    lull_text json = {0};
    lull_settings_describe(&now, &json);
    lull_trace_setup setup = {now.stop_the_world, now.generational, now.pacing, now.workers, reporter->is_boehm};
    if (!json.failed) lull_trace_writer_settings(trace, &setup, json.bytes);
    lull_text_free(&json);
}

// Cycles give the heap's size only at their ends. This adds a point with each delivery.
static void write_state(lull_reporter *reporter, lull_trace_writer *trace) {
    write_settings(reporter, trace);
    lull_stats stats;
    int64_t time_ns = reporter->heap.stats(reporter->heap.data, &stats);
    lull_trace_writer_heap(trace, time_ns, &stats);
    if (!lull_trace_writer_wants_types(trace)) return;
    lull_type_bytes largest[LULL_TRACED_TYPES];
    lull_trace_writer_types(trace, time_ns, largest,
                            lull_largest_types(reporter->heap.types, largest, LULL_TRACED_TYPES));
}

static void write_trace(lull_reporter *reporter, bool ending) {
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (!trace) return;
    write_state(reporter, trace);
    (ending ? lull_trace_writer_end : lull_trace_writer_flush)(trace, lull_recorder_dropped(reporter->recorder));
}

// A threshold means nothing without a ring, so it brings one.
static lull_result make_ring_if_wanted(lull_reporter *reporter, const lull_settings *settings) {
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (!trace || (!settings->trace_ring_bytes && !settings->trace_threshold_ns)) return LULL_OK;
    return lull_trace_writer_make_ring(trace,
                                       settings->trace_ring_bytes ? settings->trace_ring_bytes : DEFAULT_RING_BYTES);
}

static void begin(lull_reporter *reporter) {
    if (lull_recorder_open_child_trace(reporter->recorder)) {
        lull_settings settings;
        reporter->heap.settings(reporter->heap.data, &settings);
        make_ring_if_wanted(reporter, &settings);
    }
    write_trace(reporter, false);
    lull_flag_set(&reporter->began, true);
}

static lull_result start_trace(lull_reporter *reporter, const char *path) {
    lull_settings settings;
    reporter->heap.settings(reporter->heap.data, &settings);
    lull_result result = lull_paths_check_apart("log", settings.log, "trace", path);
    if (result == LULL_OK) result = lull_recorder_start_trace(reporter->recorder, path, false);
    if (result != LULL_OK) return result;
    result = make_ring_if_wanted(reporter, &settings);
    if (result != LULL_OK) lull_recorder_stop_trace(reporter->recorder);
    reporter->traced_target_bytes = 0;
    write_trace(reporter, false);
    return result;
}

static lull_result take_step(lull_reporter *reporter, lull_tracing_step step, const char *path) {
    lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    if (step == LULL_TRACING_START)
        return trace ? lull_fail(LULL_WRONG_STATE, "the heap has a trace already; stop it first")
                     : start_trace(reporter, path);
    if (!trace) return lull_fail(LULL_WRONG_STATE, "the heap has no trace");
    write_trace(reporter, false);
    return step == LULL_TRACING_STOP ? lull_recorder_stop_trace(reporter->recorder)
                                     : lull_trace_writer_dump(trace, path);
}

static int64_t dump_due_ns(const lull_reporter *reporter) {
    const lull_trace_writer *trace = lull_recorder_trace(reporter->recorder);
    return trace ? lull_trace_writer_due_ns(trace) : LULL_NEVER;
}

static int64_t step(void *data) {
    lull_reporter *reporter = data;
    if (!lull_flag(&reporter->began)) begin(reporter);

    lull_lock(&reporter->lock);
    bool closing = reporter->closing, exiting = reporter->exiting && !reporter->exited;
    request *asked = reporter->request;
    lull_unlock(&reporter->lock);

    size_t count = lull_recorder_deliver(reporter->recorder, lull_listeners_tell, &reporter->listeners);
    if (count || exiting || closing || lull_now_ns() >= dump_due_ns(reporter)) write_trace(reporter, exiting);
    if (asked) {
        asked->result = take_step(reporter, asked->step, asked->path);
        (void)snprintf(asked->error, sizeof asked->error, "%s", lull_last_error());
    }

    lull_queue *queue = lull_recorder_queue(reporter->recorder);
    lull_lock(&reporter->lock);
    if (asked) {
        asked->done = true;
        reporter->request = NULL;
    }
    if (queue) reporter->written = lull_queue_popped(queue);
    reporter->exited |= exiting;
    lull_condition_announce(&reporter->progressed);
    lull_unlock(&reporter->lock);
    bool is_idle = !count && (!queue || lull_queue_wake_at_next(queue));
    return is_idle ? dump_due_ns(reporter) : lull_now_ns() + PERIOD_NS;
}

bool lull_is_reporter_thread(void) { return lull_own_service() && lull_own_service()->step == step; }

// Events are queued only while there is somewhere for them to go.
static lull_result listeners_changed(void *data, bool any) {
    lull_reporter *reporter = data;
    lull_result result = lull_recorder_listen(reporter->recorder, any);
    return result == LULL_OK && any ? lull_service_start(&reporter->service) : result;
}

void lull_reporter_init(lull_reporter *reporter, lull_heap_reader heap) {
    *reporter = (lull_reporter){.heap = heap, .lock = LULL_MUTEX};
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
    reporter->request = NULL;
}

void lull_reporters_after_fork(void) {
    open_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lull_reporter *reporter;
    cds_list_for_each_entry (reporter, &open_reporters, link) lull_flag_set(&reporter->began, false);
}

lull_result lull_reporter_open(lull_reporter *reporter, const lull_settings *settings) {
    lull_result result = lull_recorder_create(settings->log, settings->trace, &reporter->service, &reporter->recorder);
    if (result != LULL_OK) return result;
    set_open(reporter, true);
    return make_ring_if_wanted(reporter, settings);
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

lull_result lull_reporter_trace(lull_reporter *reporter, lull_tracing_step step, const char *path) {
    if (lull_own_service() == &reporter->service) return take_step(reporter, step, path);
    lull_result result = lull_service_start(&reporter->service);
    if (result != LULL_OK) return result;
    request asked = {.step = step, .path = path};
    lull_lock(&reporter->lock);
    while (!asked.done) {
        if (!reporter->request) reporter->request = &asked;
        lull_service_wake(&reporter->service);
        lull_condition_wait(&reporter->progressed, &reporter->lock, lull_now_ns() + PERIOD_NS);
    }
    lull_unlock(&reporter->lock);
    return asked.result == LULL_OK ? LULL_OK : lull_fail(asked.result, "%s", asked.error);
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
