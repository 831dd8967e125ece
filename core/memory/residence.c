#include "core/memory/residence.h"

#include "base/pages.h"
#include "base/race_window.h"

enum { MOST_GAPS = 1024 }; // each costs two of the process's 65,000 mappings

// Some of one tract's pages.
typedef struct {
    size_t tract;
    uint64_t bits[LULL_TRACT_GROUPS];
} page_set;

static bool has_page(const page_set *set, size_t page) {
    return set->bits[page / LULL_GROUP_PAGES] >> page % LULL_GROUP_PAGES & 1;
}

// The set's next run of pages after that one, which starts empty. False if there is none.
static bool next_run(const page_set *set, lull_extent *run) {
    size_t base = set->tract * LULL_TRACT_PAGES, first = run->count ? run->first + run->count - base : 0;
    while (first < LULL_TRACT_PAGES && !has_page(set, first)) first++;
    size_t end = first;
    while (end < LULL_TRACT_PAGES && has_page(set, end)) end++;
    *run = (lull_extent){(uint32_t)(base + first), (uint32_t)(end - first)};
    return run->count;
}

// The lowest of the free bits, as many as *bytes covers; takes them off *bytes.
static uint64_t lowest_covering(uint64_t free, int64_t *bytes) {
    int64_t all_bytes = (int64_t)__builtin_popcountll(free) * LULL_PAGE_BYTES;
    uint64_t left = *bytes >= all_bytes ? 0 : free;
    if (!left) *bytes -= all_bytes;
    for (; left && *bytes > 0; *bytes -= LULL_PAGE_BYTES) left &= left - 1;
    return free ^ left;
}

// The farthest: a mutator that has caught up faults in the nearest, and both would zero that one. SIZE_MAX if none.
static size_t find_cold_tract(lull_page_pool *pool, int64_t ready_bytes) {
    uint32_t first = lull_fit_find(&pool->fit, 1);
    size_t cold = SIZE_MAX, index = first == LULL_NO_FIT ? lull_pool_tracts(pool) : first / LULL_TRACT_PAGES;
    for (; ready_bytes > 0 && (index < lull_pool_tracts(pool) || lull_pool_grow(pool, 1)); index++) {
        const lull_tract *tract = &pool->tracts[index];
        for (const lull_page_group *group = tract->groups;
             tract->free_groups && group < tract->groups + LULL_TRACT_GROUPS; group++)
            if (lowest_covering(group->free & ~group->withheld, &ready_bytes) & ~group->resident) cold = index;
    }
    return cold;
}

bool lull_pool_prefault(lull_page_pool *pool, int64_t ready_bytes) {
    lull_lock(&pool->lock);
    page_set cold = {.tract = find_cold_tract(pool, ready_bytes)};
    bool found = cold.tract != SIZE_MAX && lull_ledger_committed_bytes(pool->ledger) + LULL_TRACT_BYTES <
                                               lull_counter(&pool->ledger->limit_bytes);
    for (size_t i = 0; found && i < LULL_TRACT_GROUPS; i++) cold.bits[i] = ~pool->tracts[cold.tract].groups[i].resident;
    found = found && lull_pool_prepare_tract(pool, cold.tract, false);
    for (size_t i = 0; found && i < LULL_TRACT_GROUPS; i++) {
        lull_page_group group = pool->tracts[cold.tract].groups[i];
        group.resident = UINT64_MAX;
        lull_pool_set_group(pool, cold.tract * LULL_TRACT_GROUPS + i, group);
    }
    lull_unlock(&pool->lock);
    // This changes no contents, so they may be taken meanwhile.
    for (lull_extent run = {0}; found && next_run(&cold, &run);) {
        lull_pages_populate(pool->arena->base + lull_page_offset(run.first), lull_page_offset(run.count));
        lull_pages_populate(lull_side_at(pool->arena, lull_page_offset(run.first)),
                            (size_t)run.count * LULL_PAGE_GRANULES);
    }
    return found;
}

void lull_pool_age(lull_page_pool *pool) {
    for (size_t index = 0; index < lull_pool_tracts(pool); index++) {
        lull_lock(&pool->lock);
        for (size_t i = 0; i < LULL_TRACT_GROUPS; i++)
            pool->tracts[index].groups[i].aged = pool->tracts[index].groups[i].free;
        lull_unlock(&pool->lock);
    }
}

// Those that are not resident come too, since a page of side bytes can go only with all the pages that it serves.
// False if nothing would be gained.
static bool choose_spare(const lull_page_pool *pool, page_set *spare, int64_t *ready_bytes, bool only_aged) {
    const lull_tract *tract = &pool->tracts[spare->tract];
    uint64_t gained = 0;
    for (size_t i = 0; i < LULL_TRACT_GROUPS; i++) {
        const lull_page_group *group = &tract->groups[i];
        uint64_t bits = group->free & ~group->withheld & ~lowest_covering(group->free, ready_bytes);
        if (only_aged) bits &= group->aged | ~group->resident;
        spare->bits[i] = ~lull_pool_spread(pool, ~bits);
        gained |= spare->bits[i] & group->resident;
    }
    return gained;
}

static bool is_whole(const page_set *set) {
    uint64_t all = UINT64_MAX;
    for (size_t i = 0; i < LULL_TRACT_GROUPS; i++) all &= set->bits[i];
    return all == UINT64_MAX;
}

// False if the system refused, as it does for locked memory.
static bool give_back(const lull_arena *arena, const page_set *spare, bool closes) {
    char *start = arena->base + spare->tract * LULL_TRACT_BYTES;
    bool released = !closes || lull_pages_close(start, LULL_TRACT_BYTES);
    if (closes) lull_pages_prefer_huge(start, LULL_TRACT_BYTES, false);
    if (is_whole(spare)) lull_arena_release_tables(arena, spare->tract);
    for (lull_extent run = {0}; released && next_run(spare, &run);) {
        // The side bytes are zero already, by POOL-BLANK.
        lull_pages_release(lull_side_at(arena, lull_page_offset(run.first)), (size_t)run.count * LULL_PAGE_GRANULES);
        released = closes || lull_pages_release(arena->base + lull_page_offset(run.first), lull_page_offset(run.count));
    }
    return released;
}

static void flip_withheld(lull_page_pool *pool, const page_set *set, bool released) {
    for (size_t i = 0; i < LULL_TRACT_GROUPS; i++) {
        lull_page_group group = pool->tracts[set->tract].groups[i];
        group.withheld ^= set->bits[i];
        if (released) group.resident &= ~set->bits[i];
        if (released) group.dirty &= ~set->bits[i];
        lull_pool_set_group(pool, set->tract * LULL_TRACT_GROUPS + i, group);
    }
}

// One section for each tract, so that a fork neither waits long nor loses the pages that are withheld.
static void release_tract(lull_page_pool *pool, size_t index, int64_t *ready_bytes, bool only_aged) {
    LULL_SECTION();
    page_set spare = {.tract = index};
    lull_lock(&pool->lock);
    if (choose_spare(pool, &spare, ready_bytes, only_aged)) {
        int more_gaps = lull_pool_gaps_if_closed(pool, index);
        bool closes = is_whole(&spare) && pool->gaps + more_gaps <= MOST_GAPS;
        lull_pool_unmark_huge(pool); // or the kernel would fill the gaps again
        flip_withheld(pool, &spare, false);
        lull_unlock(&pool->lock);
        LULL_RACE_WINDOW("releasing pages");
        bool released = give_back(pool->arena, &spare, closes);
        lull_lock(&pool->lock);
        flip_withheld(pool, &spare, released);
        if (closes && released) pool->gaps += lull_pool_gaps_if_closed(pool, index);
        if (closes && released) pool->tracts[index].open = false;
    }
    lull_unlock(&pool->lock);
}

void lull_pool_release(lull_page_pool *pool, int64_t ready_bytes) {
    for (size_t index = 0; index < lull_pool_tracts(pool); index++) release_tract(pool, index, &ready_bytes, true);
}

void lull_pool_release_excess(lull_page_pool *pool) {
    const lull_ledger *ledger = pool->ledger;
    for (size_t index = lull_pool_tracts(pool);
         index-- && lull_ledger_committed_bytes(ledger) > lull_counter(&ledger->limit_bytes);)
        release_tract(pool, index, &(int64_t){0}, false);
}
