// A log of words that were reachable at the flip: roots, overwritten values or weak reads.
//
// SNAPSHOT-KEPT: no entry is dropped while its snapshot is being marked, even with no memory for a chunk.
//
// Threads: used by one thread at a time.
#ifndef LULL_CORE_MARKING_SNAPSHOT_LOG_H
#define LULL_CORE_MARKING_SNAPSHOT_LOG_H

#include "core/marking/marking.h"

typedef struct {
    lull_marking *marking;
    const lull_memory *memory;
    lull_log_kind kind;
    size_t count;
    uintptr_t words[LULL_CHUNK_ENTRIES];
} lull_snapshot_log;

static inline void lull_snapshot_init(lull_snapshot_log *log, lull_marking *marking, lull_log_kind kind) {
    log->marking = marking;
    log->memory = marking->memory;
    log->kind = kind;
    log->count = 0;
}

// Publishes the condemned objects among the words.
void lull_snapshot_flush(lull_snapshot_log *log);

// True if it is now full, and must be flushed before the next.
static inline bool lull_snapshot_add(lull_snapshot_log *log, uintptr_t word) {
    const lull_arena *arena = &log->memory->arena;
    if (!lull_side_get(&log->marking->condemned_filter[lull_filter_index(word)]) ||
        lull_word_offset(arena, word) >= lull_arena_bytes(arena))
        return false;
    log->words[log->count++] = word;
    return log->count == LULL_CHUNK_ENTRIES;
}

#endif
