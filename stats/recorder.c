// Every sample is counted in a histogram and fires a probe, so neither misses one. It is queued as an event only
// while somebody listens. The recording calls take no lock and allocate nothing.
#include "stats/recorder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/error.h"
#include "stats/histogram.h"
#include "stats/log_writer.h"
#include "stats/paths.h"
#include "stats/probes.h"
#include "stats/text.h"

struct lull_recorder {
    // Release in lull_recorder_listen and acquire in every reader, so that the queue is seen initialised.
    lull_queue *_Atomic queue;
    lull_queue *_Atomic heard; // the queue while anybody listens, else NULL
    lull_log_writer *log;      // these two belong to the delivering thread
    lull_trace_writer *trace;
    char *trace_path;       // absolute; NULL unless the trace is a regular file; fixed
    uint64_t forks;         // from the process that made it to this one
    bool wants_child_trace; // guard: the delivering thread
    bool writes_files;      // these two are fixed
    lull_service *reader;
    _Atomic uint64_t tracks_opened; // relaxed: only a source of numbers
    // The name is kept twice, and the low bit of the count of changes says which copy is current. A reader that the
    // writer overtakes reads again, so nobody waits. Every access is sequentially consistent, which costs little,
    // since the name changes only when a stop takes longer than all before it.
    _Atomic char slowest_thread[2][LULL_RECORD_NAME_BYTES];
    _Atomic uint64_t slowest_changes;
    _Alignas(64) lull_histogram time_to_safepoint;
    lull_histogram delays[LULL_DELAY_OVERFLOW]; // by kind - 1; LULL_DELAY_ANY is their sum
};

struct lull_track {
    lull_recorder *recorder;
    uint64_t id;
    _Atomic uint64_t references; // one until it is closed, and one for each queued event
    // The delivering thread's:
    uint64_t named_in_trace; // one more than the recorder's forks, once this process's trace has its name
    int64_t phase_ns[LULL_PHASE_SWEEP + 1]; // since this track's last cycle
    char name[];
};

static lull_queue *heard_queue(const lull_recorder *recorder) {
    return atomic_load_explicit(&recorder->heard, memory_order_acquire);
}

lull_queue *lull_recorder_queue(const lull_recorder *recorder) {
    return atomic_load_explicit(&recorder->queue, memory_order_acquire);
}

lull_trace_writer *lull_recorder_trace(const lull_recorder *recorder) { return recorder->trace; }

lull_result lull_recorder_listen(lull_recorder *recorder, bool wanted) {
    wanted = wanted || recorder->writes_files;
    lull_queue *queue = lull_recorder_queue(recorder);
    if (wanted && !queue) {
        queue = lull_queue_create(recorder->reader);
        if (!queue) return lull_fail(LULL_NO_MEMORY, "cannot map the event queue: %s", strerror(errno));
        atomic_store_explicit(&recorder->queue, queue, memory_order_release);
    }
    atomic_store_explicit(&recorder->heard, wanted ? queue : NULL, memory_order_release);
    return LULL_OK;
}

lull_result lull_recorder_create(const char *log, const char *trace, lull_service *reader, lull_recorder **out) {
    if (lull_paths_check_apart("log", log, "trace", trace) != LULL_OK) return LULL_INVALID;
    lull_recorder *recorder = aligned_alloc(_Alignof(lull_recorder), sizeof *recorder);
    if (!recorder) return lull_fail(LULL_NO_MEMORY, "no memory for the histograms");
    memset(recorder, 0, sizeof *recorder); // which pages it in, so that a bucket's first sample meets no fault
    recorder->reader = reader;
    lull_result result = log[0] ? lull_log_writer_open(log, &recorder->log) : LULL_OK;
    if (result == LULL_OK && trace[0]) result = lull_trace_writer_open(trace, &recorder->trace);
    if (recorder->trace && lull_trace_writer_is_regular(recorder->trace)) recorder->trace_path = realpath(trace, NULL);
    recorder->writes_files = recorder->log || recorder->trace;
    if (result == LULL_OK) result = lull_recorder_listen(recorder, false);
    if (result == LULL_OK)
        *out = recorder;
    else
        lull_recorder_destroy(recorder);
    return result;
}

void lull_recorder_destroy(lull_recorder *recorder) {
    if (!recorder) return;
    lull_recorder_deliver(recorder, NULL, NULL);
    if (recorder->trace) {
        lull_trace_writer_end(recorder->trace);
        lull_trace_writer_flush(recorder->trace, lull_recorder_dropped(recorder));
        lull_trace_writer_close(recorder->trace);
    }
    if (recorder->log) lull_log_writer_close(recorder->log);
    lull_queue *queue = lull_recorder_queue(recorder);
    if (queue) lull_queue_destroy(queue);
    free(recorder->trace_path);
    free(recorder);
}

void lull_recorder_after_fork(lull_recorder *recorder) {
    lull_queue *queue = lull_recorder_queue(recorder);
    if (queue) lull_queue_after_fork(queue);
    if (recorder->log) lull_log_writer_after_fork(recorder->log);
    if (recorder->trace) lull_trace_writer_abandon(recorder->trace);
    recorder->trace = NULL;
    recorder->wants_child_trace = recorder->trace_path;
    recorder->forks++;
}

void lull_recorder_open_child_trace(lull_recorder *recorder) {
    if (!recorder->wants_child_trace) return;
    recorder->wants_child_trace = false;
    char path[PATH_MAX + 16];
    (void)snprintf(path, sizeof path, "%s.%d", recorder->trace_path, getpid());
    LULL_SECTION(); // or a child of this one could keep the file locked
    if (lull_trace_writer_open(path, &recorder->trace) != LULL_OK) lull_warn("%s", lull_last_error());
}

lull_track *lull_track_open(lull_recorder *recorder, const char *name) {
    size_t name_bytes = strlen(name) + 1;
    lull_track *track = calloc(1, sizeof *track + name_bytes);
    if (!track) return NULL;
    track->recorder = recorder;
    track->id = atomic_fetch_add_explicit(&recorder->tracks_opened, 1, memory_order_relaxed) + 1;
    atomic_init(&track->references, 1);
    memcpy(track->name, name, name_bytes);
    return track;
}

void lull_track_close(lull_track *track) {
    // Acquire and release: pairs with itself, so the last user frees after every other has finished.
    if (track && atomic_fetch_sub_explicit(&track->references, 1, memory_order_acq_rel) == 1) free(track);
}

bool lull_track_is_heard(const lull_track *track) { return heard_queue(track->recorder) != NULL; }

static lull_record *claim(lull_track *track, lull_event_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns) {
    lull_queue *queue = heard_queue(track->recorder);
    lull_record *record = queue ? lull_queue_claim(queue, kind) : NULL;
    if (!record) return NULL;
    atomic_fetch_add_explicit(&track->references, 1, memory_order_relaxed); // the caller's own keeps it alive
    record->track = track;
    record->epoch = epoch;
    record->start_ns = start_ns;
    record->end_ns = end_ns;
    return record;
}

static void publish(lull_record *record) { lull_queue_publish(lull_recorder_queue(record->track->recorder), record); }

// Cuts a long name between two UTF-8 characters.
static void copy_name(char to[LULL_RECORD_NAME_BYTES], const char *name) {
    size_t length = lull_text_fit(name, LULL_RECORD_NAME_BYTES - 1);
    memcpy(to, name, length);
    to[length] = '\0';
}

void lull_record_delay(lull_track *track, lull_delay_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns) {
    LULL_CHECK(kind > LULL_DELAY_ANY && kind <= LULL_DELAY_OVERFLOW);
    lull_histogram_add(&track->recorder->delays[kind - 1], end_ns - start_ns);
    LULL_PROBE(delay, (int)kind, epoch, start_ns, end_ns - start_ns, &track->name[0]);
    lull_record *record = claim(track, LULL_EVENT_DELAY, epoch, start_ns, end_ns);
    if (!record) return;
    record->delay = kind;
    publish(record);
}

void lull_record_phase(lull_track *track, lull_phase phase, uint64_t epoch, int64_t start_ns, int64_t end_ns) {
    LULL_PROBE(phase, (int)phase, epoch, start_ns, end_ns - start_ns);
    lull_record *record = claim(track, LULL_EVENT_PHASE, epoch, start_ns, end_ns);
    if (!record) return;
    record->phase = phase;
    publish(record);
}

static void set_slowest_thread(lull_recorder *recorder, const char *name) {
    char cut[LULL_RECORD_NAME_BYTES];
    copy_name(cut, name);
    uint64_t next = atomic_load(&recorder->slowest_changes) + 1;
    for (size_t i = 0, length = strlen(cut); i <= length; i++)
        atomic_store(&recorder->slowest_thread[next % 2][i], cut[i]);
    atomic_store(&recorder->slowest_changes, next);
}

void lull_recorder_slowest_thread(lull_recorder *recorder, char out[LULL_RECORD_NAME_BYTES]) {
    uint64_t seen;
    do {
        seen = atomic_load(&recorder->slowest_changes);
        for (size_t i = 0; i < LULL_RECORD_NAME_BYTES; i++)
            out[i] = atomic_load(&recorder->slowest_thread[seen % 2][i]);
    } while (seen != atomic_load(&recorder->slowest_changes));
}

void lull_record_stop(lull_track *track, uint64_t epoch, int64_t request_ns, int64_t start_ns, int64_t end_ns,
                      const char *last_thread) {
    lull_histogram *waits = &track->recorder->time_to_safepoint;
    if (start_ns - request_ns > atomic_load_explicit(&waits->max, memory_order_relaxed))
        set_slowest_thread(track->recorder, last_thread);
    lull_histogram_add(waits, start_ns - request_ns);
    LULL_PROBE(stop, epoch, request_ns, end_ns - request_ns, start_ns - request_ns, last_thread);
    lull_record *record = claim(track, LULL_EVENT_STOP, epoch, request_ns, end_ns);
    if (!record) return;
    record->stop.time_to_safepoint_ns = start_ns - request_ns;
    copy_name(record->stop.last_thread, last_thread);
    publish(record);
}

void lull_record_cycle(lull_track *track, const lull_cycle_info *cycle, int64_t target_bytes, int64_t trigger_bytes) {
    LULL_PROBE(cycle, cycle->epoch, (int)cycle->full, (int)cycle->cause, cycle->end_ns - cycle->start_ns,
               cycle->bytes_after, target_bytes);
    lull_record *record = claim(track, LULL_EVENT_CYCLE, cycle->epoch, cycle->start_ns, cycle->end_ns);
    if (!record) return;
    record->cycle.info = *cycle;
    record->cycle.target_bytes = target_bytes;
    record->cycle.trigger_bytes = trigger_bytes;
    publish(record);
}

void lull_record_span(lull_track *track, const char *name, int64_t start_ns, int64_t end_ns) {
    lull_record *record = claim(track, LULL_EVENT_SPAN, 0, start_ns, end_ns);
    if (!record) return;
    copy_name(record->span, name);
    publish(record);
}

void lull_recorder_delays(const lull_recorder *recorder, lull_delay_kind kind, lull_summary *out) {
    lull_histogram sum = {0}; // a copy holds still, so its percentiles agree with each other
    for (lull_delay_kind each = LULL_DELAY_PAUSE; each <= LULL_DELAY_OVERFLOW; each++)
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
                        .thread_name = record->track->name};
    switch (record->kind) {
    case LULL_EVENT_DELAY:
        event.delay = record->delay;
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
        event.span = record->span;
        break;
    }
    return event;
}

static void deliver(lull_recorder *recorder, const lull_record *record, lull_listener listener, void *data) {
    lull_track *track = record->track;
    lull_event event = event_of(record);
    if (recorder->log) lull_log_writer_event(recorder->log, &event, lull_recorder_dropped(recorder));
    if (recorder->trace) {
        if (track->named_in_trace <= recorder->forks) lull_trace_writer_thread(recorder->trace, track->id, track->name);
        track->named_in_trace = recorder->forks + 1;
        lull_trace_writer_event(recorder->trace, &event);
    }
    if (listener) listener(&event, data);

    if (event.kind == LULL_EVENT_PHASE && event.phase <= LULL_PHASE_SWEEP)
        track->phase_ns[event.phase] += event.end_ns - event.start_ns;
    if (event.kind == LULL_EVENT_CYCLE) memset(track->phase_ns, 0, sizeof track->phase_ns);
    lull_track_close(track);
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
