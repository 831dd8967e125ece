// Registering finalizers, queueing them, and the background thread.
#include <string.h>

#include "api/heap.h"
#include "base/error.h"
#include "base/race_window.h"
#include "base/service.h"

// How long one finalizer may keep an allocation at the hard limit waiting. It may need a lock of that thread's.
#define PATIENCE_NS LULL_SECOND

enum { KNOWN_FLAGS = LULL_FINALIZE_ANY_THREAD | LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_TRACE_DATA };

lull_result lull_finalizer_add(lull_thread *self, void *object, lull_finalizer fn, void *data, unsigned flags) {
    lull_check_caller(self, __func__);
    if (!fn) return lull_fail(LULL_INVALID, "finalizer function is NULL");
    if (flags & ~(unsigned)KNOWN_FLAGS)
        return lull_fail(LULL_INVALID,
                         "finalizer flags 0x%x: accepted are LULL_FINALIZE_ANY_THREAD, LULL_FINALIZE_WITH_OBJECT and "
                         "LULL_FINALIZE_TRACE_DATA",
                         flags);
    size_t offset = lull_arena_resolve(&self->heap->core.arena, (uintptr_t)object);
    if (offset == LULL_NO_OBJECT)
        return lull_fail(LULL_INVALID, "finalizer object %p is not an object of this heap", object);
    lull_result result =
        lull_finalizer_table_add(&self->heap->finalizer_table, &self->kept_handles, &self->barrier,
                                 &(lull_finalizer_record){.object = offset, .fn = fn, .data = data, .flags = flags});
    lull_thread_note_overdraft(self);
    return result;
}

size_t lull_finalizer_cancel(lull_thread *self, void *object) {
    lull_check_caller(self, __func__);
    size_t offset = lull_arena_resolve(&self->heap->core.arena, (uintptr_t)object);
    if (offset == LULL_NO_OBJECT) return 0;
    return lull_finalizer_table_cancel(&self->heap->finalizer_table, &self->kept_handles, &self->barrier, offset);
}

size_t lull_finalizers_run_list(lull_thread *self, struct cds_list_head *records) {
    lull_finalizers *finalizers = &self->heap->finalizers;
    int64_t start_ns = lull_now_ns();
    size_t count = 0;
    self->finalizing = true;
    lull_finalizer_record *record, *next;
    cds_list_for_each_entry_safe (record, next, records, link) {
        lull_counter_add(&finalizers->queued_count, -1);
        record->fn(self, record->kept_object ? lull_load(&record->kept_object->word) : NULL, record->data);
        LULL_RACE_WINDOW("finalizer run");
        lull_finalizer_record_free(record, &self->kept_handles, &self->barrier);
        lull_counter_add(&finalizers->run_count, 1);
        count++;
        lull_safepoint(self);
    }
    CDS_INIT_LIST_HEAD(records);
    self->finalizing = false;
    lull_counter_add(&finalizers->run_ns, lull_now_ns() - start_ns);
    return count;
}

static void mark_finalized(lull_finalizers *finalizers, uint64_t epoch) {
    if (epoch > finalizers->finalized_epoch) finalizers->finalized_ns = lull_now_ns();
    finalizers->finalized_epoch = epoch;
    pthread_cond_broadcast(&finalizers->progress);
}

// Attached only while it works, so that nothing left on its stack is a root. False if it cannot attach.
static bool run_background_queue(lull_heap *heap) {
    lull_finalizers *finalizers = &heap->finalizers;
    CDS_LIST_HEAD(taken);
    lull_list_move_all(&finalizers->background, &taken);
    uint64_t epoch = finalizers->handed_epoch;
    finalizers->thread_busy = true;
    pthread_mutex_unlock(&finalizers->lock);

    lull_thread *self;
    bool attached = lull_thread_attach(heap, &(lull_thread_options){.name = "lull-finalizer"}, true, &self) == LULL_OK;
    if (attached) {
        lull_finalizers_run_list(self, &taken);
        lull_detach(self);
    }

    pthread_mutex_lock(&finalizers->lock);
    finalizers->thread_busy = false;
    lull_list_move_all(&taken, &finalizers->background);
    bool caught_up = !attached || cds_list_empty(&finalizers->background);
    mark_finalized(finalizers, caught_up ? finalizers->handed_epoch : epoch);
    return attached;
}

// After a failure it tries again at the next cycle.
static void *background_main(void *data) {
    lull_heap *heap = data;
    lull_finalizers *finalizers = &heap->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    for (;;) {
        if (!cds_list_empty(&finalizers->background) && run_background_queue(heap)) continue;
        if (finalizers->closing) break;
        pthread_cond_wait(&finalizers->background_work, &finalizers->lock);
    }
    pthread_mutex_unlock(&finalizers->lock);
    return NULL;
}

void lull_finalizers_wake_background(lull_heap *heap) {
    lull_finalizers *finalizers = &heap->finalizers;
    bool has_work = !cds_list_empty(&finalizers->background);
    if (has_work && !finalizers->thread_started && !finalizers->closing)
        finalizers->thread_started =
            lull_service_start(&finalizers->thread, "lull-finalizer", background_main, heap) == LULL_OK;
    // With no thread they stay queued, and nobody is kept waiting for them.
    if (has_work && finalizers->thread_started)
        pthread_cond_signal(&finalizers->background_work);
    else if (!finalizers->thread_busy)
        mark_finalized(finalizers, finalizers->handed_epoch);
}

void lull_finalizers_hand_over(lull_heap *heap, uint64_t epoch, struct cds_list_head *dead) {
    lull_finalizers *finalizers = &heap->finalizers;
    CDS_LIST_HEAD(any_thread);
    int64_t count = 0;
    lull_finalizer_record *record, *next;
    cds_list_for_each_entry_safe (record, next, dead, link) {
        count++;
        if (!(record->flags & LULL_FINALIZE_ANY_THREAD)) continue;
        cds_list_del(&record->link);
        cds_list_add_tail(&record->link, &any_thread);
    }

    pthread_mutex_lock(&finalizers->lock);
    struct cds_list_head *background = finalizers->closing ? &finalizers->dropped : &finalizers->background;
    lull_counter_add(&finalizers->queued_count, count);
    lull_list_move_all(&any_thread, background);
    lull_list_move_all(dead, finalizers->designated ? &finalizers->main : background);
    finalizers->handed_epoch = epoch;
    lull_finalizers_update_fd(finalizers);
    lull_finalizers_wake_background(heap);
    pthread_mutex_unlock(&finalizers->lock);
}

void lull_finalizers_await(lull_finalizers *finalizers, uint64_t epoch) {
    pthread_mutex_lock(&finalizers->lock);
    while (finalizers->finalized_epoch < epoch) lull_cond_wait_uncancelled(&finalizers->progress, &finalizers->lock);
    pthread_mutex_unlock(&finalizers->lock);
}

typedef struct {
    lull_finalizers *finalizers;
    uint64_t epoch;
} room_wait;

static void *await_room(void *data) {
    const room_wait *wait = data;
    lull_finalizers *finalizers = wait->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    int64_t seen = -1, deadline_ns = 0;
    while (finalizers->finalized_epoch < wait->epoch) {
        int64_t run_count = lull_counter(&finalizers->run_count), now_ns = lull_now_ns();
        if (run_count != seen) deadline_ns = now_ns + PATIENCE_NS;
        seen = run_count;
        if (now_ns >= deadline_ns) finalizers->stalled_at_count = run_count;
        if (finalizers->stalled_at_count == run_count) break;
        lull_cond_wait_until(&finalizers->progress, &finalizers->lock, deadline_ns);
    }
    pthread_mutex_unlock(&finalizers->lock);
    return NULL;
}

void lull_finalizers_await_room(lull_thread *self) {
    if (self->is_service) return;
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->lock);
    room_wait wait = {&heap->finalizers, heap->control.epochs.finished};
    pthread_mutex_unlock(&heap->lock);
    lull_call_native(self, await_room, &wait);
}

void lull_finalizers_init(lull_finalizers *finalizers) {
    *finalizers = (lull_finalizers){.lock = LULL_MUTEX, .stalled_at_count = -1, .timer_fd = -1};
    CDS_INIT_LIST_HEAD(&finalizers->dropped);
    CDS_INIT_LIST_HEAD(&finalizers->background);
    CDS_INIT_LIST_HEAD(&finalizers->main);
    pthread_cond_init(&finalizers->background_work, NULL);
    lull_cond_init(&finalizers->progress);
}

void lull_finalizers_close(lull_heap *heap) {
    lull_finalizers *finalizers = &heap->finalizers;
    pthread_mutex_lock(&finalizers->lock);
    finalizers->closing = true;
    bool started = finalizers->thread_started;
    pthread_cond_signal(&finalizers->background_work);
    pthread_mutex_unlock(&finalizers->lock);
    if (started) pthread_join(finalizers->thread, NULL);

    pthread_mutex_lock(&finalizers->lock);
    if (!cds_list_empty(&finalizers->background) && !run_background_queue(heap))
        lull_warn("lull_heap_destroy drops queued finalizers: %s", lull_last_error());
    pthread_mutex_unlock(&finalizers->lock);
}

void lull_finalizers_destroy(lull_finalizers *finalizers) {
    lull_finalizer_list_discard(&finalizers->dropped);
    lull_finalizer_list_discard(&finalizers->background);
    if (finalizers->timer_fd >= 0) close(finalizers->timer_fd);
}
