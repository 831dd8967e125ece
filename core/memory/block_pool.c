#include "core/memory/block_pool.h"

#include "base/arithmetic.h"
#include "base/pages.h"
#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    GROUP_BLOCKS = LULL_GROUP_BLOCKS,
    GROUP_BYTES = GROUP_BLOCKS * LULL_BLOCK_BYTES,
    // A heap this large fills a huge page with side bytes. Smaller ones would waste most of it.
    HUGE_SIDE_FROM_BYTES = LULL_HUGE_PAGE_BYTES * LULL_GRANULE_BYTES,
};

static size_t groups_bytes(const lull_block_pool *pool) {
    return pool->arena->bytes / GROUP_BYTES * sizeof *pool->groups;
}

static size_t open_groups(const lull_block_pool *pool) { return lull_pool_frontier(pool) / GROUP_BLOCKS; }

bool lull_pool_init(lull_block_pool *pool, const lull_arena *arena) {
    *pool = (lull_block_pool){.arena = arena, .lock = LULL_MUTEX};
    pool->groups = lull_pages_map(groups_bytes(pool), 1);
    return pool->groups;
}

void lull_pool_destroy(lull_block_pool *pool) {
    if (!pool->groups) return;
    lull_asan_allow(pool->arena->base, lull_block_offset(lull_pool_frontier(pool)));
    lull_pages_unmap(pool->groups, groups_bytes(pool));
}

static void add_count(_Atomic int64_t *count, int delta) { // under the lock, so no read-modify-write
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + delta, memory_order_relaxed);
}

static void set_group(lull_block_pool *pool, size_t index, uint64_t free, uint64_t resident) {
    lull_block_group *group = &pool->groups[index];
    add_count(&pool->resident_count, __builtin_popcountll(resident) - __builtin_popcountll(group->resident));
    add_count(&pool->free_resident_count,
              __builtin_popcountll(free & resident) - __builtin_popcountll(group->free & group->resident));
    *group = (lull_block_group){free, resident, group->aged & free};
    if (free && index < pool->first_free_group) pool->first_free_group = index;
}

static void take_bits(lull_block_pool *pool, size_t index, uint64_t bits) {
    LULL_CHECK(!(bits & ~pool->groups[index].free));
    set_group(pool, index, pool->groups[index].free & ~bits, pool->groups[index].resident | bits);
}

static void put_bits(lull_block_pool *pool, size_t index, uint64_t bits) {
    LULL_CHECK(!(bits & pool->groups[index].free));
    set_group(pool, index, pool->groups[index].free | bits, pool->groups[index].resident);
}

static bool grow(lull_block_pool *pool, size_t groups) {
    const lull_arena *arena = pool->arena;
    size_t first = open_groups(pool), start = first * GROUP_BYTES, bytes = groups * GROUP_BYTES;
    if (bytes > arena->bytes - start || !lull_pages_open(arena->base + start, bytes)) return false;
    bool huge = first && !atomic_load_explicit(&pool->sparse, memory_order_relaxed);
    lull_pages_prefer_huge(arena->base + start, bytes, huge);
    if (huge) {
        size_t from = lull_round_up(start, HUGE_SIDE_FROM_BYTES),
               to = lull_round_up(start + bytes, HUGE_SIDE_FROM_BYTES);
        if (to <= arena->bytes)
            lull_pages_prefer_huge(lull_side_at(arena, from), (to - from) / LULL_GRANULE_BYTES, true);
    }
    for (size_t index = first; index < first + groups; index++) set_group(pool, index, UINT64_MAX, 0);
    atomic_store_explicit(&pool->frontier, (uint32_t)((first + groups) * GROUP_BLOCKS), memory_order_relaxed);
    return true;
}

static size_t first_free_group(lull_block_pool *pool) {
    while (pool->first_free_group < open_groups(pool) && !pool->groups[pool->first_free_group].free)
        pool->first_free_group++;
    return pool->first_free_group;
}

unsigned lull_pool_take(lull_block_pool *pool, uint32_t *blocks, unsigned count) {
    unsigned taken = 0;
    lull_lock(&pool->lock);
    size_t index = first_free_group(pool);
    if (index < open_groups(pool) || grow(pool, 1)) {
        uint64_t free = pool->groups[index].free, left = free;
        for (; left && taken < count; left &= left - 1)
            blocks[taken++] = (uint32_t)(index * GROUP_BLOCKS) + (uint32_t)__builtin_ctzll(left);
        take_bits(pool, index, free ^ left);
    }
    lull_unlock(&pool->lock);
    return taken;
}

void lull_pool_put(lull_block_pool *pool, const uint32_t *blocks, unsigned count) {
    if (!count) return;
    lull_lock(&pool->lock);
    for (unsigned i = 0; i < count;) {
        uint32_t index = blocks[i] / GROUP_BLOCKS;
        uint64_t bits = 0;
        for (; i < count && blocks[i] / GROUP_BLOCKS == index; i++) bits |= UINT64_C(1) << blocks[i] % GROUP_BLOCKS;
        put_bits(pool, index, bits);
    }
    lull_unlock(&pool->lock);
}

static uint64_t low_bits(size_t count) { return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX; }

static void change_span(lull_block_pool *pool, size_t first, size_t count,
                        void (*change)(lull_block_pool *, size_t, uint64_t)) {
    for (size_t block = first, end = first + count; block < end; block += GROUP_BLOCKS - block % GROUP_BLOCKS)
        change(pool, block / GROUP_BLOCKS, low_bits(end - block) << block % GROUP_BLOCKS);
}

// The length of the span of set bits that starts at bit 0.
static size_t span_length(uint64_t bits) { return ~bits ? (size_t)__builtin_ctzll(~bits) : 64; }

// The first fit, or else the start of the free blocks that end at the frontier.
static size_t find_span(lull_block_pool *pool, size_t count) {
    size_t start = first_free_group(pool) * GROUP_BLOCKS, frontier = lull_pool_frontier(pool);
    for (size_t block = start; block < frontier && block - start < count;) {
        size_t shift = block % GROUP_BLOCKS;
        uint64_t ahead = pool->groups[block / GROUP_BLOCKS].free >> shift;
        if (ahead & 1)
            block += span_length(ahead);
        else
            start = block += ahead ? (size_t)__builtin_ctzll(ahead) : GROUP_BLOCKS - shift;
    }
    return start;
}

uint32_t lull_pool_take_span(lull_block_pool *pool, size_t count) {
    lull_lock(&pool->lock);
    size_t first = find_span(pool, count), groups = lull_round_up(first + count, GROUP_BLOCKS) / GROUP_BLOCKS;
    bool found = groups <= open_groups(pool) || grow(pool, groups - open_groups(pool));
    if (found) change_span(pool, first, count, take_bits);
    lull_unlock(&pool->lock);
    return found ? (uint32_t)first : LULL_NO_BLOCK;
}

void lull_pool_put_span(lull_block_pool *pool, uint32_t first, size_t count) {
    lull_lock(&pool->lock);
    change_span(pool, first, count, put_bits);
    lull_unlock(&pool->lock);
}

// Calls act on each span of neighbouring blocks among a group's bits.
static void each_span(const lull_arena *arena, size_t index, uint64_t bits,
                      void (*act)(const lull_arena *, size_t offset, size_t bytes)) {
    while (bits) {
        size_t shift = (size_t)__builtin_ctzll(bits), length = span_length(bits >> shift);
        act(arena, index * GROUP_BYTES + shift * LULL_BLOCK_BYTES, length * LULL_BLOCK_BYTES);
        bits &= ~(low_bits(length) << shift);
    }
}

static void populate_span(const lull_arena *arena, size_t offset, size_t bytes) {
    lull_pages_populate(arena->base + offset, bytes);
    lull_pages_populate(lull_side_at(arena, offset), bytes / LULL_GRANULE_BYTES);
}

static void release_span(const lull_arena *arena, size_t offset, size_t bytes) {
    lull_pages_release(lull_side_at(arena, offset), bytes / LULL_GRANULE_BYTES); // zero already, by POOL-BLANK
    if (!lull_pages_release(arena->base + offset, bytes)) return;
    for (size_t at = offset; at < offset + bytes; at += LULL_BLOCK_BYTES) lull_block_at(arena, at)->dirty = false;
}

// The lowest of the free bits, as many as *bytes covers; takes them off *bytes.
static uint64_t lowest_covering(uint64_t free, int64_t *bytes) {
    uint64_t left = free;
    for (; left && *bytes > 0; *bytes -= LULL_BLOCK_BYTES) left &= left - 1;
    return free ^ left;
}

// The farthest first: a mutator that has caught up faults in the nearest, and both would zero that one.
bool lull_pool_prefault(lull_block_pool *pool, int64_t ready_bytes) {
    uint64_t cold = 0;
    size_t cold_index = 0;
    lull_lock(&pool->lock);
    for (size_t index = first_free_group(pool); ready_bytes > 0 && (index < open_groups(pool) || grow(pool, 1));
         index++) {
        const lull_block_group *group = &pool->groups[index];
        uint64_t wanted = lowest_covering(group->free, &ready_bytes) & ~group->resident;
        if (!wanted) continue;
        uint64_t huge_page = wanted > UINT32_MAX ? ~(uint64_t)UINT32_MAX : UINT32_MAX;
        cold = group->free & ~group->resident & huge_page;
        cold_index = index;
    }
    const lull_block_group *group = &pool->groups[cold_index];
    set_group(pool, cold_index, group->free, group->resident | cold);
    lull_unlock(&pool->lock);
    each_span(pool->arena, cold_index, cold, populate_span); // changes no contents, so they may be taken meanwhile
    return cold;
}

// One section for each group, so that a fork neither waits long nor loses the blocks that are taken out.
static void release_group(lull_block_pool *pool, size_t index, int64_t *ready_bytes) {
    const lull_block_group *group = &pool->groups[index];
    LULL_SECTION();
    lull_lock(&pool->lock);
    uint64_t spare = group->free & ~lowest_covering(group->free, ready_bytes);
    if (spare & group->aged & group->resident) {
        spare &= group->aged | ~group->resident; // a huge page brings in blocks that nobody took
        take_bits(pool, index, spare);
        pool->releasing_count += __builtin_popcountll(spare);
        lull_unlock(&pool->lock);
        LULL_RACE_WINDOW("releasing blocks");
        each_span(pool->arena, index, spare, release_span);
        lull_lock(&pool->lock);
        pool->releasing_count -= __builtin_popcountll(spare);
        set_group(pool, index, group->free | spare, group->resident & ~spare);
    }
    lull_unlock(&pool->lock);
}

void lull_pool_release(lull_block_pool *pool, int64_t ready_bytes) {
    for (size_t index = 0; index < open_groups(pool); index++) release_group(pool, index, &ready_bytes);
}

void lull_pool_age(lull_block_pool *pool) {
    lull_lock(&pool->lock);
    for (size_t index = first_free_group(pool); index < open_groups(pool); index++)
        pool->groups[index].aged = pool->groups[index].free;
    lull_unlock(&pool->lock);
}
