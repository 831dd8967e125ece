#include "core/marking/chunks.h"

#include <string.h>

#include "base/check.h"
#include "base/pages.h"

// Large enough that mapping one is rare, and small enough that one chunk in use pins little.
enum { SLAB_BYTES = 256 << 10, SLAB_CHUNKS = SLAB_BYTES / LULL_CHUNK_BYTES - 1 };

enum { LEAST_ALLOWED_BYTES = 2 << 20, SHARE_OF_LIMIT = 32 };

// Aligned to its size, so that a chunk leads to it. Only the first slab may have uncut chunks.
typedef struct lull_chunk_slab {
    struct lull_chunk_slab *next;
    unsigned cut, found_free; // the second: by the running trim
    _Alignas(LULL_CHUNK_BYTES) lull_chunk chunks[SLAB_CHUNKS];
} slab;

_Static_assert(sizeof(slab) == SLAB_BYTES, "a slab is its head and its chunks");

static slab *slab_of(lull_chunk *chunk) { return (slab *)((uintptr_t)chunk / SLAB_BYTES * SLAB_BYTES); }

void lull_chunks_init(lull_chunks *chunks, lull_ledger *ledger) {
    *chunks = (lull_chunks){.ledger = ledger, .lock = LULL_MUTEX};
}

static void unmap_slabs(slab *list) {
    while (list) {
        slab *next = list->next;
        lull_pages_unmap(list, SLAB_BYTES);
        list = next;
    }
}

void lull_chunks_destroy(lull_chunks *chunks) { unmap_slabs(chunks->slabs); }

static lull_chunk *cut_chunk(lull_chunks *chunks) {
    int64_t most_bytes = LEAST_ALLOWED_BYTES + lull_counter(&chunks->ledger->limit_bytes) / SHARE_OF_LIMIT;
    if ((int64_t)chunks->cut_count * LULL_CHUNK_BYTES >= most_bytes) return NULL;
    if (!chunks->slabs || chunks->slabs->cut == SLAB_CHUNKS) {
        slab *fresh = lull_pages_map(SLAB_BYTES, SLAB_BYTES);
        if (!fresh) return NULL;
        fresh->next = chunks->slabs;
        chunks->slabs = fresh;
    }
    chunks->cut_count++;
    lull_counter_add(&chunks->ledger->log_bytes, LULL_CHUNK_BYTES);
    return &chunks->slabs->chunks[chunks->slabs->cut++];
}

lull_chunk *lull_chunk_new(lull_chunks *chunks, lull_chunk_content content, const uintptr_t *entries, size_t count) {
    if (lull_flag(&chunks->refuses)) return NULL;
    lull_lock(&chunks->lock);
    lull_chunk *chunk = lull_chunk_of(__cds_lfs_pop(lull_chunk_stack(&chunks->free)));
    if (!chunk) chunk = cut_chunk(chunks);
    lull_unlock(&chunks->lock);
    if (!chunk) return NULL;
    uint32_t left_over = atomic_load_explicit(&chunk->count, memory_order_acquire);
    LULL_CHECK(!left_over);
    chunk->content = content;
    lull_chunk_append(chunk, entries, count);
    return chunk;
}

void lull_chunk_append(lull_chunk *chunk, const uintptr_t *entries, size_t count) {
    size_t filled = lull_chunk_count(chunk);
    memcpy(chunk->entries + filled, entries, count * sizeof *entries);
    atomic_store_explicit(&chunk->count, (uint32_t)(filled + count), memory_order_relaxed);
}

void lull_chunk_cut(lull_chunk *chunk, uintptr_t *entries, size_t count) {
    size_t left = lull_chunk_count(chunk) - count;
    memcpy(entries, chunk->entries + left, count * sizeof *entries);
    atomic_store_explicit(&chunk->count, (uint32_t)left, memory_order_relaxed);
}

void lull_chunks_provide(lull_chunks *chunks, size_t count) {
    for (bool wants = true; wants;) {
        lull_lock(&chunks->lock);
        lull_chunk *chunk = chunks->cut_count < count ? cut_chunk(chunks) : NULL;
        if (chunk) lull_chunk_free(chunks, chunk);
        lull_unlock(&chunks->lock);
        wants = chunk;
    }
}

void lull_chunk_free(lull_chunks *chunks, lull_chunk *chunk) {
    atomic_store_explicit(&chunk->count, 0, memory_order_release);
    cds_lfs_push(lull_chunk_stack(&chunks->free), &chunk->stacked);
}

static bool is_wholly_free(const slab *each) { return each->found_free == each->cut; }

// Leaves on the free stack only the chunks of slabs that are in use.
static void withdraw_unused(lull_chunks *chunks) {
    struct cds_lfs_head *all = __cds_lfs_pop_all(lull_chunk_stack(&chunks->free));
    struct cds_lfs_node *first = all ? &all->node : NULL;
    for (struct cds_lfs_node *node = first; node; node = node->next)
        slab_of(lull_chunk_of(node))->found_free +=
            !atomic_load_explicit(&lull_chunk_of(node)->count, memory_order_acquire);
    for (struct cds_lfs_node *node = first, *next; node; node = next) {
        next = node->next;
        if (!is_wholly_free(slab_of(lull_chunk_of(node)))) cds_lfs_push(lull_chunk_stack(&chunks->free), node);
    }
}

void lull_chunks_trim(lull_chunks *chunks) {
    slab *unused = NULL;
    lull_lock(&chunks->lock);
    withdraw_unused(chunks);
    for (slab **link = &chunks->slabs; *link;) {
        slab *each = *link;
        if (!is_wholly_free(each)) {
            each->found_free = 0;
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->next = unused;
        unused = each;
        chunks->cut_count -= each->cut;
        lull_counter_add(&chunks->ledger->log_bytes, -(int64_t)each->cut * LULL_CHUNK_BYTES);
    }
    lull_unlock(&chunks->lock);
    unmap_slabs(unused);
}
