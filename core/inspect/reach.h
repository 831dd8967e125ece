// A walk of everything that the roots reach, apart from the marker, for a census or to explain one object.
//
// Threads: one, between cycles, with the world stopped. It leaves the heap as it found it. Nothing in this folder
// calls malloc, stdio or the loader inside the stop, since a stopped thread may hold their locks.
#ifndef LULL_CORE_INSPECT_REACH_H
#define LULL_CORE_INSPECT_REACH_H

#include <lull/inspect.h>

#include "base/page_list.h"
#include "core/inspect/object_set.h"
#include "core/marking/roots.h"
#include "core/marking/waiting_keys.h"
#include "core/memory/memory.h"

// How an object was first found.
typedef struct {
    size_t object : 60;
    size_t root : 4; // a lull_root_kind; LULL_ROOT_NONE when an object holds it
    union {
        size_t holder;
        const char *thread;
    };
    const lull_slot *slot;
} lull_finding;

typedef struct {
    const lull_memory *memory;
    // With paths the walk is breadth first, and keeps every finding after its holder's. Without, what is
    // still to be scanned is a set, which stays small.
    bool keeps_paths;
    bool failed;    // for lack of memory
    uint64_t *seen; // a bit for each granule
    size_t seen_bytes;
    lull_page_list findings;
    size_t next; // of those, to scan
    lull_object_set pending;
    lull_waiting_keys waiting;
    struct lull_pair_slab *pairs; // those of the program's own that are waiting
} lull_reach;

// Show it roots through its tracer.
typedef struct {
    lull_tracer tracer;
    lull_reach *reach;
    lull_finding from;
} lull_reach_source;

// reach must not move afterwards. Once it has failed, the walk finds nothing more.
void lull_reach_begin(lull_reach *reach, lull_memory *memory, bool keeps_paths);
lull_reach_source lull_reach_roots(lull_reach *reach, lull_root_origin origin);
void lull_reach_add_root(lull_reach *reach, size_t object); // in a walk without paths
// The next object, each once, or LULL_NO_OBJECT. More roots may be shown after that.
size_t lull_reach_next(lull_reach *reach);
void lull_reach_end(lull_reach *reach);

static inline bool lull_reach_has_seen(const lull_reach *reach, size_t object) {
    return reach->seen[object / LULL_GRANULE_BYTES / 64] >> object / LULL_GRANULE_BYTES % 64 & 1;
}

// The object that a slot refers to, or LULL_NO_OBJECT. The bits are an eighth of the side bytes, so they are tried
// first.
static inline size_t lull_reach_resolve(const lull_reach *reach, const lull_slot *slot) {
    const lull_arena *arena = &reach->memory->arena;
    uintptr_t word = lull_slot_read(slot);
    size_t offset = lull_word_offset(arena, word);
    if (offset / LULL_GRANULE_BYTES / 8 < reach->seen_bytes && lull_reach_has_seen(reach, offset))
        return offset - offset % LULL_GRANULE_BYTES;
    return lull_arena_resolve(arena, word);
}

static inline size_t lull_reach_finding_count(const lull_reach *reach) {
    return reach->findings.bytes / sizeof(lull_finding);
}

#endif
