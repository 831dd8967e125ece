// A log of words that were reachable at the flip: roots, overwritten values and weak reads.
//
// SNAPSHOT-KEPT: no entry is dropped while marking goes on, even with no memory for a chunk.
//
// Threads: used by one thread at a time.
#ifndef LULL_CORE_MARKING_SNAPSHOT_LOG_H
#define LULL_CORE_MARKING_SNAPSHOT_LOG_H

#include "core/marking/marking.h"

typedef struct {
    lull_core *core;
    size_t count;
    uintptr_t words[LULL_CHUNK_ENTRIES];
} lull_snapshot_log;

// Publishes the condemned objects among the words to the markers.
void lull_snapshot_flush(lull_snapshot_log *log);

static inline void lull_snapshot_add(lull_snapshot_log *log, uintptr_t word) {
    const lull_arena *arena = &log->core->arena;
    if (lull_word_offset(arena, word) >= arena->bytes) return;
    log->words[log->count++] = word;
    if (log->count == LULL_CHUNK_ENTRIES) lull_snapshot_flush(log);
}

// A tracer that logs the slots that it is shown, and counts those that refer to an object.
typedef struct {
    lull_tracer tracer;
    lull_snapshot_log *log;
    uint64_t references;
} lull_root_tracer;

lull_root_tracer lull_root_tracer_for(lull_snapshot_log *log);

#endif
