#include "core/marking/handles.h"

#include "base/pages.h"

enum {
    SEGMENT_BYTES = 64 << 10, // a page of any system's; only the part that has been cut is touched
    CUT_HANDLES = LULL_PAGE_BYTES / sizeof(lull_handle),
    BATCH_HANDLES = 64, // moved at once between a thread and the table, which makes the lock's cost vanish
};

// Aligned to its size, so that a handle leads to it. Guard: the table's lock.
typedef struct {
    struct cds_list_head link, room_link; // in all the segments; in a list by its room, or in none if it is full
    lull_handle *free;
    _Atomic size_t used,
        cut; // the collector also reads these with no lock: relaxed, since the flip orders what it needs
    lull_handle handles[];
} segment;

enum { SEGMENT_HANDLES = (SEGMENT_BYTES - sizeof(segment)) / sizeof(lull_handle) };

static size_t get(const _Atomic size_t *count) { return atomic_load_explicit(count, memory_order_relaxed); }

static void set(_Atomic size_t *count, size_t value) { atomic_store_explicit(count, value, memory_order_relaxed); }

void lull_handles_init(lull_handles *handles, lull_ledger *ledger) {
    *handles = (lull_handles){.ledger = ledger, .lock = LULL_MUTEX};
    CDS_INIT_LIST_HEAD(&handles->segments);
    CDS_INIT_LIST_HEAD(&handles->roomy);
    CDS_INIT_LIST_HEAD(&handles->emptied);
    CDS_INIT_LIST_HEAD(&handles->stale);
}

void lull_handles_destroy(lull_handles *handles) {
    segment *each, *next;
    cds_list_for_each_entry_safe (each, next, &handles->segments, link) lull_pages_unmap(each, SEGMENT_BYTES);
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

static segment *segment_with_room(lull_handles *handles) {
    struct cds_list_head *lists[] = {&handles->roomy, &handles->emptied, &handles->stale};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        if (!cds_list_empty(lists[i])) return cds_list_first_entry(lists[i], segment, room_link);
    segment *fresh = lull_pages_map(SEGMENT_BYTES, SEGMENT_BYTES);
    if (!fresh) return NULL;
    cds_list_add(&fresh->link, &handles->segments);
    cds_list_add(&fresh->room_link, &handles->emptied);
    return fresh;
}

static void cut_more(lull_handles *handles, segment *from) {
    size_t cut = get(&from->cut), more = lull_least((size_t)CUT_HANDLES, SEGMENT_HANDLES - cut);
    if (!lull_ledger_charge_record(handles->ledger, (int64_t)(more * sizeof(lull_handle)))) return;
    for (size_t i = cut + more; i-- > cut;) push(&from->free, &from->handles[i]);
    set(&from->cut, cut + more);
}

static void fill_cache(lull_handle_cache *cache) {
    lull_handles *handles = cache->table;
    lull_lock(&handles->lock);
    segment *from = segment_with_room(handles);
    if (from && !from->free) cut_more(handles, from);
    if (from && from->free) {
        for (; from->free && cache->count < BATCH_HANDLES; cache->count++) push(&cache->free, pop(&from->free));
        set(&from->used, get(&from->used) + cache->count);
        cds_list_del_init(&from->room_link);
        if (get(&from->used) < SEGMENT_HANDLES) cds_list_add(&from->room_link, &handles->roomy);
    }
    lull_unlock(&handles->lock);
}

lull_handle *lull_handles_take(lull_handle_cache *cache, lull_barrier *barrier, uintptr_t word) {
    if (!cache->count) fill_cache(cache);
    if (!cache->count) return NULL;
    cache->count--;
    lull_handle *handle = pop(&cache->free);
    lull_barrier_store_lasting(barrier, &handle->word, word);
    return handle;
}

static void give_back(lull_handles *handles, lull_handle *handle) {
    segment *to = (segment *)((uintptr_t)handle / SEGMENT_BYTES * SEGMENT_BYTES);
    push(&to->free, handle);
    size_t used = get(&to->used) - 1;
    set(&to->used, used);
    if (!used || used == SEGMENT_HANDLES - 1) cds_list_move(&to->room_link, used ? &handles->roomy : &handles->emptied);
}

static void shrink_cache(lull_handle_cache *cache, unsigned keep) {
    if (cache->count <= keep) return;
    lull_lock(&cache->table->lock);
    for (; cache->count > keep; cache->count--) give_back(cache->table, pop(&cache->free));
    lull_unlock(&cache->table->lock);
}

void lull_handles_put(lull_handle_cache *cache, lull_barrier *barrier, lull_handle *handle) {
    lull_barrier_overwrote(barrier, lull_slot_read(&handle->word));
    push(&cache->free, handle);
    if (++cache->count == 2 * BATCH_HANDLES) shrink_cache(cache, BATCH_HANDLES);
}

void lull_handle_cache_empty(lull_handle_cache *cache) { shrink_cache(cache, 0); }

// New segments go at the head, so the links that it follows hold still.
void lull_handles_visit(lull_handles *handles, lull_tracer *tracer) {
    lull_lock(&handles->lock);
    struct cds_list_head *link = handles->segments.next;
    lull_unlock(&handles->lock);
    for (; link != &handles->segments; link = link->next) {
        segment *each = cds_list_entry(link, segment, link);
        if (get(&each->used)) tracer->visit(tracer, &each->handles[0].word, get(&each->cut));
    }
}

void lull_handles_trim(lull_handles *handles) {
    lull_lock(&handles->lock);
    while (!cds_list_empty(&handles->stale)) {
        segment *each = cds_list_first_entry(&handles->stale, segment, room_link);
        cds_list_del(&each->link);
        cds_list_del(&each->room_link);
        lull_ledger_add_record(handles->ledger, -(int64_t)(get(&each->cut) * sizeof(lull_handle)));
        lull_unlock(&handles->lock);
        lull_pages_unmap(each, SEGMENT_BYTES);
        lull_lock(&handles->lock);
    }
    lull_list_move_all(&handles->emptied, &handles->stale);
    lull_unlock(&handles->lock);
}
