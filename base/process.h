// Whether the program has any thread left.
#ifndef LULL_BASE_PROCESS_H
#define LULL_BASE_PROCESS_H

#include <stdbool.h>

// The start of the name of each of Lull's own threads.
#define LULL_THREAD_PREFIX "lull-"

// True once the main thread has exited and all the others are Lull's.
bool lull_program_has_ended(void);

#endif
