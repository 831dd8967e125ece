// A log of words that were reachable at the flip: roots, overwritten values and weak reads.
//
// SNAPSHOT-KEPT: no entry is dropped while marking goes on, even with no memory for a chunk.
//
// Threads: used by one thread at a time.
#ifndef LULL_CORE_MARKING_SNAPSHOT_LOG_H
#define LULL_CORE_MARKING_SNAPSHOT_LOG_H

#include "core/marking/marking.h"
#include "core/marking/roots.h"

typedef struct {
    lull_marking *marking;
    const lull_memory *memory;
    size_t count;
    uintptr_t words[LULL_CHUNK_ENTRIES];
} lull_snapshot_log;

static inline void lull_snapshot_init(lull_snapshot_log *log, lull_marking *marking) {
    log->marking = marking;
    log->memory = marking->memory;
}

// Publishes the condemned objects among the words to the markers.
void lull_snapshot_flush(lull_snapshot_log *log);

static inline void lull_snapshot_add(lull_snapshot_log *log, uintptr_t word) {
    const lull_arena *arena = &log->memory->arena;
    if (lull_word_offset(arena, word) >= arena->bytes) return;
    log->words[log->count++] = word;
    if (log->count == LULL_CHUNK_ENTRIES) lull_snapshot_flush(log);
}

// Logs every root that it is shown, and counts by kind those that refer to an object.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer tracer;
    lull_snapshot_log *log;
    lull_root_kind kind; // of the slots that it is being shown
    uint64_t references[LULL_ROOT_KINDS];
} lull_root_logger;

lull_root_logger lull_root_logger_for(lull_snapshot_log *log);

#endif
