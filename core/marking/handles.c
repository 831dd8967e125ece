#include "core/marking/handles.h"

#include <stdlib.h>

enum {
    SEGMENT_HANDLES = 510, // a page, with the link and malloc's word
    BATCH_HANDLES = 64,    // moved at once between a thread and the table, which makes the lock's cost vanish
};

typedef struct lull_handle_segment {
    struct lull_handle_segment *next;
    lull_handle handles[SEGMENT_HANDLES];
} segment;

void lull_handles_init(lull_handles *handles) { *handles = (lull_handles){.lock = LULL_MUTEX}; }

void lull_handles_destroy(lull_handles *handles) {
    for (segment *each = handles->segments, *next; each; each = next) {
        next = each->next;
        free(each);
    }
}

static void push(lull_handle **list, lull_handle *handle) {
    __atomic_store_n(&handle->word, (uintptr_t)*list, __ATOMIC_RELAXED); // a marker may be reading it
    *list = handle;
}

static lull_handle *pop(lull_handle **list) {
    lull_handle *handle = *list;
    *list = (lull_handle *)lull_slot_read(&handle->word);
    return handle;
}

static void add_segment(lull_handles *handles, lull_ledger *ledger) {
    if (!lull_ledger_charge_record(ledger, sizeof(segment))) return;
    segment *fresh = malloc(sizeof *fresh);
    if (!fresh) {
        lull_ledger_refund_record(ledger, sizeof(segment));
        return;
    }
    for (size_t i = SEGMENT_HANDLES; i--;) push(&handles->free, &fresh->handles[i]);
    fresh->next = handles->segments;
    handles->segments = fresh;
}

lull_handle *lull_handles_take(lull_handle_cache *cache, lull_barrier *barrier, uintptr_t word) {
    if (!cache->count) {
        lull_handles *handles = cache->table;
        lull_lock(&handles->lock);
        if (!handles->free) add_segment(handles, &barrier->memory->ledger);
        for (; handles->free && cache->count < BATCH_HANDLES; cache->count++) push(&cache->free, pop(&handles->free));
        lull_unlock(&handles->lock);
        if (!cache->count) return NULL;
    }
    cache->count--;
    lull_handle *handle = pop(&cache->free);
    lull_barrier_store_lasting(barrier, &handle->word, word);
    return handle;
}

static void shrink_cache(lull_handle_cache *cache, unsigned keep) {
    if (cache->count <= keep) return;
    lull_lock(&cache->table->lock);
    for (; cache->count > keep; cache->count--) push(&cache->table->free, pop(&cache->free));
    lull_unlock(&cache->table->lock);
}

void lull_handles_put(lull_handle_cache *cache, lull_barrier *barrier, lull_handle *handle) {
    lull_barrier_overwrote(barrier, lull_slot_read(&handle->word));
    push(&cache->free, handle);
    if (++cache->count == 2 * BATCH_HANDLES) shrink_cache(cache, BATCH_HANDLES);
}

void lull_handle_cache_empty(lull_handle_cache *cache) { shrink_cache(cache, 0); }

void lull_handles_visit(lull_handles *handles, lull_tracer *tracer) {
    lull_lock(&handles->lock);
    segment *each = handles->segments;
    lull_unlock(&handles->lock);
    for (; each; each = each->next) tracer->visit(tracer, &each->handles[0].word, SEGMENT_HANDLES);
}
