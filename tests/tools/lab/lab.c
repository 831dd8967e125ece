#include "lab.h"

static lull_recorder *recorder;
static LIST(lull_track *) tracks;

lull_recorder *trace_begin(int64_t length_ns, lull_trace_setup setup) {
    cr_assert_eq(lull_recorder_create("", "trace.json", NULL, &recorder), LULL_OK, "%s", lull_last_error());
    lull_trace_writer_settings(lull_recorder_trace(recorder), &setup, "{}");
    lull_record_span(trace_thread("main"), MEASURED_SPAN, 0, length_ns, -1);
    return recorder;
}

lull_track *trace_thread(const char *name) { return *PUSH(tracks) = lull_track_open(recorder, name); }

void trace_end(void) {
    for (; tracks.count; tracks.count--) lull_track_close(tracks.items[tracks.count - 1]);
    lull_recorder_destroy(recorder);
}
