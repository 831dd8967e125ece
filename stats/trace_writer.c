#include "stats/trace_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"
#include "base/error.h"
#include "stats/paths.h"
#include "stats/text.h"

// Cycles and stops overlap the collector's phases without nesting in them, so each has a row of its own.
// Threads follow, from FIRST_THREAD_ROW.
enum { CYCLE_ROW = 1, STOP_ROW, FIRST_THREAD_ROW };

// About two thousand events: a write costs little beside formatting them, and a flood cannot make the buffer grow.
enum { FLUSH_BYTES = 256 * 1024 };
static const char CLOSING[] = "\n]\n";

struct lull_trace_writer {
    int fd, pid;
    bool regular, broken;
    uint64_t dropped;                    // as last written
    int64_t target_bytes, trigger_bytes; // likewise
    lull_text text;
};

static void add_number(lull_text *text, const char *before, int64_t value) {
    lull_text_add(text, before);
    lull_text_fixed(text, value, 0);
}

static void add_microseconds(lull_text *text, const char *before, int64_t ns) {
    lull_text_add(text, before);
    lull_text_fixed(text, ns, 3);
}

static void add_string(lull_text *text, const char *before, const char *string) {
    lull_text_add(text, before);
    lull_text_quote(text, string, LULL_QUOTE_JSON);
}

static const char *boolean(bool value) { return value ? "true" : "false"; }

// Leaves the event's object open.
static lull_text *begin(lull_trace_writer *trace, const char *type, const char *name, int64_t row, int64_t ns) {
    lull_text *text = &trace->text;
    add_string(text, ",\n{\"name\":", name);
    add_string(text, ",\"ph\":", type);
    add_number(text, ",\"pid\":", trace->pid);
    add_number(text, ",\"tid\":", row);
    add_microseconds(text, ",\"ts\":", ns);
    return text;
}

static void name_row(lull_trace_writer *trace, int64_t row, const char *name) {
    add_string(begin(trace, "M", "thread_name", row, 0), ",\"args\":{\"name\":", name);
    lull_text_add(&trace->text, "}}");
}

static bool has_nothing_past(int fd, off_t end) {
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_size <= end;
}

static int write_out(lull_trace_writer *trace) {
    if (trace->regular) lull_text_add(&trace->text, CLOSING);
    int error = lull_text_write(&trace->text, trace->fd);
    if (error || !trace->regular) return error;
    off_t closing_bytes = (off_t)strlen(CLOSING), closing_at = lseek(trace->fd, -closing_bytes, SEEK_CUR);
    if (closing_at < 0) return errno;
    LULL_ASSERT_RULE("TRACE-WHOLE", has_nothing_past(trace->fd, closing_at + closing_bytes));
    return 0;
}

static void write_or_give_up(lull_trace_writer *trace) {
    int error = trace->broken || !trace->text.length ? 0 : write_out(trace);
    trace->text.length = 0;
    if (!error) return;
    lull_warn("the trace ends here, because a write failed: %s", strerror(error));
    trace->broken = true;
}

// Returns 0 or an errno, which is EWOULDBLOCK when another heap has the file.
static int take_file(lull_trace_writer *trace, const char *path) {
    struct stat status;
    if (lull_path_stream(path) >= 0) { // it is shared, so it is never cut or sought in
        trace->fd = fcntl(lull_path_stream(path), F_DUPFD_CLOEXEC, 0);
        return trace->fd < 0 ? errno : 0;
    }
    trace->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (trace->fd < 0 || fstat(trace->fd, &status) != 0) return errno;
    trace->regular = S_ISREG(status.st_mode);
    if (trace->regular && (flock(trace->fd, LOCK_EX | LOCK_NB) != 0 || ftruncate(trace->fd, 0) != 0)) return errno;
    return 0;
}

// Every heap and child process sees the same LULL_SETTINGS, and none may spoil another's trace.
static int take_free_file(lull_trace_writer *trace, const char *path) {
    char other[PATH_MAX + sizeof ".4294967295"] = "";
    int error = take_file(trace, path);
    for (unsigned number = 2; error == EWOULDBLOCK; number++) {
        close(trace->fd);
        (void)snprintf(other, sizeof other, "%s.%u", path, number);
        error = take_file(trace, other);
    }
    if (!error && other[0]) lull_warn("another heap is tracing to \"%s\", so this one traces to \"%s\"", path, other);
    return error;
}

static int write_head(lull_trace_writer *trace) {
    lull_text_format(&trace->text,
                     "[\n{\"name\":\"lull_trace\",\"ph\":\"M\",\"pid\":%d,\"tid\":0,\"ts\":0,"
                     "\"args\":{\"version\":%d}}",
                     trace->pid, LULL_TRACE_VERSION);
    add_string(begin(trace, "M", "process_name", 0, 0), ",\"args\":{\"name\":", program_invocation_short_name);
    lull_text_add(&trace->text, "}}");
    name_row(trace, CYCLE_ROW, "cycles");
    name_row(trace, STOP_ROW, "stops");
    lull_text_add(begin(trace, "i", "lull_start", CYCLE_ROW, lull_now_ns()), ",\"s\":\"t\"}");
    return write_out(trace);
}

static void discard(lull_trace_writer *trace) {
    if (trace->fd >= 0) close(trace->fd);
    lull_text_free(&trace->text);
    free(trace);
}

lull_result lull_trace_writer_open(const char *path, lull_trace_writer **out) {
    lull_trace_writer *trace = calloc(1, sizeof *trace);
    if (!trace) return lull_fail(LULL_NO_MEMORY, "trace: out of memory");
    trace->pid = getpid();
    int error = take_free_file(trace, path);
    if (!error) error = write_head(trace);
    if (error) {
        discard(trace);
        return lull_fail(LULL_SYSTEM, "trace: cannot write to \"%s\": %s", path, strerror(error));
    }
    *out = trace;
    return LULL_OK;
}

void lull_trace_writer_close(lull_trace_writer *trace) {
    if (!trace->regular) lull_text_add(&trace->text, CLOSING);
    write_or_give_up(trace);
    discard(trace);
}

// Its text may have been in the middle of growing, so that is not freed.
void lull_trace_writer_abandon(lull_trace_writer *trace) {
    trace->text = (lull_text){0};
    discard(trace);
}

bool lull_trace_writer_is_regular(const lull_trace_writer *trace) { return trace->regular; }

void lull_trace_writer_setup(lull_trace_writer *trace, const lull_trace_setup *setup) {
    lull_text_format(begin(trace, "M", "lull_setup", 0, 0),
                     ",\"args\":{\"stop_the_world\":%s,\"generational\":%s,\"pacing\":%s,\"workers\":%" PRId64 "}}",
                     boolean(setup->stop_the_world), boolean(setup->generational), boolean(setup->pacing),
                     setup->workers);
}

static int64_t row_of(uint64_t thread_id) { return (int64_t)thread_id - 1 + FIRST_THREAD_ROW; }

void lull_trace_writer_thread(lull_trace_writer *trace, uint64_t id, const char *name) {
    name_row(trace, row_of(id), name);
}

static void add_counter(lull_trace_writer *trace, const char *name, const char *unit, int64_t ns, int64_t value) {
    add_string(begin(trace, "C", name, 0, ns), ",\"args\":{", unit);
    add_number(&trace->text, ":", value);
    lull_text_add(&trace->text, "}}");
}

static void add_goals(lull_trace_writer *trace, int64_t ns, int64_t target_bytes, int64_t trigger_bytes) {
    if (target_bytes == trace->target_bytes && trigger_bytes == trace->trigger_bytes) return;
    add_counter(trace, "target", "bytes", ns, trace->target_bytes = target_bytes);
    add_counter(trace, "trigger", "bytes", ns, trace->trigger_bytes = trigger_bytes);
}

void lull_trace_writer_heap(lull_trace_writer *trace, int64_t now_ns, const lull_stats *stats) {
    add_counter(trace, "heap", "bytes", now_ns, stats->heap_bytes);
    add_counter(trace, "committed", "bytes", now_ns, stats->committed_bytes);
    add_goals(trace, now_ns, stats->target_bytes, stats->trigger_bytes);
}

// Leaves the event's arguments open.
static lull_text *begin_slice(lull_trace_writer *trace, const lull_event *event, const char *category, const char *name,
                              int64_t row) {
    lull_text *text = begin(trace, "X", name, row, event->start_ns);
    add_microseconds(text, ",\"dur\":", event->end_ns - event->start_ns);
    add_string(text, ",\"cat\":", category);
    lull_text_add(text, ",\"args\":{");
    if (event->kind != LULL_EVENT_SPAN) add_number(text, "\"epoch\":", (int64_t)event->epoch);
    return text;
}

static void add_cycle(lull_trace_writer *trace, const lull_event *event) {
    const lull_cycle_info *cycle = event->cycle.info;
    add_counter(trace, "heap", "bytes", cycle->start_ns, cycle->bytes_before);
    add_counter(trace, "heap", "bytes", cycle->end_ns, cycle->bytes_after);
    if (cycle->full) add_counter(trace, "live", "bytes", cycle->end_ns, cycle->live_bytes);
    add_goals(trace, cycle->end_ns, event->cycle.target_bytes, event->cycle.trigger_bytes);

    lull_text *text = begin_slice(trace, event, "cycle", cycle->full ? "full" : "young", CYCLE_ROW);
    add_string(text, ",\"cause\":", lull_cause_name(cycle->cause));
    add_number(text, ",\"bytes_before\":", cycle->bytes_before);
    add_number(text, ",\"bytes_after\":", cycle->bytes_after);
    add_number(text, ",\"live_bytes\":", cycle->live_bytes);
    add_number(text, ",\"target_bytes\":", event->cycle.target_bytes);
    add_number(text, ",\"marked\":", (int64_t)cycle->marked_count);
    add_number(text, ",\"swept\":", (int64_t)cycle->swept_count);
}

void lull_trace_writer_event(lull_trace_writer *trace, const lull_event *event) {
    int64_t row = row_of(event->thread_id);
    switch (event->kind) {
    case LULL_EVENT_DELAY:
        begin_slice(trace, event, "delay", lull_delay_name(event->delay), row);
        break;
    case LULL_EVENT_STOP:
        begin_slice(trace, event, "stop", "stop", STOP_ROW);
        add_microseconds(&trace->text, ",\"time_to_safepoint_us\":", event->stop.time_to_safepoint_ns);
        add_string(&trace->text, ",\"last_thread\":", event->stop.last_thread);
        break;
    case LULL_EVENT_PHASE:
        begin_slice(trace, event, "phase", lull_phase_name(event->phase), row);
        break;
    case LULL_EVENT_CYCLE:
        add_cycle(trace, event);
        break;
    case LULL_EVENT_SPAN:
        begin_slice(trace, event, "span", event->span, row);
        break;
    }
    lull_text_add(&trace->text, "}}");
    if (trace->text.length >= FLUSH_BYTES) write_or_give_up(trace);
}

void lull_trace_writer_end(lull_trace_writer *trace) {
    lull_text_add(begin(trace, "i", "lull_end", CYCLE_ROW, lull_now_ns()), ",\"s\":\"t\"}");
}

void lull_trace_writer_flush(lull_trace_writer *trace, uint64_t dropped) {
    if (dropped != trace->dropped) add_counter(trace, "dropped", "events", lull_now_ns(), (int64_t)dropped);
    trace->dropped = dropped;
    write_or_give_up(trace);
}
