// Chunks: the unit in which logs and marking work pass between threads. They come from slabs of their
// own, so that a spike goes back to the system rather than staying in malloc.
#ifndef LULL_CORE_MARKING_CHUNKS_H
#define LULL_CORE_MARKING_CHUNKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <urcu/lfstack.h>

#include "base/lock.h"
#include "core/memory/ledger.h"

enum { LULL_CHUNK_BYTES = 4096, LULL_CHUNK_ENTRIES = LULL_CHUNK_BYTES / sizeof(uintptr_t) - 3 };

typedef enum {
    LULL_CHUNK_GREY,       // entries of a marker's stack
    LULL_CHUNK_CALLBACKS,  // the same, for the service's threads only
    LULL_CHUNK_SNAPSHOT,   // objects that were reachable at the flip, still to be marked
    LULL_CHUNK_REMEMBERED, // see remset.h
    LULL_CHUNK_ROOTS,      // words as they stood among the roots
} lull_chunk_content;

// Guard: whoever holds it, or the list that it is in.
typedef struct lull_chunk {
    struct cds_lfs_node stacked; // while it is free, or in the remembered set
    struct lull_chunk *next;     // while it is grey
    // Zeroed with release as it is freed, and read with acquire as it is taken again. That orders its two users in
    // C11's terms, which liburcu's own barriers do not.
    _Atomic uint32_t count;
    lull_chunk_content content : 8;
    uint8_t root_kind; // of LULL_CHUNK_ROOTS
    uintptr_t entries[LULL_CHUNK_ENTRIES];
} lull_chunk;

typedef struct {
    struct __cds_lfs_stack free; // any thread pushes; a pop needs the lock
    lull_ledger *ledger;         // fixed
    lull_mutex lock;
    struct lull_chunk_slab *slabs; // these two: guard: lock
    size_t cut_count;
    _Atomic bool refuses; // relaxed: only tests set it, to run out of chunks
} lull_chunks;

static inline size_t lull_chunk_count(const lull_chunk *chunk) {
    return atomic_load_explicit(&chunk->count, memory_order_relaxed);
}

static inline lull_chunk *lull_chunk_of(struct cds_lfs_node *link) { return (lull_chunk *)link; } // NULL for NULL

static inline cds_lfs_stack_ptr_t lull_chunk_stack(struct __cds_lfs_stack *stack) {
    return (cds_lfs_stack_ptr_t){._s = stack};
}

void lull_chunks_init(lull_chunks *chunks, lull_ledger *ledger);
void lull_chunks_destroy(lull_chunks *chunks);

// A chunk with a copy of the entries, or NULL: all chunks together take at most a small share of the hard limit. Every
// caller has a way to do without.
lull_chunk *lull_chunk_new(lull_chunks *chunks, lull_chunk_content content, const uintptr_t *entries, size_t count);
void lull_chunk_free(lull_chunks *chunks, lull_chunk *chunk);

// They must fit.
void lull_chunk_append(lull_chunk *chunk, const uintptr_t *entries, size_t count);

// Moves that many out of it.
void lull_chunk_cut(lull_chunk *chunk, uintptr_t *entries, size_t count);

// Pages in chunks until there are that many, or it may have no more.
void lull_chunks_provide(lull_chunks *chunks, size_t count);

// Unmaps the slabs that are wholly free.
void lull_chunks_trim(lull_chunks *chunks);

#endif
