// The public calls that read a heap's recorder, listen to it, or record the program's spans in it.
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

lull_result lull_stats_write(const lull_heap *heap, lull_format format, FILE *to) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_stats_write: heap is NULL");
    lull_readings readings = {.events_dropped = lull_events_dropped(heap)};
    lull_heap_stats(heap, &readings.heap);
    for (lull_delay_kind kind = LULL_DELAY_ANY; kind <= LULL_DELAY_OVERFLOW; kind++)
        lull_delays(heap, kind, &readings.delays[kind]);
    lull_time_to_safepoint(heap, &readings.time_to_safepoint);
    lull_recorder_slowest_thread(heap->reporter.recorder, readings.slowest_thread);
    return lull_readings_write(&readings, format, to);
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

lull_result lull_events_flush(lull_heap *heap) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_events_flush: heap is NULL");
    if (lull_is_reporter_thread())
        return lull_fail(LULL_WRONG_STATE, "lull_events_flush: a listener would wait for itself");
    lull_thread *self = lull_current(heap);
    if (self && !lull_member_is_native(&self->member))
        lull_call_native(self, flush, &heap->reporter);
    else
        flush(&heap->reporter);
    return LULL_OK;
}

lull_span lull_span_begin(lull_thread *self, const char *name) {
    lull_check_caller(self, __func__);
    return (lull_span){name, lull_track_is_heard(self->track) ? lull_now_ns() : 0};
}

void lull_span_end(lull_thread *self, lull_span span) {
    if (span.start_ns) lull_span_record(self, span.name, span.start_ns, lull_now_ns());
}

void lull_span_record(lull_thread *self, const char *name, int64_t start_ns, int64_t end_ns) {
    lull_check_caller(self, __func__);
    if (start_ns < 0) start_ns = 0;
    lull_record_span(self->track, name ? name : "unnamed", start_ns, end_ns > start_ns ? end_ns : start_ns);
}
