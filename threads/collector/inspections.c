#include "threads/collector/inspections.h"

#include "api/heap.h"

// It lives on the stack of the thread that asked.
typedef struct lull_inspection {
    struct lull_inspection *next; // guard: heap->lock
    bool done;                    // guard: heap->lock
    lull_heap *heap;
    void (*fn)(lull_heap *heap, void *data);
    void *data;
} inspection;

static void *ask_and_wait(void *data) {
    inspection *asked = data;
    lull_heap *heap = asked->heap;
    pthread_mutex_lock(&heap->lock);
    asked->next = heap->collector.inspections;
    heap->collector.inspections = asked;
    pthread_cond_signal(&heap->collector.wake);
    while (!asked->done) lull_cond_wait_uncancelled(&heap->control.cycle_finished, &heap->lock);
    pthread_mutex_unlock(&heap->lock);
    return NULL;
}

void lull_heap_inspect(lull_thread *self, void (*fn)(lull_heap *, void *), void *data) {
    lull_call_native(self, ask_and_wait, &(inspection){.heap = self->heap, .fn = fn, .data = data});
}

static void retire_runs(lull_member *member) { lull_allocator_retire(&lull_thread_of(member)->allocator); }

void lull_inspections_serve(lull_heap *heap) {
    inspection *waiting = heap->collector.inspections;
    heap->collector.inspections = NULL;
    pthread_mutex_unlock(&heap->lock);
    lull_world_stop(&heap->world);
    lull_world_handshake(&heap->world, retire_runs);
    for (inspection *each = waiting; each; each = each->next) each->fn(heap, each->data);
    lull_world_resume(&heap->world);
    const lull_stop_times *stop = &heap->world.stop;
    lull_record_stop(heap->collector.track, 0, stop->request_ns, stop->start_ns, stop->end_ns, stop->last_thread);
    pthread_mutex_lock(&heap->lock);
    for (inspection *each = waiting; each; each = each->next) each->done = true;
    pthread_cond_broadcast(&heap->control.cycle_finished);
}
