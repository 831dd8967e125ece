/* Roots.
 * A thread writes its own stack, frames and trace_roots memory with plain stores; another thread uses
 * lull_store with a NULL holder. Static data and malloc memory are not scanned. */
#ifndef LULL_ROOTS_H
#define LULL_ROOTS_H

#include "fast_path.h"

LULL_BEGIN_API

/* Popping a frame also pops those above it, which repairs a longjmp. */
typedef struct lull_frame {
    struct lull_frame *below;
    void *slots;
    size_t count;
} lull_frame;
LULL_INLINE void lull_frame_push(lull_thread *self, lull_frame *frame, void *slots, size_t count) {
    frame->below = LULL_HEAD(self)->frames;
    frame->slots = slots;
    frame->count = count;
    __asm__("" : "+r"(frame)); /* or gcc's -Wall warns the caller that a local's address escapes */
    LULL_HEAD(self)->frames = frame;
}
void lull_frame_pop_slow(lull_thread *self, lull_frame *frame); /* for a frame that is not the top one */
LULL_INLINE void lull_frame_pop(lull_thread *self, lull_frame *frame) {
    if (LULL_RARELY(LULL_HEAD(self)->frames != frame))
        lull_frame_pop_slow(self, frame);
    else
        LULL_HEAD(self)->frames = frame->below;
}

/* Global slots that managed threads write with plain stores. They are read inside the pause. */
lull_result lull_roots_add(lull_heap *heap, void *slots, size_t count);
/* The same for slots that from now on are written only with lull_store and a NULL holder. Only full cycles read them,
 * outside the pause, so they may be many. */
lull_result lull_roots_add_barriered(lull_thread *self, void *slots, size_t count);
lull_result lull_roots_remove(lull_heap *heap, void *slots); /* either kind; the newest at that address */

/* Stable references for any thread. They are read outside the pause, so there may be millions. */
typedef struct lull_handle lull_handle;
lull_handle *lull_handle_new(lull_thread *self, void *object);
void *lull_handle_get(lull_thread *self, const lull_handle *handle);
void lull_handle_set(lull_thread *self, lull_handle *handle, void *object);
void lull_handle_free(lull_thread *self, lull_handle *handle);

LULL_END_API

#endif
