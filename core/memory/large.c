#include "core/memory/large.h"

#include <string.h>

#include "base/pages.h"
#include "base/sanitizer.h"

enum {
    MOST_WRITTEN_BYTES = LULL_TRACT_BYTES
}; // more are zeroed by the system as they are touched, and hold up no stop

bool lull_large_reserve(lull_allocator *allocator, lull_type_info *type, size_t size, lull_large *out) {
    lull_memory *memory = allocator->memory;
    uint32_t pages = lull_large_pages(size);
    LULL_SECTION();
    const lull_shape *shape = lull_types_shape(&memory->types, type, LULL_SIZE_CLASSES);
    if (!shape) return false;
    lull_page_request request = {.least = pages,
                                 .most = pages,
                                 .has_waited = allocator->has_waited,
                                 .shuns_strays = true,
                                 .is_sparse = allocator->takes_raw};
    lull_page_grant grant = lull_pool_take(&memory->pool, request);
    if (allocator->takes_raw) grant.dirty_pages = grant.dirty_pages != 0;
    *out = (lull_large){&memory->arena, shape, grant, lull_round_up(size, LULL_GRANULE_BYTES)};
    lull_counter_add(&memory->ledger.reserved_pages, grant.extent.count);
    lull_pool_heed_limit(&memory->pool);
    return grant.extent.count;
}

static void end_reservation(lull_memory *memory, lull_large *large) {
    lull_counter_add(&memory->ledger.reserved_pages, -(int64_t)large->grant.extent.count);
    large->grant.extent.count = 0;
}

void lull_large_give_up(lull_allocator *allocator, lull_large *large) {
    lull_pool_put(&allocator->memory->pool, &large->grant.extent, large->grant.extent.count != 0);
    end_reservation(allocator->memory, large);
}

void lull_large_zero(const lull_large *large) {
    char *start = large->arena->base + lull_page_offset(large->grant.extent.first);
    lull_asan_allow(start, large->bytes);
    memset(start, 0, lull_least(large->bytes, lull_page_offset(large->grant.dirty_pages)));
}

static void zero(char *start, size_t bytes) {
    size_t page = lull_system_page_bytes(), head = -(uintptr_t)start % page, whole = (bytes - head) / page * page;
    if (bytes <= MOST_WRITTEN_BYTES || !lull_pages_release(start + head, whole)) head = whole = 0;
    memset(start, 0, head);
    memset(start + head + whole, 0, bytes - head - whole);
}

// It stops as far short of its last page's end as before, so that one store changes its size.
bool lull_large_extend(lull_allocator *allocator, size_t object, size_t more_bytes) {
    lull_memory *memory = allocator->memory;
    const lull_arena *arena = &memory->arena;
    uint32_t first = lull_page_of(object), pages = lull_block_pages(&arena->blocks[first]);
    lull_extent added = {first + pages, lull_page_of(more_bytes)};
    LULL_SECTION();
    lull_page_grant grant = lull_pool_take_at(&memory->pool, added);
    if (!grant.extent.count) return false;
    lull_pool_heed_limit(&memory->pool);

    size_t bytes = lull_object_bytes(arena, object), slack = lull_page_offset(pages) - bytes;
    lull_asan_allow(arena->base + object + bytes, more_bytes);
    zero(arena->base + object + bytes, lull_least(more_bytes, slack + lull_page_offset(grant.dirty_pages)));
    // Relaxed, all: a stray word finds the object or nothing, and the program publishes any other.
    for (size_t back = pages; back < (size_t)pages + added.count; back++)
        atomic_store_explicit(&arena->pages[first + back], 2 * back + 1, memory_order_relaxed);
    atomic_store_explicit(&arena->blocks[first].pages, pages + added.count, memory_order_relaxed);

    if (lull_is_newborn(memory, object)) {
        lull_block_watch(memory, first);
    } else { // no sweep will find it newly marked
        lull_counter_add(&memory->grown_old_bytes, (int64_t)more_bytes);
        lull_counter_add(&lull_type_of(arena, object)->old_bytes, (int64_t)more_bytes);
    }
    lull_allocator_count(allocator, (int64_t)more_bytes);
    size_t period = (size_t)lull_counter(&memory->sample_period_bytes);
    if (period) lull_sampler_pass(&allocator->sampler, &allocator->sampler.large, period, more_bytes);
    return true;
}

void *lull_large_publish(lull_allocator *allocator, lull_large *large) {
    LULL_ASSERT_RULE("FORK-WHOLE", lull_in_section());
    lull_memory *memory = allocator->memory;
    lull_extent extent = large->grant.extent;
    size_t object = lull_page_offset(extent.first);
    lull_block_describe(&memory->arena, extent, large->shape, lull_page_offset(extent.count) - large->bytes);
    lull_block_watch(memory, extent.first);
    LULL_CHECK_RULE("POOL-BLANK", !lull_object_side(&memory->arena, object));
    lull_side_set(lull_side_at(&memory->arena, object), memory->colours.newborn | large->shape->traits);
    lull_block_move(&memory->arena.blocks[extent.first], LULL_BLOCK_FULL);
    lull_allocator_count(allocator, (int64_t)lull_counted_bytes(large->bytes));
    size_t period = (size_t)lull_counter(&memory->sample_period_bytes);
    if (period)
        lull_sampler_pass(&allocator->sampler, &allocator->sampler.large, period, lull_counted_bytes(large->bytes));
    end_reservation(memory, large);
    return memory->arena.base + object;
}
