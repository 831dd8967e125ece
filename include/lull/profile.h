/* Which code allocates, and whose objects stay: a sampling profile in pprof's format. It stops no thread. */
#ifndef LULL_PROFILE_H
#define LULL_PROFILE_H

#include "base.h"

LULL_BEGIN_API

/* The setting heap_profile starts a profile at creation, and writes it at exit or destruction.
 * start gives LULL_WRONG_STATE if one is running, and the other two if none is. stop forgets it. */
lull_result lull_profile_start(lull_heap *heap);
lull_result lull_profile_stop(lull_heap *heap);
/* Objects and bytes by call stack and type: all since the start, and those in use. An object is in use once a cycle
 * has found it alive, until one finds it dead, so call lull_collect first for the present. An attached caller
 * writes in the native state. */
lull_result lull_profile_write(lull_heap *heap, const char *path);

typedef struct {
    const char *function, *file; /* either may be NULL; each is copied, and cut to 255 bytes */
    int line;
} lull_source_frame;
/* Fills in up to `most` frames of the runtime's own language, the innermost first, and returns how many. They replace
 * the machine's stack, unless there are none. It runs on the allocating thread, just before the object is returned.
 * It may read objects, but must not reach a safepoint. */
typedef size_t (*lull_stack_reader)(void *data, lull_source_frame *frames, size_t most);
/* For this thread, whether or not a profile is running. reader may be NULL. */
void lull_profile_frames(lull_thread *self, lull_stack_reader reader, void *data);

LULL_END_API

#endif
