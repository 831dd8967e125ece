#include "core/memory/page_pool.h"

#include <string.h>

#include "base/clock.h"
#include "base/pages.h"
#include "base/sanitizer.h"

enum {
    SMALL_PAGE_TRACTS = 2, // a heap that fits in these would waste much of a huge page
    // Each mark may split a mapping in two, and a process has about 65,000.
    MOST_HUGE_TRACTS = 2048,
    // Below 200 MB/s, faulting in small pages takes under a tenth of the time even if all allocation is growth.
    SLOW_NS_PER_BYTE = 5,
    // A request gets more than its least only out of this share of the room, so that hundreds of threads can share
    // that.
    GENEROUS_SHARE = 256,
};

void lull_pool_init(lull_page_pool *pool, lull_arena *arena, lull_ledger *ledger) {
    unsigned system_pages = (unsigned)(lull_system_page_bytes() / LULL_PAGE_BYTES);
    *pool = (lull_page_pool){.arena = arena, .ledger = ledger, .system_pages = system_pages, .lock = LULL_MUTEX};
    pool->last_fresh.ns = lull_now_ns();
}

void lull_pool_destroy(lull_page_pool *pool) {
    if (pool->tracts) lull_asan_allow(pool->arena->base, lull_page_offset(lull_pool_frontier(pool)));
    lull_pages_unmap(pool->tracts, pool->tract_capacity * sizeof *pool->tracts);
    lull_fit_destroy(&pool->fit);
    lull_fit_destroy(&pool->clear_fit);
}

static uint64_t spread(uint64_t bits, unsigned unit) {
    if (unit == 1 || !bits || !~bits) return bits;
    for (unsigned shift = 0; shift < LULL_GROUP_PAGES; shift += unit)
        if (bits >> shift & lull_low_bits(unit)) bits |= lull_low_bits(unit) << shift;
    return bits;
}

uint64_t lull_pool_spread(const lull_page_pool *pool, uint64_t pages) { return spread(pages, pool->system_pages); }

int64_t lull_pool_cost_bytes(const lull_page_pool *pool, uint64_t pages) {
    return (int64_t)__builtin_popcountll(lull_pool_spread(pool, pages)) * LULL_PAGE_BYTES +
           (int64_t)__builtin_popcountll(spread(pages, pool->system_pages * LULL_GRANULE_BYTES)) * LULL_PAGE_GRANULES;
}

static void add_under_lock(_Atomic int64_t *count, int64_t delta) {
    lull_counter_set(count, lull_counter(count) + delta);
}

static uint8_t with_bit(uint8_t bits, size_t index, bool set) {
    return (uint8_t)((bits & ~(1U << index)) | (unsigned)set << index);
}

// Changes one of the two accounts. groups is the tract's summary of that kind of page.
static void account(const lull_page_pool *pool, _Atomic int64_t *bytes, uint8_t *groups, size_t index, uint64_t from,
                    uint64_t to) {
    if (from == to) return;
    int had_tables = *groups != 0;
    *groups = with_bit(*groups, index % LULL_TRACT_GROUPS, to);
    add_under_lock(bytes, lull_pool_cost_bytes(pool, to) - lull_pool_cost_bytes(pool, from) +
                              (int64_t)((*groups != 0) - had_tables) * LULL_TRACT_TABLE_BYTES);
}

void lull_pool_index_group(lull_page_pool *pool, size_t index) {
    const lull_page_group *group = lull_pool_group(pool, index);
    uint64_t available = group->free & ~group->withheld;
    lull_fit_set(&pool->fit, index, available);
    if (pool->arena->strays)
        lull_fit_set(&pool->clear_fit, index,
                     available & ~atomic_load_explicit(&pool->arena->strays[index], memory_order_relaxed));
}

void lull_pool_set_group(lull_page_pool *pool, size_t index, lull_page_group to) {
    lull_tract *tract = &pool->tracts[index / LULL_TRACT_GROUPS];
    lull_page_group *group = lull_pool_group(pool, index);
    account(pool, &pool->ledger->used_bytes, &tract->used_groups, index, ~group->free, ~to.free);
    account(pool, &pool->ledger->resident_bytes, &tract->resident_groups, index, group->resident, to.resident);
    add_under_lock(&pool->ready_pages,
                   __builtin_popcountll(to.free & to.resident) - __builtin_popcountll(group->free & group->resident));
    tract->free_groups = with_bit(tract->free_groups, index % LULL_TRACT_GROUPS, to.free);
    to.aged &= to.free;
    *group = to;
    lull_pool_index_group(pool, index);
}

static bool make_room_for_tracts(lull_page_pool *pool, size_t count) {
    if (count <= pool->tract_capacity) return true;
    lull_tract *tracts = lull_pages_map(2 * count * sizeof *tracts, 1);
    if (!tracts) return false;
    if (pool->tracts) memcpy(tracts, pool->tracts, lull_pool_tracts(pool) * sizeof *tracts);
    lull_pages_unmap(pool->tracts, pool->tract_capacity * sizeof *tracts);
    pool->tracts = tracts;
    pool->tract_capacity = 2 * count;
    return true;
}

bool lull_pool_grow(lull_page_pool *pool, size_t tracts) {
    size_t from = lull_pool_tracts(pool), to = from + tracts;
    if (!lull_arena_open(pool->arena, to * LULL_TRACT_BYTES) || !make_room_for_tracts(pool, to) ||
        !lull_fit_grow(&pool->fit, to * LULL_TRACT_GROUPS) ||
        (pool->arena->strays && !lull_fit_grow(&pool->clear_fit, to * LULL_TRACT_GROUPS)))
        return false;
    for (size_t index = from * LULL_TRACT_GROUPS; index < to * LULL_TRACT_GROUPS; index++) {
        lull_pool_group(pool, index)->free = UINT64_MAX;
        // Lull's frames leave the heap's first address on stacks, where it would keep whatever lay there.
        lull_pool_group(pool, index)->withheld = !index;
        lull_pool_set_group(pool, index, *lull_pool_group(pool, index));
    }
    atomic_store_explicit(&pool->frontier, (uint32_t)(to * LULL_TRACT_PAGES), memory_order_relaxed);
    return true;
}

int lull_pool_gaps_if_closed(const lull_page_pool *pool, size_t index) {
    bool open_before = !index || pool->tracts[index - 1].open;
    bool open_after = index + 1 < lull_pool_tracts(pool) && pool->tracts[index + 1].open;
    return open_before + open_after - 1;
}

void lull_pool_unmark_huge(lull_page_pool *pool) {
    pool->last_fresh.small_index = 0;
    if (!pool->huge_tracts) return;
    pool->huge_tracts = 0;
    lull_pages_prefer_huge(pool->arena->base, lull_arena_bytes(pool->arena), false);
    lull_pages_prefer_huge(pool->arena->side, lull_arena_bytes(pool->arena) / LULL_GRANULE_BYTES, false);
}

// Its first touch pages in all of it.
static void mark_huge(lull_page_pool *pool, size_t index, bool joins_a_mark) {
    if (pool->huge_tracts >= MOST_HUGE_TRACTS && !joins_a_mark) lull_pool_unmark_huge(pool);
    pool->huge_tracts++;
    lull_pages_prefer_huge(pool->arena->base + index * LULL_TRACT_BYTES, LULL_TRACT_BYTES, true);
    for (size_t each = index * LULL_TRACT_GROUPS; each < (index + 1) * LULL_TRACT_GROUPS; each++) {
        lull_page_group group = *lull_pool_group(pool, each);
        group.resident = UINT64_MAX;
        lull_pool_set_group(pool, each, group);
    }
}

// A huge page's fault stalls its thread for milliseconds, so a program that allocates slowly gets small pages. The
// tract is marked once it is full, which keeps the mapping in one piece and lets the kernel join its pages at leisure.
static void choose_page_size(lull_page_pool *pool, size_t index) {
    size_t earlier = pool->last_fresh.small_index;
    int64_t now_ns = lull_now_ns(), allocated_bytes = lull_counter(&pool->ledger->allocated_bytes);
    int64_t since_bytes = allocated_bytes - pool->last_fresh.allocated_bytes + LULL_TRACT_BYTES;
    bool is_slow = pool->spreads_faults && (now_ns - pool->last_fresh.ns) / SLOW_NS_PER_BYTE > since_bytes;
    if (earlier && pool->tracts[earlier].resident_groups == UINT8_MAX) mark_huge(pool, earlier, false);
    if (!is_slow) mark_huge(pool, index, !earlier && index + 1 == lull_pool_tracts(pool));
    pool->last_fresh.ns = now_ns;
    pool->last_fresh.allocated_bytes = allocated_bytes;
    pool->last_fresh.small_index = is_slow ? index : 0;
}

bool lull_pool_prepare_tract(lull_page_pool *pool, size_t index, bool is_sparse) {
    lull_tract *tract = &pool->tracts[index];
    if (!tract->open) {
        if (!lull_pages_open(pool->arena->base + index * LULL_TRACT_BYTES, LULL_TRACT_BYTES)) return false;
        tract->open = true;
        pool->gaps -= lull_pool_gaps_if_closed(pool, index);
    }
    if (!is_sparse && !tract->resident_groups && index >= SMALL_PAGE_TRACTS &&
        lull_ledger_committed_bytes(pool->ledger) + LULL_TRACT_BYTES < lull_counter(&pool->ledger->limit_bytes))
        choose_page_size(pool, index);
    return true;
}

static size_t first_group(lull_extent extent) { return extent.first / LULL_GROUP_PAGES; }

static size_t last_group(lull_extent extent) { return (extent.first + extent.count - 1) / LULL_GROUP_PAGES; }

static uint64_t bits_in_group(lull_extent extent, size_t index) {
    size_t start = index * LULL_GROUP_PAGES;
    return lull_low_bits(extent.first + extent.count - start) &
           ~lull_low_bits(extent.first > start ? extent.first - start : 0);
}

static int64_t cost_of_taking(const lull_page_pool *pool, lull_extent extent) {
    int64_t bytes = 0;
    for (size_t index = first_group(extent); index <= last_group(extent); index++) {
        uint64_t used = ~lull_pool_group(pool, index)->free;
        bytes += lull_pool_cost_bytes(pool, used | bits_in_group(extent, index)) - lull_pool_cost_bytes(pool, used);
        bool enters_tract = index == first_group(extent) || index % LULL_TRACT_GROUPS == 0;
        if (enters_tract && !pool->tracts[index / LULL_TRACT_GROUPS].used_groups) bytes += LULL_TRACT_TABLE_BYTES;
    }
    return bytes;
}

static uint32_t find_or_grow(lull_page_pool *pool, uint32_t count) {
    uint32_t first;
    while ((first = lull_fit_find(&pool->fit, count)) == LULL_NO_FIT) {
        uint32_t at_hand = lull_fit_run_before(&pool->fit, lull_pool_frontier(pool), count);
        if (!lull_pool_grow(pool, lull_round_up(count - at_hand, LULL_TRACT_PAGES) / LULL_TRACT_PAGES)) break;
    }
    return first;
}

// Growing costs only address space, and no stray is known beyond the tables, so this ends soon.
static uint32_t find_clear_of_strays(lull_page_pool *pool, uint32_t count) {
    uint32_t first;
    while ((first = lull_fit_find(&pool->clear_fit, count)) == LULL_NO_FIT)
        if (!lull_pool_grow(pool, 1)) return find_or_grow(pool, count);
    return first;
}

static lull_page_grant take_extent(lull_page_pool *pool, lull_extent extent, bool is_sparse) {
    for (size_t index = first_group(extent) / LULL_TRACT_GROUPS; index <= last_group(extent) / LULL_TRACT_GROUPS;
         index++)
        if (!lull_pool_prepare_tract(pool, index, is_sparse)) return (lull_page_grant){0};
    lull_page_grant grant = {.extent = extent};
    for (size_t index = first_group(extent); index <= last_group(extent); index++) {
        lull_page_group group = *lull_pool_group(pool, index);
        uint64_t bits = bits_in_group(extent, index);
        LULL_CHECK(!(bits & (~group.free | group.withheld)));
        if (group.dirty & bits)
            grant.dirty_pages = (uint32_t)((index + 1) * LULL_GROUP_PAGES) -
                                (uint32_t)__builtin_clzll(group.dirty & bits) - extent.first;
        group.free &= ~bits;
        group.resident |= lull_pool_spread(pool, bits);
        group.dirty |= bits;
        lull_pool_set_group(pool, index, group);
    }
    return grant;
}

static bool is_resident(const lull_page_pool *pool, uint32_t page) {
    return lull_pool_group(pool, page / LULL_GROUP_PAGES)->resident >> page % LULL_GROUP_PAGES & 1;
}

static lull_page_grant take(lull_page_pool *pool, lull_page_request request) {
    int64_t room_bytes = lull_ledger_room_bytes(pool->ledger, request.has_waited);
    if ((int64_t)lull_page_offset(request.least) > room_bytes) return (lull_page_grant){0};
    uint32_t first = request.shuns_strays && pool->arena->strays ? find_clear_of_strays(pool, request.least)
                                                                 : find_or_grow(pool, request.least);
    if (first == LULL_NO_FIT) return (lull_page_grant){0};
    int64_t generous = request.has_waited ? 0 : room_bytes / GENEROUS_SHARE / LULL_PAGE_BYTES;
    lull_extent extent = {
        first, lull_fit_run_from(&pool->fit, first, (uint32_t)lull_clamp(generous, request.least, request.most))};
    // A page counts as resident once it is handed out, so a spare that may never be touched must be resident already.
    uint32_t most_cold = (uint32_t)lull_most(request.least, request.most_cold);
    while (extent.count > most_cold && !is_resident(pool, first + extent.count - 1)) extent.count--;
    bool is_far_from_limit = generous >= request.most + LULL_GROUP_PAGES;
    return is_far_from_limit || cost_of_taking(pool, extent) <= room_bytes
               ? take_extent(pool, extent, request.is_sparse)
               : (lull_page_grant){0};
}

lull_page_grant lull_pool_take(lull_page_pool *pool, lull_page_request request) {
    lull_lock(&pool->lock);
    lull_page_grant grant = take(pool, request);
    lull_unlock(&pool->lock);
    return grant;
}

lull_page_grant lull_pool_take_at(lull_page_pool *pool, lull_extent extent) {
    lull_lock(&pool->lock);
    int64_t room_bytes = lull_ledger_room_bytes(pool->ledger, false);
    uint32_t known = (uint32_t)lull_least((size_t)extent.count, (size_t)lull_pool_frontier(pool) - extent.first);
    bool fits = (int64_t)lull_page_offset(extent.count) <= room_bytes &&
                (!known || lull_fit_run_from(&pool->fit, extent.first, known) == known) &&
                (known == extent.count ||
                 lull_pool_grow(pool, lull_round_up(extent.count - known, LULL_TRACT_PAGES) / LULL_TRACT_PAGES)) &&
                cost_of_taking(pool, extent) <= room_bytes;
    lull_page_grant grant = fits ? take_extent(pool, extent, false) : (lull_page_grant){0};
    lull_unlock(&pool->lock);
    return grant;
}

void lull_pool_put(lull_page_pool *pool, const lull_extent *extents, size_t count) {
    if (!count) return;
    lull_lock(&pool->lock);
    for (size_t i = 0; i < count;) {
        lull_extent extent = extents[i++];
        while (i < count && extents[i].first == extent.first + extent.count) extent.count += extents[i++].count;
        for (size_t index = first_group(extent); index <= last_group(extent); index++) {
            lull_page_group group = *lull_pool_group(pool, index);
            LULL_CHECK(!(group.free & bits_in_group(extent, index)));
            group.free |= bits_in_group(extent, index);
            lull_pool_set_group(pool, index, group);
        }
    }
    lull_unlock(&pool->lock);
}
