#include "stats/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "stats/paths.h"
#include "stats/recorder_state.h"

lull_queue *lull_recorder_queue(const lull_recorder *recorder) {
    return atomic_load_explicit(&recorder->queue, memory_order_acquire);
}

lull_trace_writer *lull_recorder_trace(const lull_recorder *recorder) { return recorder->trace; }

// Sets one of the recorder's two flags, and has events queued if they now have somewhere to go.
static lull_result set_audience(lull_recorder *recorder, bool *flag, bool value) {
    lull_lock(&recorder->lock);
    bool wanted =
        value || recorder->log || (flag == &recorder->has_trace ? recorder->has_listeners : recorder->has_trace);
    lull_queue *queue = lull_recorder_queue(recorder);
    if (wanted && !queue) queue = lull_queue_create(recorder->reader);
    int error = wanted && !queue ? errno : 0;
    *flag = value && queue;
    atomic_store_explicit(&recorder->queue, queue, memory_order_release);
    atomic_store_explicit(&recorder->heard, wanted ? queue : NULL, memory_order_release);
    lull_unlock(&recorder->lock);
    return error ? lull_fail(LULL_NO_MEMORY, "cannot map the event queue: %s", strerror(error)) : LULL_OK;
}

lull_result lull_recorder_listen(lull_recorder *recorder, bool wanted) {
    return set_audience(recorder, &recorder->has_listeners, wanted);
}

// A fork waits for the change, or its child could keep the file locked.
static void replace_trace(lull_recorder *recorder, lull_trace_writer *trace) {
    LULL_SECTION();
    const char *path = trace ? lull_trace_writer_path(trace) : NULL;
    (void)snprintf(recorder->trace_path, sizeof recorder->trace_path, "%s", path ? path : "");
    recorder->trace = trace;
}

lull_result lull_recorder_start_trace(lull_recorder *recorder, const char *path, bool from_creation) {
    lull_result result = set_audience(recorder, &recorder->has_trace, true);
    lull_trace_writer *trace = NULL;
    if (result == LULL_OK) result = lull_trace_writer_open(path, from_creation, &trace);
    if (result == LULL_OK)
        replace_trace(recorder, trace);
    else
        set_audience(recorder, &recorder->has_trace, false);
    return result;
}

lull_result lull_recorder_stop_trace(lull_recorder *recorder) {
    lull_trace_writer *trace = recorder->trace;
    set_audience(recorder, &recorder->has_trace, false);
    lull_trace_writer_end(trace, lull_recorder_dropped(recorder));
    replace_trace(recorder, NULL);
    return lull_trace_writer_close(trace);
}

lull_result lull_recorder_create(const char *log, const char *trace, lull_service *reader, lull_recorder **out) {
    if (lull_paths_check_apart("log", log, "trace", trace) != LULL_OK) return LULL_INVALID;
    lull_recorder *recorder = aligned_alloc(_Alignof(lull_recorder), sizeof *recorder);
    if (!recorder) return lull_fail(LULL_NO_MEMORY, "no memory for the histograms");
    memset(recorder, 0, sizeof *recorder); // which pages it in, so that a bucket's first sample meets no fault
    recorder->reader = reader;
    lull_result result = log[0] ? lull_log_writer_open(log, &recorder->log) : LULL_OK;
    if (result == LULL_OK) result = lull_recorder_listen(recorder, false);
    if (result == LULL_OK && trace[0]) result = lull_recorder_start_trace(recorder, trace, true);
    if (result == LULL_OK)
        *out = recorder;
    else
        lull_recorder_destroy(recorder);
    return result;
}

void lull_recorder_destroy(lull_recorder *recorder) {
    if (!recorder) return;
    lull_recorder_deliver(recorder, NULL, NULL);
    if (recorder->trace) lull_recorder_stop_trace(recorder); // it has warned of any failure
    if (recorder->log) lull_log_writer_close(recorder->log);
    lull_queue *queue = lull_recorder_queue(recorder);
    if (queue) lull_queue_destroy(queue);
    free(recorder);
}

void lull_recorder_after_fork(lull_recorder *recorder) {
    lull_queue *queue = lull_recorder_queue(recorder);
    if (queue) lull_queue_after_fork(queue);
    if (recorder->log) lull_log_writer_after_fork(recorder->log);
    if (recorder->trace) lull_trace_writer_abandon(recorder->trace);
    recorder->trace = NULL;
    recorder->wants_child_trace = recorder->trace_path[0];
    set_audience(recorder, &recorder->has_trace, recorder->wants_child_trace);
    lull_track_after_fork();
}

bool lull_recorder_open_child_trace(lull_recorder *recorder) {
    if (!recorder->wants_child_trace) return false;
    recorder->wants_child_trace = false;
    char path[PATH_MAX + 16];
    (void)snprintf(path, sizeof path, "%s.%d", recorder->trace_path, getpid());
    LULL_SECTION(); // or a child of this one could keep the file locked
    if (lull_trace_writer_open(path, true, &recorder->trace) != LULL_OK) lull_warn("%s", lull_last_error());
    return recorder->trace;
}

void lull_recorder_slowest_thread(lull_recorder *recorder, char out[LULL_RECORD_NAME_BYTES]) {
    uint64_t seen;
    do {
        seen = atomic_load(&recorder->slowest_changes);
        for (size_t i = 0; i < LULL_RECORD_NAME_BYTES; i++)
            out[i] = atomic_load(&recorder->slowest_thread[seen % 2][i]);
    } while (seen != atomic_load(&recorder->slowest_changes));
}

void lull_recorder_delays(const lull_recorder *recorder, lull_delay_kind kind, lull_summary *out) {
    lull_histogram sum = {0}; // a copy holds still, so its percentiles agree with each other
    for (lull_delay_kind each = LULL_DELAY_PAUSE; (int)each < LULL_DELAY_KINDS; each++)
        if (kind == each || kind == LULL_DELAY_ANY) lull_histogram_merge(&sum, &recorder->delays[each - 1]);
    lull_histogram_summarize(&sum, out);
}

void lull_recorder_time_to_safepoint(const lull_recorder *recorder, lull_summary *out) {
    lull_histogram_summarize(&recorder->time_to_safepoint, out);
}

uint64_t lull_recorder_dropped(const lull_recorder *recorder) {
    const lull_queue *queue = lull_recorder_queue(recorder);
    return queue ? lull_queue_dropped(queue) : 0;
}

static lull_event event_of(const lull_record *record) {
    lull_event event = {.kind = record->kind,
                        .epoch = record->epoch,
                        .start_ns = record->start_ns,
                        .end_ns = record->end_ns,
                        .thread_id = record->track->id,
                        .thread_name = record->track->name,
                        .system_id = atomic_load_explicit(&record->track->system_id, memory_order_relaxed),
                        .cause = "",
                        .core_wait_ns = -1};
    switch (record->kind) {
    case LULL_EVENT_DELAY:
        event.delay = record->delay.kind;
        event.cause = record->delay.cause;
        event.core_wait_ns = record->delay.core_wait_ns;
        break;
    case LULL_EVENT_STOP:
        event.stop.time_to_safepoint_ns = record->stop.time_to_safepoint_ns;
        event.stop.last_thread = record->stop.last_thread;
        break;
    case LULL_EVENT_PHASE:
        event.phase = record->phase;
        break;
    case LULL_EVENT_CYCLE:
        event.cycle.info = &record->cycle.info;
        event.cycle.target_bytes = record->cycle.target_bytes;
        event.cycle.trigger_bytes = record->cycle.trigger_bytes;
        event.cycle.phase_ns = record->track->phase_ns;
        break;
    case LULL_EVENT_SPAN:
        event.span = record->span.name;
        event.core_wait_ns = record->span.core_wait_ns;
        break;
    }
    return event;
}

static void deliver(lull_recorder *recorder, const lull_record *record, lull_listener listener, void *data) {
    lull_track *track = record->track;
    lull_event event = event_of(record);
    if (recorder->log) lull_log_writer_event(recorder->log, &event, lull_recorder_dropped(recorder));
    if (recorder->trace) lull_trace_writer_event(recorder->trace, &event, &track->named_in);
    if (listener) listener(&event, data);

    if (event.kind == LULL_EVENT_PHASE && event.phase <= LULL_PHASE_SWEEP)
        track->phase_ns[event.phase] += event.end_ns - event.start_ns;
    if (event.kind == LULL_EVENT_CYCLE) memset(track->phase_ns, 0, sizeof track->phase_ns);
    lull_track_release(track);
}

size_t lull_recorder_deliver(lull_recorder *recorder, lull_listener listener, void *data) {
    lull_queue *queue = lull_recorder_queue(recorder);
    if (!queue) return 0;
    // Bounded, so that a steady stream cannot keep the caller from flushing.
    size_t count = 0, waiting = lull_queue_claimed(queue) - lull_queue_popped(queue);
    for (const lull_record *record; count < waiting && (record = lull_queue_peek(queue)); count++) {
        deliver(recorder, record, listener, data);
        lull_queue_pop(queue);
    }
    return count;
}
