// The public calls that read a heap's recorder, listen to it, or record the program's spans in it.
#include <stdlib.h>
#include <string.h>

#include "api/heap.h"
#include "base/error.h"
#include "stats/export.h"

void lull_delays(const lull_heap *heap, lull_delay_kind kind, lull_summary *out) {
    lull_recorder_delays(heap->reporter.recorder, kind, out);
}

void lull_time_to_safepoint(const lull_heap *heap, lull_summary *out) {
    lull_recorder_time_to_safepoint(heap->reporter.recorder, out);
}

uint64_t lull_events_dropped(const lull_heap *heap) { return lull_recorder_dropped(heap->reporter.recorder); }

static void take_readings(const lull_heap *heap, lull_readings *out) {
    *out = (lull_readings){.name = heap->name, .events_dropped = lull_events_dropped(heap)};
    lull_heap_stats(heap, &out->heap);
    for (int kind = 0; kind < LULL_DELAY_KINDS; kind++) lull_delays(heap, kind, &out->delays[kind]);
    lull_time_to_safepoint(heap, &out->time_to_safepoint);
    lull_recorder_slowest_thread(heap->reporter.recorder, out->slowest_thread);
}

lull_result lull_stats_write(const lull_heap *heap, lull_format format, FILE *to) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_stats_write: heap is NULL");
    lull_readings readings;
    take_readings(heap, &readings);
    return lull_readings_write(&readings, format, to);
}

lull_result lull_metrics_write(const lull_heap *const *heaps, size_t count, FILE *to) {
    if (!heaps || !count) return lull_fail(LULL_INVALID, "lull_metrics_write: there is no heap");
    for (size_t i = 0; i < count; i++) {
        if (!heaps[i]) return lull_fail(LULL_INVALID, "lull_metrics_write: heap %zu is NULL", i);
        for (size_t other = 0; other < i; other++)
            if (strcmp(heaps[i]->name, heaps[other]->name) == 0)
                return lull_fail(LULL_INVALID, "lull_metrics_write: heaps %zu and %zu both have name=\"%s\"", other, i,
                                 heaps[i]->name);
    }
    lull_readings *readings = calloc(count, sizeof *readings);
    if (!readings) return lull_fail(LULL_NO_MEMORY, "no memory to format the report");
    for (size_t i = 0; i < count; i++) take_readings(heaps[i], &readings[i]);
    lull_result result = lull_readings_write_metrics(readings, count, to);
    free(readings);
    return result;
}

void lull_stats_print(const lull_heap *heap, FILE *to) { lull_stats_write(heap, LULL_FORMAT_TEXT, to); }

lull_result lull_listener_add(lull_heap *heap, lull_listener listener, void *data) {
    if (!heap || !listener) return lull_fail(LULL_INVALID, "lull_listener_add: %s is NULL", heap ? "listener" : "heap");
    return lull_listeners_add(&heap->reporter.listeners, listener, data);
}

lull_result lull_listener_remove(lull_heap *heap, lull_listener listener, void *data) {
    if (!heap || !listener)
        return lull_fail(LULL_INVALID, "lull_listener_remove: %s is NULL", heap ? "listener" : "heap");
    return lull_listeners_remove(&heap->reporter.listeners, listener, data);
}

static void *flush(void *reporter) {
    lull_reporter_flush(reporter);
    return NULL;
}

// The wait is itself a delay, and a second flush delivers that too.
lull_result lull_events_flush(lull_heap *heap) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_events_flush: heap is NULL");
    if (lull_is_reporter_thread())
        return lull_fail(LULL_WRONG_STATE, "lull_events_flush: a listener would wait for itself");
    lull_stall stall = lull_stall_begin(LULL_DELAY_OTHER, __func__, 0);
    lull_call_unmanaged(heap, flush, &heap->reporter);
    lull_stall_end(&stall);
    if (stall.track) lull_call_unmanaged(heap, flush, &heap->reporter);
    return LULL_OK;
}

typedef struct {
    lull_reporter *reporter;
    lull_tracing_step step;
    const char *path;
    lull_result result;
} tracing_call;

static void *ask_reporter(void *data) {
    tracing_call *call = data;
    call->result = lull_reporter_trace(call->reporter, call->step, call->path);
    return NULL;
}

static lull_result change_tracing(lull_heap *heap, lull_tracing_step step, const char *path, const char *name) {
    if (!heap) return lull_fail(LULL_INVALID, "%s: heap is NULL", name);
    if (path ? !path[0] : step == LULL_TRACING_START) return lull_fail(LULL_INVALID, "%s: there is no path", name);
    if (lull_is_reporter_thread() && lull_own_service() != &heap->reporter.service)
        return lull_fail(LULL_WRONG_STATE, "%s: a listener must not wait for another heap's", name);
    LULL_STALL(LULL_DELAY_OTHER, name, 0);
    tracing_call call = {.reporter = &heap->reporter, .step = step, .path = path};
    lull_call_unmanaged(heap, ask_reporter, &call);
    return call.result == LULL_OK ? LULL_OK : lull_fail(call.result, "%s: %s", name, lull_last_error());
}

lull_result lull_tracing_start(lull_heap *heap, const char *path) {
    return change_tracing(heap, LULL_TRACING_START, path, __func__);
}

lull_result lull_tracing_stop(lull_heap *heap) { return change_tracing(heap, LULL_TRACING_STOP, NULL, __func__); }

lull_result lull_tracing_dump(lull_heap *heap, const char *path) {
    return change_tracing(heap, LULL_TRACING_DUMP, path, __func__);
}

lull_span lull_span_begin(lull_thread *self, const char *name) {
    lull_check_caller(self, __func__);
    return lull_track_begin_span(self->track, name);
}

void lull_span_end(lull_thread *self, lull_span span) {
    if (span.start_ns <= 0) return;
    lull_check_caller(self, __func__);
    lull_track_end_span(self->track, span);
}

void lull_span_record(lull_thread *self, const char *name, int64_t start_ns, int64_t end_ns) {
    lull_check_caller(self, __func__);
    if (start_ns < 0) start_ns = 0;
    lull_record_span(self->track, name, start_ns, end_ns > start_ns ? end_ns : start_ns, -1);
}
