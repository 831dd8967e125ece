// A file that one heap writes from its start. A lock keeps other heaps and processes out of it.
#ifndef LULL_STATS_OUTPUT_FILE_H
#define LULL_STATS_OUTPUT_FILE_H

#include "stats/paths.h"

typedef struct {
    int fd;
    bool regular;        // and no pipe, device or standard output
    int64_t bytes;       // for its writer's count
    char path[PATH_MAX]; // of a regular file, absolute
} lull_output_file;

// All return 0 or an errno. A file that fails to open needs no closing.

// Empties the file. EWOULDBLOCK if another heap is writing it.
int lull_output_file_open(lull_output_file *file, const char *path);
// The same, but then takes path.2, path.3 and so on, with a warning.
int lull_output_file_open_free(lull_output_file *file, const char *path);
int lull_output_file_empty(lull_output_file *file); // a regular one
int lull_output_file_close(lull_output_file *file);

// The words for such an errno.
const char *lull_output_error(int error);

#endif
