#include "threads/control/deferred.h"

#include <stdlib.h>

#include "base/counter.h"
#include "base/process.h"
#include "base/race_window.h"

// How long one release may keep lull_collect waiting. It may need a lock of that thread's.
#define PATIENCE_NS (250 * LULL_MS)

struct lull_release {
    struct cds_list_head link;
    void *memory;
    void (*release)(void *);
};

static int64_t release_due(void *data) {
    lull_deferred *deferred = data;
    CDS_LIST_HEAD(taken);
    lull_lock(&deferred->lock);
    lull_list_move_all(&deferred->due, &taken);
    lull_unlock(&deferred->lock);
    lull_release *each, *next;
    cds_list_for_each_entry_safe (each, next, &taken, link) {
        each->release(each->memory);
        free(each);
        // Release: pairs with lull_deferred_await, for what the function did.
        atomic_fetch_add_explicit(&deferred->released_count, 1, memory_order_release);
    }
    lull_lock(&deferred->lock);
    lull_condition_announce(&deferred->progress);
    lull_unlock(&deferred->lock);
    return LULL_NEVER;
}

void lull_deferred_init(lull_deferred *deferred, lull_grey *grey) {
    *deferred = (lull_deferred){.grey = grey, .lock = LULL_MUTEX, .stalled_at_count = -1};
    CDS_INIT_LIST_HEAD(&deferred->waiting);
    CDS_INIT_LIST_HEAD(&deferred->due);
    lull_service_init(&deferred->service, LULL_THREAD_PREFIX "releaser", release_due, deferred);
    deferred->service.may_fork = true;
}

void lull_deferred_destroy(lull_deferred *deferred) {
    lull_service_stop(&deferred->service);
    release_due(deferred);
}

// Those that the lost thread had taken are not released in the child.
void lull_deferred_after_fork(lull_deferred *deferred) {
    deferred->due_count = lull_counter(&deferred->released_count);
    for (const struct cds_list_head *each = deferred->due.next; each != &deferred->due; each = each->next)
        deferred->due_count++;
}

// With no thread they stay due, and the next cycle tries again.
static void wake_if_due(lull_deferred *deferred) {
    if (!cds_list_empty(&deferred->due) && lull_service_start(&deferred->service) == LULL_OK)
        lull_service_wake(&deferred->service);
}

void lull_deferred_resume(lull_deferred *deferred) {
    lull_lock(&deferred->lock);
    wake_if_due(deferred);
    lull_unlock(&deferred->lock);
}

lull_release *lull_release_new(void *memory, void (*release)(void *)) {
    lull_release *fresh = malloc(sizeof *fresh);
    if (fresh) *fresh = (lull_release){.memory = memory, .release = release};
    return fresh;
}

void lull_deferred_hand_over(lull_deferred *deferred, lull_release *release) {
    lull_lock(&deferred->lock);
    cds_list_add_tail(&release->link, &deferred->due);
    deferred->due_count++;
    wake_if_due(deferred);
    lull_unlock(&deferred->lock);
}

static bool markers_may_run(const lull_deferred *deferred) {
    return lull_grey_stage(deferred->grey) != LULL_STAGE_IDLE;
}

// False if it can be released now. The stage is tested under the lock, or the collector could miss it.
static bool defer(lull_deferred *deferred, void *memory, void (*release)(void *)) {
    lull_release *entry = lull_release_new(memory, release);
    if (!entry) {
        // A marker that starts after this sees the memory that replaced it.
        lull_grey_await_quiet(deferred->grey);
        return false;
    }
    LULL_RACE_WINDOW("deferring a free");
    lull_lock(&deferred->lock);
    bool waits = markers_may_run(deferred);
    if (waits) cds_list_add_tail(&entry->link, &deferred->waiting);
    deferred->waiting_count += waits;
    lull_unlock(&deferred->lock);
    if (!waits) free(entry);
    return waits;
}

void lull_deferred_free(lull_deferred *deferred, void *memory, void (*release)(void *)) {
    if (!markers_may_run(deferred) || !defer(deferred, memory, release)) release(memory);
}

void lull_deferred_end_marking(lull_deferred *deferred) {
    lull_lock(&deferred->lock);
    lull_list_move_all(&deferred->waiting, &deferred->due);
    deferred->due_count += deferred->waiting_count;
    deferred->waiting_count = 0;
    wake_if_due(deferred);
    lull_unlock(&deferred->lock);
}

int64_t lull_deferred_backlog(lull_deferred *deferred) {
    lull_lock(&deferred->lock);
    int64_t backlog = deferred->due_count - lull_counter(&deferred->released_count);
    lull_unlock(&deferred->lock);
    return backlog;
}

void lull_deferred_await(lull_deferred *deferred) {
    lull_lock(&deferred->lock);
    int64_t wanted = deferred->due_count, seen = -1, deadline_ns = 0;
    for (int64_t count; (count = atomic_load_explicit(&deferred->released_count, memory_order_acquire)) < wanted;) {
        if (count != seen) deadline_ns = lull_now_ns() + PATIENCE_NS;
        seen = count;
        if (lull_now_ns() >= deadline_ns) deferred->stalled_at_count = count;
        if (deferred->stalled_at_count == count) break;
        lull_condition_wait(&deferred->progress, &deferred->lock, deadline_ns);
    }
    lull_unlock(&deferred->lock);
}
