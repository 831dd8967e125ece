// Every sample is counted in a histogram and fires a probe, so neither misses one. It is queued as an event only
// while somebody listens.
#include "stats/track.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/check.h"
#include "stats/probes.h"
#include "stats/recorder_state.h"
#include "stats/text.h"

// A call that is usually brief is a delay only from this length on, which is half an assist.
#define LEAST_CALL_NS (10 * LULL_US)

static _Thread_local lull_track *own;
static _Thread_local int own_system_id; // 0 until it is needed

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

void lull_track_adopt(lull_track *track) {
    own = track;
    if (!own_system_id) own_system_id = gettid();
    atomic_store_explicit(&track->system_id, own_system_id, memory_order_relaxed);
}

void lull_track_after_fork(void) {
    own_system_id = 0;
    if (!own) return;
    lull_track_adopt(own);
    lull_core_wait_close(&own->core_wait); // it reads the parent's thread
    own->core_wait = (lull_core_wait){0};
    own->piece_waited_ns = 0;
}

void lull_track_release(lull_track *track) {
    // Acquire and release: pairs with itself, so the last user frees after every other has finished.
    if (atomic_fetch_sub_explicit(&track->references, 1, memory_order_acq_rel) == 1) free(track);
}

void lull_track_close(lull_track *track) {
    if (!track) return;
    if (own == track) own = NULL;
    lull_core_wait_close(&track->core_wait);
    lull_track_release(track);
}

bool lull_track_is_heard(const lull_track *track) { return lull_recorder_heard_queue(track->recorder) != NULL; }

static lull_record *claim(lull_track *track, lull_event_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns) {
    lull_queue *queue = lull_recorder_heard_queue(track->recorder);
    lull_record *record = queue ? lull_queue_claim(queue, kind) : NULL;
    if (!record) return NULL;
    atomic_fetch_add_explicit(&track->references, 1, memory_order_relaxed); // the caller's own keeps it alive
    record->track = track;
    record->epoch = epoch;
    record->start_ns = start_ns;
    record->end_ns = end_ns;
    return record;
}

static void publish(lull_record *record) {
    lull_queue_publish(atomic_load_explicit(&record->track->recorder->queue, memory_order_acquire), record);
}

// Cuts a long name between two UTF-8 characters.
static void copy_name(char to[LULL_RECORD_NAME_BYTES], const char *name) {
    size_t length = lull_text_fit(name, LULL_RECORD_NAME_BYTES - 1);
    memcpy(to, name, length);
    to[length] = '\0';
}

static bool measures_core_wait(const lull_track *track) { return track->marks_spans && lull_track_is_heard(track); }

int64_t lull_track_now(lull_track *track) {
    int64_t now_ns = lull_now_ns();
    return measures_core_wait(track) ? lull_core_wait_update(&track->core_wait, now_ns) : now_ns;
}

static int64_t core_wait_since(const lull_track *track, int64_t waited_ns, int64_t length_ns) {
    if (!track->core_wait.is_known || !measures_core_wait(track)) return -1;
    return lull_clamp(track->core_wait.total_ns - waited_ns, 0, length_ns);
}

static void add_delay(lull_track *track, const lull_stall *what, int64_t start_ns, int64_t end_ns, int64_t waited_ns) {
    LULL_CHECK(what->kind > LULL_DELAY_ANY && (int)what->kind < LULL_DELAY_KINDS);
    lull_histogram_add(&track->recorder->delays[what->kind - 1], end_ns - start_ns);
    LULL_PROBE(delay, (int)what->kind, what->epoch, start_ns, end_ns - start_ns, &track->name[0]);
    lull_record *record = claim(track, LULL_EVENT_DELAY, what->epoch, start_ns, end_ns);
    if (!record) return;
    record->delay.kind = what->kind;
    record->delay.cause = what->cause;
    record->delay.core_wait_ns = core_wait_since(track, waited_ns, end_ns - start_ns);
    publish(record);
}

static bool is_wait(lull_delay_kind kind) {
    return kind == LULL_DELAY_OVERFLOW || kind == LULL_DELAY_WAIT || kind == LULL_DELAY_INSPECT;
}

static bool is_often_brief(lull_delay_kind kind) {
    return kind == LULL_DELAY_WAIT || kind == LULL_DELAY_ALLOCATE || kind == LULL_DELAY_OTHER;
}

static void start_piece(lull_track *track, int64_t now_ns) {
    track->piece_start_ns = now_ns;
    track->piece_waited_ns = track->core_wait.total_ns;
}

static void end_piece(lull_track *track, int64_t now_ns) {
    if (!track->stall.kind) return;
    if (now_ns - track->piece_start_ns >= (is_often_brief(track->stall.kind) ? LEAST_CALL_NS : 1))
        add_delay(track, &track->stall, track->piece_start_ns, now_ns, track->piece_waited_ns);
}

void lull_record_delay(lull_track *track, lull_delay_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns) {
    if (is_wait(track->stall.kind)) return;
    end_piece(track, start_ns);
    int64_t waited_ns = track->core_wait.total_ns;
    if (measures_core_wait(track)) lull_core_wait_update(&track->core_wait, end_ns);
    add_delay(track, &(lull_stall){.kind = kind, .cause = "", .epoch = epoch}, start_ns, end_ns, waited_ns);
    start_piece(track, end_ns);
}

// What is often brief stays part of the work around it, or a finalizer that allocates would be cut into crumbs.
lull_stall lull_stall_begin(lull_delay_kind kind, const char *cause, uint64_t epoch) {
    lull_track *track = own;
    if (!track || is_wait(track->stall.kind)) return (lull_stall){0};
    if (track->stall.kind && !is_wait(kind) && (is_often_brief(kind) || kind == track->stall.kind))
        return (lull_stall){0};
    int64_t now_ns = lull_track_now(track);
    end_piece(track, now_ns);
    lull_stall outer = track->stall;
    outer.track = track;
    track->stall = (lull_stall){track, kind, cause, epoch};
    start_piece(track, now_ns);
    return outer;
}

void lull_stall_note_epoch(uint64_t epoch) {
    if (own) own->stall.epoch = epoch;
}

void lull_stall_end(const lull_stall *stall) {
    lull_track *track = stall->track;
    if (!track || track != own) return; // the program's code inside it may have detached the thread
    int64_t now_ns = lull_track_now(track);
    end_piece(track, now_ns);
    track->stall = *stall;
    start_piece(track, now_ns);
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

void lull_record_span(lull_track *track, const char *name, int64_t start_ns, int64_t end_ns, int64_t core_wait_ns) {
    lull_record *record = claim(track, LULL_EVENT_SPAN, 0, start_ns, end_ns);
    if (!record) return;
    record->span.core_wait_ns = core_wait_ns;
    copy_name(record->span.name, name ? name : "unnamed");
    publish(record);
}

// A span's mark is its thread's wait in microseconds, over a tag of the track. A span that moves to another thread
// with its fiber is then not measured against that thread's total.
enum { TAGS = 1 << 16 };

static int64_t mark_of(const lull_track *track) {
    return track->core_wait.total_ns / LULL_US * TAGS + (int64_t)(track->id % (TAGS - 1)) + 1;
}

lull_span lull_track_begin_span(lull_track *track, const char *name) {
    if (!lull_track_is_heard(track)) return (lull_span){name, 0, 0};
    track->marks_spans = true;
    int64_t now_ns = lull_track_now(track);
    return (lull_span){name, now_ns, track->core_wait.is_known ? mark_of(track) : 0};
}

void lull_track_end_span(lull_track *track, lull_span span) {
    int64_t end_ns = lull_most(lull_track_now(track), span.start_ns);
    bool is_known = span.core_mark % TAGS == mark_of(track) % TAGS;
    lull_record_span(track, span.name, span.start_ns, end_ns,
                     is_known ? core_wait_since(track, span.core_mark / TAGS * LULL_US, end_ns - span.start_ns) : -1);
}
