// The free pages, and the account of all pages. The lowest are reused first, which keeps the heap compact and its
// young end in cache.
//
// POOL-BLANK: a free page's side bytes and entry are zero.
#ifndef LULL_CORE_MEMORY_PAGE_POOL_H
#define LULL_CORE_MEMORY_PAGE_POOL_H

#include "base/lock.h"
#include "core/memory/arena.h"
#include "core/memory/first_fit.h"
#include "core/memory/ledger.h"

enum { LULL_GROUP_PAGES = 64, LULL_TRACT_GROUPS = LULL_TRACT_PAGES / LULL_GROUP_PAGES };

// Neighbouring pages, a bit for each.
typedef struct {
    uint64_t free;
    uint64_t withheld; // free, but being given back, or the very first
    uint64_t resident; // handed out or paged in, and not given back since
    uint64_t dirty;    // handed out, and not given back since
    uint64_t aged;     // free ever since the last lull_pool_age
} lull_page_group;

typedef struct {
    lull_page_group groups[LULL_TRACT_GROUPS];
    uint8_t used_groups, resident_groups, free_groups; // a bit for each that has such a page
    bool open;                                         // readable and writable
} lull_tract;

typedef struct {
    lull_arena *arena; // these three are fixed
    lull_ledger *ledger;
    unsigned system_pages; // how many of ours make one of the system's
    bool spreads_faults;   // set before the first page is taken, for a heap whose threads should never stall long

    lull_mutex lock; // guards the rest
    lull_tract *tracts;
    size_t tract_capacity;
    lull_first_fit fit;       // of the pages that are free and not withheld
    lull_first_fit clear_fit; // of those that no stray points at, if the arena notes strays
    unsigned huge_tracts;     // marked for huge pages since the marks were last taken off
    int gaps;                 // runs of closed tracts below the last open one
    struct {
        int64_t ns, allocated_bytes;
        size_t small_index; // 0 unless it got small pages, and nothing has been given back since
    } last_fresh;           // the latest tract to be begun with no page resident
    // Written under the lock; relaxed reads are estimates.
    _Atomic uint32_t frontier; // pages from here on have never been in the pool
    _Atomic int64_t ready_pages;
} lull_page_pool;

void lull_pool_init(lull_page_pool *pool, lull_arena *arena, lull_ledger *ledger);
void lull_pool_destroy(lull_page_pool *pool);

typedef struct {
    uint32_t least, most; // pages; near the limit it gets only the least
    uint32_t most_cold;   // beyond this many it gets only pages that are resident
    bool has_waited;      // see lull_ledger_room_bytes
    bool shuns_strays;
    bool is_sparse; // most of it may never be touched, so it gets no huge pages
} lull_page_request;

typedef struct {
    lull_extent extent;   // empty at the limit, or if the system refuses
    uint32_t dirty_pages; // those after this many are zero
} lull_page_grant;

lull_page_grant lull_pool_take(lull_page_pool *pool, lull_page_request request);
// Just those pages, or none.
lull_page_grant lull_pool_take_at(lull_page_pool *pool, lull_extent extent);
void lull_pool_put(lull_page_pool *pool, const lull_extent *extents, size_t count);

static inline uint32_t lull_pool_frontier(const lull_page_pool *pool) {
    return atomic_load_explicit(&pool->frontier, memory_order_relaxed);
}

// Free memory that can be used without a page fault.
static inline int64_t lull_pool_ready_bytes(const lull_page_pool *pool) {
    return lull_counter(&pool->ready_pages) * LULL_PAGE_BYTES;
}

// ---- For residence.c, strays.c and the verifier. All need the lock. ----

static inline lull_page_group *lull_pool_group(const lull_page_pool *pool, size_t index) {
    return &pool->tracts[index / LULL_TRACT_GROUPS].groups[index % LULL_TRACT_GROUPS];
}

static inline size_t lull_pool_tracts(const lull_page_pool *pool) {
    return lull_pool_frontier(pool) / LULL_TRACT_PAGES;
}

// Every change of a group goes through this, which keeps the account and the index.
void lull_pool_set_group(lull_page_pool *pool, size_t index, lull_page_group to);
void lull_pool_index_group(lull_page_pool *pool, size_t index); // the index alone

// What some pages of a group keep resident with their side bytes, and what any page of a tract does besides.
int64_t lull_pool_cost_bytes(const lull_page_pool *pool, uint64_t pages);
enum {
    LULL_TRACT_TABLE_BYTES =
        LULL_TRACT_PAGES * (sizeof(lull_page_entry) + sizeof(lull_block) + LULL_PAGE_BYTES / LULL_CARD_BYTES)
};

// The pages, with all that share a page of the system's with one of them.
uint64_t lull_pool_spread(const lull_page_pool *pool, uint64_t pages);

bool lull_pool_grow(lull_page_pool *pool, size_t tracts);

// For a tract that is about to be touched. False if the system refuses.
bool lull_pool_prepare_tract(lull_page_pool *pool, size_t index, bool is_sparse);

// How many more gaps there would be if that tract, which is open, were closed.
int lull_pool_gaps_if_closed(const lull_page_pool *pool, size_t index);

// Keeps the kernel from making any more huge pages. Those that it has made stay whole.
void lull_pool_unmark_huge(lull_page_pool *pool);

#endif
