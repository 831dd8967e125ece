#include "core/marking/chunks.h"

#include <string.h>

#include "base/pages.h"

enum { SLAB_BYTES = 256 << 10, SLAB_CHUNKS = SLAB_BYTES / LULL_CHUNK_BYTES - 1 };

// Aligned to its size, so that a chunk leads to it. Only the first slab may have uncut chunks.
typedef struct lull_chunk_slab {
    struct lull_chunk_slab *next;
    unsigned cut, in_use;
    _Alignas(LULL_CHUNK_BYTES) lull_chunk chunks[SLAB_CHUNKS];
} slab;

_Static_assert(sizeof(slab) == SLAB_BYTES, "a slab is its head and its chunks");

static slab *slab_of(lull_chunk *chunk) { return (slab *)((uintptr_t)chunk / SLAB_BYTES * SLAB_BYTES); }

void lull_chunks_init(lull_chunks *chunks) { *chunks = (lull_chunks){.lock = LULL_MUTEX, .most_slabs = SIZE_MAX}; }

static void unmap_slabs(slab *list) {
    while (list) {
        slab *next = list->next;
        lull_pages_unmap(list, SLAB_BYTES);
        list = next;
    }
}

void lull_chunks_destroy(lull_chunks *chunks) { unmap_slabs(chunks->slabs); }

static lull_chunk *cut_chunk(lull_chunks *chunks) {
    if (!chunks->slabs || chunks->slabs->cut == SLAB_CHUNKS) {
        if (atomic_load_explicit(&chunks->slab_count, memory_order_relaxed) >=
            atomic_load_explicit(&chunks->most_slabs, memory_order_relaxed))
            return NULL;
        slab *fresh = lull_pages_map(SLAB_BYTES, SLAB_BYTES);
        if (!fresh) return NULL;
        fresh->next = chunks->slabs;
        chunks->slabs = fresh;
        atomic_fetch_add_explicit(&chunks->slab_count, 1, memory_order_relaxed);
    }
    return &chunks->slabs->chunks[chunks->slabs->cut++];
}

lull_chunk *lull_chunk_new(lull_chunks *chunks, lull_chunk_content content, const uintptr_t *entries, size_t count) {
    pthread_mutex_lock(&chunks->lock);
    lull_chunk *chunk = chunks->free;
    if (chunk)
        chunks->free = chunk->next;
    else
        chunk = cut_chunk(chunks);
    if (chunk) slab_of(chunk)->in_use++;
    pthread_mutex_unlock(&chunks->lock);
    if (!chunk) return NULL;
    chunk->content = content;
    chunk->count = (uint32_t)count;
    memcpy(chunk->entries, entries, count * sizeof *entries);
    return chunk;
}

void lull_chunk_free(lull_chunks *chunks, lull_chunk *chunk) {
    pthread_mutex_lock(&chunks->lock);
    chunk->next = chunks->free;
    chunks->free = chunk;
    slab_of(chunk)->in_use--;
    pthread_mutex_unlock(&chunks->lock);
}

void lull_chunks_trim(lull_chunks *chunks) {
    slab *unused = NULL;
    pthread_mutex_lock(&chunks->lock);
    for (lull_chunk **link = &chunks->free; *link;) {
        if (slab_of(*link)->in_use)
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    for (slab **link = &chunks->slabs; *link;) {
        slab *each = *link;
        if (each->in_use) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->next = unused;
        unused = each;
        atomic_fetch_sub_explicit(&chunks->slab_count, 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&chunks->lock);
    unmap_slabs(unused);
}
