// The audit of the allocator's books names each way in which they can be wrong. It is the same on every collector.
#include "api/heap.h"
#include "tests/support/mistakes.h"
#include "tests/support/nodes.h"

// One block is in use: it holds a few nodes, and is listed in its bin.
typedef struct {
    lull_memory *memory;
    size_t object;
    uint32_t index;
    lull_block *block;
    lull_shape *shape;
} books;

static void corrupt_and_collect(void (*corrupt)(books at)) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){.settings = "verify=on"});
    lull_thread *self;
    cr_assert_eq(lull_attach(heap, NULL, &self), LULL_OK);
    ROOTS(self, node *, list, 1);
    list[0] = list_new(self, node_type(heap), 10);
    lull_collect(self); // which shows that the audit passes sound books

    lull_memory *memory = &heap->memory;
    size_t object = lull_offset_of(memory, list[0]);
    books at = {memory, object, lull_page_of(object), &memory->arena.blocks[lull_page_of(object)],
                lull_shape_of(&memory->arena, object)};
    cr_assert_eq(lull_block_get_state(at.block), LULL_BLOCK_LISTED);
    corrupt(at);
    lull_collect(self);
    mistake_end();
}

#define BOOKS_TEST(name)                                                       \
    static void name(books at);                                                \
    Test(books, name, .exit_code = AS_EXPECTED) { corrupt_and_collect(name); } \
    static void name(books at)

BOOKS_TEST(a_bin_that_lost_a_block) {
    expect_abort("they have 0 listed blocks, and the blocks have 1");
    at.shape->bins[at.block->bin] = LULL_NO_BLOCK;
}

BOOKS_TEST(a_block_in_the_bin_of_fuller_ones) {
    expect_abort("a bin is broken: page %u does not belong", at.index);
    at.shape->bins[0] = at.index;
}

BOOKS_TEST(a_bin_with_a_wrong_back_link) {
    expect_abort("a bin is broken: page %u does not belong", at.index);
    at.block->previous = at.index + 1;
}

BOOKS_TEST(a_bin_that_holds_a_full_block) {
    expect_abort("a bin is broken: page %u does not belong", at.index);
    lull_block_move(at.block, LULL_BLOCK_FULL);
}

BOOKS_TEST(a_block_that_no_thread_gave_back) {
    expect_abort("RUN-NEWBORN is broken: page %u is owned", at.index);
    lull_bins_take(&at.memory->bins, at.shape, 1);
}

BOOKS_TEST(a_pool_that_holds_a_block_in_use) {
    expect_abort("POOL-BLANK is broken: page %u is both free and in use", at.index);
    lull_pool_put(&at.memory->pool, &(lull_extent){at.index, 1}, 1);
}

BOOKS_TEST(a_pool_that_lost_blocks) {
    expect_abort("they have 0 pages in transit, and the blocks have 3");
    lull_pool_take(&at.memory->pool, (lull_page_request){.least = 3, .most = 3});
}

static void miscount(lull_page_pool *pool, _Atomic int64_t *count) {
    lull_lock(&pool->lock);
    ++*count;
    lull_unlock(&pool->lock);
}

BOOKS_TEST(a_pool_that_miscounts_what_is_committed) {
    expect_abort("resident bytes, and the blocks have");
    miscount(&at.memory->pool, &at.memory->ledger.resident_bytes);
}

BOOKS_TEST(a_pool_that_miscounts_what_is_ready) {
    expect_abort("ready bytes, and the blocks have");
    miscount(&at.memory->pool, &at.memory->pool.ready_pages);
}

BOOKS_TEST(a_free_block_with_a_side_byte) {
    expect_abort("POOL-BLANK is broken: page %u is unused, but is not blank", at.index + 1);
    lull_side_set(lull_side_at(&at.memory->arena, at.object + LULL_PAGE_BYTES), at.memory->colours.old);
}

BOOKS_TEST(a_side_byte_inside_an_object) {
    expect_abort("SIDE-START is broken: page %u has a side byte where no cell starts", at.index);
    lull_side_set(lull_side_at(&at.memory->arena, at.object + LULL_GRANULE_BYTES), at.memory->colours.old);
}

BOOKS_TEST(a_ledger_that_freed_a_living_object) {
    expect_abort("they have 288 bytes of objects, and the blocks have 320");
    lull_counter_add(&at.memory->ledger.freed_bytes, NODE_BYTES);
}

BOOKS_TEST(a_ledger_that_refunded_what_is_still_charged) {
    expect_abort("used bytes, and the blocks have");
    miscount(&at.memory->pool, &at.memory->ledger.used_bytes);
}
