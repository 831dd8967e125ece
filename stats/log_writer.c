#include "stats/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "stats/paths.h"
#include "stats/queue.h"
#include "stats/text.h"

struct lull_log_writer {
    int fd;
    int child_id; // this process's, if it shares the log with a parent; else 0
    bool broken;
    int64_t origin_ns;
    uint64_t dropped; // as of the last line
    lull_text line;
    struct {
        int64_t stopped_ns, time_to_safepoint_ns, delay_ns[LULL_DELAY_KINDS];
        char last_thread[LULL_RECORD_NAME_BYTES];
    } since; // what has happened since the last line
};

lull_result lull_log_writer_open(const char *path, lull_log_writer **out) {
    int stream = lull_path_stream(path);
    int fd =
        stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) return lull_fail(LULL_SYSTEM, "log: cannot write to \"%s\": %s", path, strerror(errno));
    *out = calloc(1, sizeof **out);
    if (!*out) {
        close(fd);
        return lull_fail(LULL_NO_MEMORY, "log: out of memory");
    }
    (*out)->fd = fd;
    (*out)->origin_ns = lull_now_ns();
    return LULL_OK;
}

void lull_log_writer_close(lull_log_writer *log) {
    close(log->fd);
    lull_text_free(&log->line);
    free(log);
}

// The line may have been in the middle of growing, so it is not freed.
void lull_log_writer_after_fork(lull_log_writer *log) {
    *log = (lull_log_writer){.fd = log->fd, .child_id = getpid(), .broken = log->broken, .origin_ns = log->origin_ns};
}

static void add_heap(lull_text *line, const lull_event *event) {
    const lull_cycle_info *cycle = event->cycle.info;
    lull_text_format(line, "heap %s -> %s", lull_figure_bytes(cycle->bytes_before).text,
                     lull_figure_bytes(cycle->bytes_after).text);
    if (cycle->full) lull_text_format(line, ", live %s", lull_figure_bytes(cycle->live_bytes).text);
    lull_text_format(line, ", target %s", lull_figure_bytes(event->cycle.target_bytes).text);
}

static void add_times(lull_log_writer *log, const lull_event *event) {
    lull_text *line = &log->line;
    lull_text_format(line, "; took %s", lull_figure_ns(event->end_ns - event->start_ns).text);
    for (lull_phase phase = LULL_PHASE_ROOTS; phase <= LULL_PHASE_SWEEP; phase++) {
        int64_t ns = event->cycle.phase_ns[phase];
        if (ns) lull_text_format(line, ", %s %s", lull_phase_name(phase), lull_figure_ns(ns).text);
    }
    lull_text_format(line, "; stop %s, to safepoint %s", lull_figure_ns(log->since.stopped_ns).text,
                     lull_figure_ns(log->since.time_to_safepoint_ns).text);
    if (log->since.last_thread[0]) {
        lull_text_add(line, ", last ");
        lull_text_quote(line, log->since.last_thread, LULL_QUOTE_JSON);
    }
    for (lull_delay_kind kind = LULL_DELAY_ASSIST; kind <= LULL_DELAY_OVERFLOW; kind++) {
        int64_t ns = log->since.delay_ns[kind];
        if (ns) lull_text_format(line, "; %s %s", lull_delay_name(kind), lull_figure_ns(ns).text);
    }
}

static void write_cycle(lull_log_writer *log, const lull_event *event, uint64_t dropped) {
    lull_text *line = &log->line;
    const lull_cycle_info *cycle = event->cycle.info;
    lull_text_add(line, "lull: ");
    if (log->child_id) lull_text_format(line, "pid %d: ", log->child_id);
    lull_text_fixed(line, (event->start_ns - log->origin_ns) / LULL_MS, 3);
    lull_text_format(line, "s cycle %" PRIu64 " %s by %s: ", cycle->epoch, cycle->full ? "full" : "young",
                     lull_cause_name(cycle->cause));
    add_heap(line, event);
    add_times(log, event);
    if (dropped > log->dropped) lull_text_format(line, "; %" PRIu64 " events dropped", dropped - log->dropped);
    lull_text_add(line, "\n");

    int error = lull_text_write(line, log->fd);
    if (error) lull_warn("the log ends here, because a write failed: %s", strerror(error));
    log->broken = error != 0;
    log->dropped = dropped;
    memset(&log->since, 0, sizeof log->since);
}

void lull_log_writer_event(lull_log_writer *log, const lull_event *event, uint64_t dropped) {
    if (log->broken) return;
    if (event->kind == LULL_EVENT_CYCLE) write_cycle(log, event, dropped);
    if (event->kind == LULL_EVENT_DELAY) log->since.delay_ns[event->delay] += event->end_ns - event->start_ns;
    if (event->kind != LULL_EVENT_STOP || !event->epoch) return;
    log->since.stopped_ns += event->end_ns - event->start_ns;
    if (event->stop.time_to_safepoint_ns < log->since.time_to_safepoint_ns) return;
    log->since.time_to_safepoint_ns = event->stop.time_to_safepoint_ns;
    (void)snprintf(log->since.last_thread, sizeof log->since.last_thread, "%s", event->stop.last_thread);
}
