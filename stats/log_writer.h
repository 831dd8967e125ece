// The log setting: one line per cycle, for people. One thread at a time uses a writer.
#ifndef LULL_STATS_LOG_WRITER_H
#define LULL_STATS_LOG_WRITER_H

#include <lull/events.h>

typedef struct lull_log_writer lull_log_writer;

// path is "stdout", "stderr" or a file, which is appended to.
lull_result lull_log_writer_open(const char *path, lull_log_writer **out);
void lull_log_writer_close(lull_log_writer *log);
// In a child of fork, which goes on appending to the same file. Its lines start with its process id.
void lull_log_writer_after_fork(lull_log_writer *log);

// A write that fails is reported once on standard error, and ends the log.
void lull_log_writer_event(lull_log_writer *log, const lull_event *event, uint64_t dropped);

#endif
