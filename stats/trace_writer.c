#include "stats/trace_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/section.h"
#include "stats/trace_file.h"

enum {
    // About two thousand events: a write costs little beside formatting them, and a flood cannot make the buffer grow.
    FLUSH_BYTES = 256 * 1024,
    RING_PARTS = 8, // so a ring is always seven eighths full
};
// A ring is written out this long after a delay, so that it has the span and the cycle around it.
#define DUMP_AFTER_NS (100 * LULL_MS)
#define LEAST_DUMP_GAP_NS LULL_SECOND
// The wall clock is noted again when it has been stepped by more than this.
#define CLOCK_STEP_NS LULL_MS

typedef struct {
    lull_text text;
    int64_t start_ns; // every event that ends after this is in this part or a later one
    bool is_partial;  // there was something before it
} part;

struct lull_trace_writer {
    lull_output_file file;
    lull_trace_text out; // what is not in the file or the ring yet
    int64_t start_ns;    // these two: of the part that out belongs to
    bool is_partial;
    uint64_t part_number; // no two parts in a process have the same
    int64_t seen_until_ns;
    int error; // of the write that ended it
    int64_t limit_bytes;

    // As last written.
    uint64_t dropped, dropped_before; // the second: when the trace started
    int64_t clock_offset_ns;
    lull_trace_setup setup;
    char *settings;
    lull_type_bytes types[LULL_TRACED_TYPES];
    size_t type_count;
    bool wants_types, has_flushed;

    int64_t ring_bytes;        // 0: it is no ring
    part ring[RING_PARTS - 1]; // the oldest first
    size_t ring_count;
    int64_t threshold_ns, dump_due_ns, last_dump_ns, dumps;
    size_t parts_since_delay; // the one that a dump is due for
    bool has_warned;
};

static _Atomic uint64_t parts_begun; // relaxed: only a source of numbers

static int64_t clock_offset_ns(void) {
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    return wall.tv_sec * LULL_SECOND + wall.tv_nsec - lull_now_ns();
}

// The better of two readings: one that is preempted comes out too small.
static int64_t best_clock_offset_ns(void) { return lull_most(clock_offset_ns(), clock_offset_ns()); }

static void add_head(const lull_trace_writer *trace, lull_trace_text *to, int64_t start_ns, bool is_partial) {
    lull_trace_add_head(to, start_ns, is_partial);
    lull_trace_add_clock(to, start_ns, start_ns + trace->clock_offset_ns);
    if (!trace->settings) return;
    lull_trace_add_setup(to, &trace->setup);
    lull_trace_add_settings(to, start_ns, trace->settings);
}

static void begin_part(lull_trace_writer *trace, bool is_partial) {
    trace->part_number = atomic_fetch_add_explicit(&parts_begun, 1, memory_order_relaxed) + 1;
    trace->start_ns = trace->seen_until_ns = lull_least(trace->seen_until_ns, lull_now_ns()); // a span may lie ahead
    trace->is_partial = is_partial;
    trace->out.target_bytes = trace->out.trigger_bytes = -1;
    trace->wants_types = true;
}

static void give_up(lull_trace_writer *trace, int error) {
    if (!error || trace->error) return;
    lull_warn("the trace ends here, because a write failed: %s", strerror(error));
    trace->error = error;
}

static void write_out(lull_trace_writer *trace) {
    if (!trace->error && trace->out.text.length) give_up(trace, lull_trace_file_append(&trace->file, &trace->out.text));
    trace->out.text.length = 0;
}

static void discard(lull_trace_writer *trace) {
    for (size_t i = 0; i < trace->ring_count; i++) lull_text_free(&trace->ring[i].text);
    lull_text_free(&trace->out.text);
    free(trace->settings);
    free(trace);
}

lull_result lull_trace_writer_open(const char *path, bool from_creation, lull_trace_writer **out) {
    lull_trace_writer *trace = calloc(1, sizeof *trace);
    if (!trace) return lull_fail(LULL_NO_MEMORY, "trace: out of memory");
    trace->out.pid = getpid();
    trace->limit_bytes = INT64_MAX;
    trace->dump_due_ns = LULL_NEVER;
    trace->seen_until_ns = lull_now_ns();
    trace->clock_offset_ns = best_clock_offset_ns();
    trace->has_flushed = from_creation;
    begin_part(trace, !from_creation);
    int error = lull_output_file_open_free(&trace->file, path);
    if (!error) {
        add_head(trace, &trace->out, trace->start_ns, trace->is_partial);
        error = lull_trace_file_append(&trace->file, &trace->out.text);
        trace->out.text.length = 0;
        if (error) close(trace->file.fd);
    }
    if (error) {
        discard(trace);
        return lull_fail(LULL_SYSTEM, "trace: cannot write to \"%s\": %s", path, strerror(error));
    }
    *out = trace;
    return LULL_OK;
}

lull_result lull_trace_writer_close(lull_trace_writer *trace) {
    if (trace->error) // another write to a broken pipe would raise a signal, which this thread may not block
        close(trace->file.fd);
    else
        give_up(trace, lull_trace_file_close(&trace->file));
    int error = trace->error;
    discard(trace);
    return error ? lull_fail(LULL_SYSTEM, "trace: a write failed: %s", strerror(error)) : LULL_OK;
}

// Its texts may have been in the middle of changing, so they are not freed.
void lull_trace_writer_abandon(lull_trace_writer *trace) {
    close(trace->file.fd);
    free(trace);
}

const char *lull_trace_writer_path(const lull_trace_writer *trace) {
    return trace->file.regular ? trace->file.path : NULL;
}

lull_result lull_trace_writer_make_ring(lull_trace_writer *trace, int64_t ring_bytes) {
    if (!trace->file.regular)
        return lull_fail(LULL_INVALID, "trace: a ring is written to files, not to a pipe or a device; name a file");
    trace->ring_bytes = ring_bytes;
    return LULL_OK;
}

void lull_trace_writer_limit(lull_trace_writer *trace, int64_t limit_bytes, int64_t threshold_ns) {
    trace->limit_bytes = limit_bytes;
    trace->threshold_ns = threshold_ns;
}

void lull_trace_writer_settings(lull_trace_writer *trace, const lull_trace_setup *setup, const char *json) {
    if (trace->settings && strcmp(trace->settings, json) == 0) return;
    bool is_first = !trace->settings;
    free(trace->settings);
    trace->settings = strdup(json);
    trace->setup = *setup;
    if (is_first && trace->ring_bytes) return; // the head of each dump has them
    lull_trace_add_setup(&trace->out, setup);
    lull_trace_add_settings(&trace->out, is_first ? trace->start_ns : lull_now_ns(), json);
}

// ---- The ring ----

static int write_ring(const lull_trace_writer *trace, lull_output_file *to) {
    lull_trace_text edge = {.pid = trace->out.pid};
    const part *oldest =
        trace->ring_count ? trace->ring : &(part){.start_ns = trace->start_ns, .is_partial = trace->is_partial};
    add_head(trace, &edge, oldest->start_ns, oldest->is_partial);
    int error = lull_trace_file_append(to, &edge.text);
    for (size_t i = 0; i < trace->ring_count && !error; i++) error = lull_trace_file_append(to, &trace->ring[i].text);
    if (!error) error = lull_trace_file_append(to, &trace->out.text);
    edge.text.length = 0;
    lull_trace_add_end(&edge, lull_now_ns());
    if (!error) error = lull_trace_file_append(to, &edge.text);
    lull_text_free(&edge.text);
    return error;
}

lull_result lull_trace_writer_dump(lull_trace_writer *trace, const char *path) {
    if (!trace->ring_bytes)
        return lull_fail(LULL_WRONG_STATE, "the trace is no ring: set trace_ring_bytes before it starts");
    char numbered[PATH_MAX], tag[32];
    // The numbers come round again, so that the dumps and the trace's own file stay within the limit.
    int64_t most = lull_most(trace->limit_bytes / trace->ring_bytes - 1, 1);
    (void)snprintf(tag, sizeof tag, "dump-%" PRId64, trace->dumps % most + 1);
    int error = path || lull_path_with_tag(numbered, trace->file.path, tag) ? 0 : ENAMETOOLONG;
    trace->dumps += !path;
    lull_output_file file;
    if (!error) error = lull_output_file_open(&file, path ? path : numbered);
    if (!error) {
        error = write_ring(trace, &file);
        int closing_error = lull_trace_file_close(&file);
        if (!error) error = closing_error;
    }
    if (!error) return LULL_OK;
    return lull_fail(LULL_SYSTEM, "trace: cannot write to \"%.500s\": %s", path ? path : numbered,
                     lull_output_error(error));
}

static void dump_for_delay(lull_trace_writer *trace) {
    trace->dump_due_ns = LULL_NEVER;
    if (lull_trace_writer_dump(trace, NULL) != LULL_OK && !trace->has_warned) {
        lull_warn("%s", lull_last_error());
        trace->has_warned = true;
    }
    trace->last_dump_ns = lull_now_ns();
}

static void note_delay(lull_trace_writer *trace, const lull_event *delay) {
    if (!trace->ring_bytes || !trace->threshold_ns || delay->end_ns - delay->start_ns < trace->threshold_ns ||
        trace->dump_due_ns != LULL_NEVER)
        return;
    trace->dump_due_ns = lull_most(lull_now_ns() + DUMP_AFTER_NS, trace->last_dump_ns + LEAST_DUMP_GAP_NS);
    trace->parts_since_delay = 0;
}

// A dump does not wait for its time if half the ring has gone by, or it would lose what led to the delay.
static void turn_ring(lull_trace_writer *trace) {
    if (trace->dump_due_ns != LULL_NEVER && ++trace->parts_since_delay > RING_PARTS / 2) dump_for_delay(trace);
    lull_text spare = {0};
    if (trace->ring_count == RING_PARTS - 1) {
        spare = trace->ring[0].text;
        spare.length = 0;
        memmove(trace->ring, trace->ring + 1, --trace->ring_count * sizeof(part));
    }
    trace->ring[trace->ring_count++] = (part){trace->out.text, trace->start_ns, trace->is_partial};
    trace->out.text = spare;
    begin_part(trace, true);
}

// ---- A file ----

static int64_t flush_bytes(const lull_trace_writer *trace) {
    return lull_least(trace->limit_bytes / 32, (int64_t)FLUSH_BYTES);
}

static int replace_file(lull_trace_writer *trace) {
    char earlier[PATH_MAX];
    if (!lull_path_with_tag(earlier, trace->file.path, "earlier")) return ENAMETOOLONG;
    LULL_SECTION(); // a child of fork closes whichever file it finds
    if (rename(trace->file.path, earlier) != 0) return errno;
    lull_output_file next;
    int error = lull_output_file_open_free(&next, trace->file.path);
    if (error) return error;
    lull_trace_file_close(&trace->file);
    trace->file = next;
    return 0;
}

static void write_and_rotate(lull_trace_writer *trace) {
    write_out(trace);
    if (trace->error || !trace->file.regular || trace->file.bytes + 4 * flush_bytes(trace) < trace->limit_bytes / 2)
        return;
    lull_trace_add_end(&trace->out, lull_least(trace->seen_until_ns, lull_now_ns()));
    write_out(trace);
    give_up(trace, replace_file(trace));
    begin_part(trace, true);
    add_head(trace, &trace->out, trace->start_ns, true);
    write_out(trace);
}

// ---- Events ----

void lull_trace_writer_event(lull_trace_writer *trace, const lull_event *event, uint64_t *named_in) {
    if (*named_in != trace->part_number) lull_trace_add_thread(&trace->out, event);
    *named_in = trace->part_number;
    lull_trace_add_event(&trace->out, event);
    trace->wants_types |= event->kind == LULL_EVENT_CYCLE;
    trace->seen_until_ns = lull_most(trace->seen_until_ns, event->end_ns);
    if (event->kind == LULL_EVENT_DELAY) note_delay(trace, event);
    int64_t bytes = (int64_t)trace->out.text.length;
    if (trace->out.text.failed) give_up(trace, ENOMEM);
    if (trace->ring_bytes && bytes >= trace->ring_bytes / RING_PARTS) turn_ring(trace);
    if (!trace->ring_bytes && bytes >= flush_bytes(trace)) write_and_rotate(trace);
}

void lull_trace_writer_heap(lull_trace_writer *trace, int64_t now_ns, const lull_stats *stats) {
    lull_trace_add_heap(&trace->out, now_ns, stats);
}

bool lull_trace_writer_wants_types(const lull_trace_writer *trace) { return trace->wants_types; }

// A counter holds its value, so a type that is no longer among the largest is written once more, as 0.
void lull_trace_writer_types(lull_trace_writer *trace, int64_t now_ns, const lull_type_bytes *types, size_t count) {
    for (lull_type_bytes *before = trace->types; before < trace->types + trace->type_count; before++) {
        size_t i = 0;
        while (i < count && types[i].id != before->id) i++;
        if (i == count) lull_trace_add_type(&trace->out, now_ns, &(lull_type_bytes){before->id, before->name, 0});
    }
    for (trace->type_count = 0; trace->type_count < count; trace->type_count++) {
        trace->types[trace->type_count] = types[trace->type_count];
        lull_trace_add_type(&trace->out, now_ns, &types[trace->type_count]);
    }
    trace->wants_types = false;
}

static void add_changes(lull_trace_writer *trace, uint64_t dropped) {
    if (!trace->has_flushed) trace->dropped = trace->dropped_before = dropped;
    trace->has_flushed = true;
    int64_t now_ns = lull_now_ns(), offset_ns = best_clock_offset_ns();
    if (dropped != trace->dropped) lull_trace_add_dropped(&trace->out, now_ns, dropped - trace->dropped_before);
    trace->dropped = dropped;
    if (llabs(offset_ns - trace->clock_offset_ns) <= CLOCK_STEP_NS) return;
    trace->clock_offset_ns = offset_ns;
    lull_trace_add_clock(&trace->out, now_ns, now_ns + offset_ns);
}

void lull_trace_writer_flush(lull_trace_writer *trace, uint64_t dropped) {
    add_changes(trace, dropped);
    if (!trace->ring_bytes) write_and_rotate(trace);
    if (lull_now_ns() >= trace->dump_due_ns) dump_for_delay(trace);
}

int64_t lull_trace_writer_due_ns(const lull_trace_writer *trace) { return trace->dump_due_ns; }

void lull_trace_writer_end(lull_trace_writer *trace, uint64_t dropped) {
    add_changes(trace, dropped);
    if (trace->ring_bytes) {
        if (trace->dump_due_ns != LULL_NEVER) dump_for_delay(trace);
        int error = lull_output_file_empty(&trace->file);
        give_up(trace, error ? error : write_ring(trace, &trace->file));
    } else {
        lull_trace_add_end(&trace->out, lull_now_ns());
        write_out(trace);
    }
}
