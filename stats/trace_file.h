// A file that holds one trace.
//
// TRACE-WHOLE: after every append a regular file is complete JSON. Each append ends with the closing bracket,
// and the next one writes over it. A pipe gets its bracket at the close; Perfetto does not need it.
#ifndef LULL_STATS_TRACE_FILE_H
#define LULL_STATS_TRACE_FILE_H

#include "stats/paths.h"
#include "stats/text.h"

typedef struct {
    int fd;
    bool regular;        // and no pipe, device or standard output
    int64_t bytes;       // in it so far
    char path[PATH_MAX]; // of a regular file, absolute
} lull_trace_file;

// All return 0 or an errno. A file that fails to open needs no closing.

// Empties the file. EWOULDBLOCK if another heap is writing it.
int lull_trace_file_open(lull_trace_file *file, const char *path);
// The same, but then takes path.2, path.3 and so on, with a warning.
int lull_trace_file_open_free(lull_trace_file *file, const char *path);
int lull_trace_file_append(lull_trace_file *file, const lull_text *text);
int lull_trace_file_empty(lull_trace_file *file); // a regular one
int lull_trace_file_close(lull_trace_file *file);

#endif
