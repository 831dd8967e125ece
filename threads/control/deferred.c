#include "threads/control/deferred.h"

#include <stdlib.h>

#include "base/race_window.h"

typedef struct {
    struct cds_list_head link;
    void *memory;
    void (*release)(void *);
} deferred_free;

void lull_deferred_init(lull_deferred *deferred, lull_grey *grey) {
    deferred->grey = grey;
    deferred->lock = LULL_MUTEX;
    CDS_INIT_LIST_HEAD(&deferred->waiting);
}

static bool markers_may_run(const lull_deferred *deferred) {
    return lull_grey_stage(deferred->grey) != LULL_STAGE_IDLE;
}

// False if it can be released now. The stage is tested under the lock, or the collector could miss it.
static bool defer(lull_deferred *deferred, void *memory, void (*release)(void *)) {
    deferred_free *entry = malloc(sizeof *entry);
    if (!entry) {
        // A marker that starts after this sees the memory that replaced it.
        lull_grey_await_quiet(deferred->grey);
        return false;
    }
    *entry = (deferred_free){.memory = memory, .release = release};
    LULL_RACE_WINDOW("deferring a free");
    lull_lock(&deferred->lock);
    bool waits = markers_may_run(deferred);
    if (waits) cds_list_add_tail(&entry->link, &deferred->waiting);
    lull_unlock(&deferred->lock);
    if (!waits) free(entry);
    return waits;
}

void lull_deferred_free(lull_deferred *deferred, void *memory, void (*release)(void *)) {
    if (!markers_may_run(deferred) || !defer(deferred, memory, release)) release(memory);
}

void lull_deferred_release_all(lull_deferred *deferred) {
    CDS_LIST_HEAD(due);
    lull_lock(&deferred->lock);
    lull_list_move_all(&deferred->waiting, &due);
    lull_unlock(&deferred->lock);
    deferred_free *entry, *next;
    cds_list_for_each_entry_safe (entry, next, &due, link) {
        entry->release(entry->memory);
        free(entry);
    }
}
