#include <stdlib.h>

#include "api/heap.h"
#include "base/error.h"
#include "base/race_window.h"

typedef struct {
    struct cds_list_head link;
    void *memory;
    void (*release)(void *);
} deferred_free;

void lull_deferred_init(lull_deferred *deferred) {
    deferred->lock = LULL_MUTEX;
    CDS_INIT_LIST_HEAD(&deferred->waiting);
}

static bool is_tracing(lull_heap *heap) { return lull_grey_stage(&heap->core.grey) != LULL_STAGE_IDLE; }

// False if it can be released now. The stage is tested under the lock, or the collector could miss it.
static bool defer(lull_heap *heap, void *memory, void (*release)(void *)) {
    deferred_free *entry = malloc(sizeof *entry);
    if (!entry) {
        // A marker that starts after this sees the memory that replaced it.
        lull_grey_await_quiet(&heap->core.grey);
        return false;
    }
    *entry = (deferred_free){.memory = memory, .release = release};
    LULL_RACE_WINDOW("deferring a free");
    pthread_mutex_lock(&heap->deferred.lock);
    bool tracing = is_tracing(heap);
    if (tracing) cds_list_add_tail(&entry->link, &heap->deferred.waiting);
    pthread_mutex_unlock(&heap->deferred.lock);
    if (!tracing) free(entry);
    return tracing;
}

void lull_defer_free(lull_thread *self, void *memory, void (*release)(void *)) {
    lull_check_caller(self, __func__);
    if (!release) lull_fatal("lull_defer_free: release is NULL; pass a function such as free");
    if (!is_tracing(self->heap) || !defer(self->heap, memory, release)) release(memory);
}

void lull_deferred_release_all(lull_deferred *deferred) {
    CDS_LIST_HEAD(due);
    pthread_mutex_lock(&deferred->lock);
    lull_list_move_all(&deferred->waiting, &due);
    pthread_mutex_unlock(&deferred->lock);
    deferred_free *entry, *next;
    cds_list_for_each_entry_safe (entry, next, &due, link) {
        entry->release(entry->memory);
        free(entry);
    }
}
