// A file that holds one trace.
//
// TRACE-WHOLE: after every append a regular file is complete JSON. Each append ends with the closing bracket,
// and the next one writes over it. A pipe gets its bracket at the close; Perfetto does not need it.
#ifndef LULL_STATS_TRACE_FILE_H
#define LULL_STATS_TRACE_FILE_H

#include "stats/output_file.h"
#include "stats/text.h"

// Both return 0 or an errno.
int lull_trace_file_append(lull_output_file *file, const lull_text *text);
int lull_trace_file_close(lull_output_file *file);

#endif
