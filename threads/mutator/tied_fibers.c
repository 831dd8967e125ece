// A tied fiber has an anchor in the heap, whose trace callback reads the parked stack. A handle holds an
// ephemeron from the owner to the anchor, so a full cycle reads the stack only if something else reaches the
// owner. The anchor's finalizer destroys the fiber. A young cycle treats one that has run as a root, since
// its stack was written with no barrier.
//
// A stray word may keep the anchor after the owner has died, even after the fiber is destroyed. The cleared
// ephemeron then keeps everybody from the fiber.
#include "threads/mutator/tied_fibers.h"

#include <stdlib.h>

#include "base/error.h"
#include "threads/mutator/pressure.h"

typedef struct lull_anchor {
    const lull_mutators *mutators; // fixed
    // These two are NULL before the tie, and the first again after lull_fiber_destroy. Guard: the lists' lock.
    lull_fiber *fiber;
    lull_ephemeron *ephemeron;
} anchor;

// Shows roots of every kind to one tracer. It stands between them, so that weak slots among them count as strong.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer between, *tracer;
} slot_visitor;

static void pass_on(lull_tracer *between, const lull_slot *slots, size_t count) {
    lull_trace_slots(caa_container_of(between, slot_visitor, between)->tracer, slots, count);
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin) {
    (void)origin;
    return &((slot_visitor *)visitor)->between;
}

static void trace_anchor(const void *object, lull_tracer *tracer) {
    const anchor *tied = object;
    lull_lock(&tied->mutators->roots->fibers.lock);
    lull_trace_slot(tracer, &tied->ephemeron);
    const lull_fiber *fiber = tied->fiber;
    if (fiber && lull_weak_referent(&tied->ephemeron->key) == LULL_CLEARED) fiber = NULL;
    // One that is running was read at the flip, or when it was resumed.
    slot_visitor slots = {{tracer_for, &tied->mutators->marking->memory->arena, 0}, {pass_on}, tracer};
    if (fiber && !fiber->runner) lull_fiber_visit(fiber, &slots.visitor);
    lull_unlock(&tied->mutators->roots->fibers.lock);
}

// Its id is 0 if there is no memory for it.
static lull_type anchor_type(lull_thread *self) {
    lull_fiber_lists *fibers = &self->mutators->roots->fibers;
    lull_types *types = &self->allocator.memory->types;
    lull_lock(&fibers->lock);
    if (!fibers->anchor_type.id &&
        lull_types_add(types, &(lull_layout){.name = "lull_fiber", .flags = LULL_PRIVATE_SLOTS, .trace = trace_anchor},
                       &fibers->anchor_type) == LULL_OK)
        lull_types_find(types, fibers->anchor_type)->reports_roots = true;
    lull_type type = fibers->anchor_type;
    lull_unlock(&fibers->lock);
    return type;
}

static void free_handles(lull_thread *self, const lull_tie *tie) {
    lull_handle_free(self, tie->ephemeron);
    lull_handle_free(self, tie->running_owner);
}

// Needs the lock.
static void count_tied(lull_fiber_lists *fibers, int64_t change) {
    lull_counter_add(&fibers->tied, change);
    lull_counter_add(&fibers->ever_tied, change > 0);
    lull_counter_set(&fibers->kept_tied, lull_least(lull_counter(&fibers->kept_tied), lull_counter(&fibers->tied)));
}

// Not lull_fiber_destroy, which would read a stack whose objects are gone.
static void collect_fiber(lull_thread *self, void *object, void *data) {
    (void)object;
    lull_fiber *fiber = data;
    lull_lock(&self->mutators->roots->fibers.lock);
    cds_list_del(&fiber->link);
    count_tied(&self->mutators->roots->fibers, -1);
    lull_unlock(&self->mutators->roots->fibers.lock);
    lull_tie tie = fiber->tie;
    free(fiber);
    lull_ledger_add_record(&self->allocator.memory->ledger, -(int64_t)sizeof *fiber);
    free_handles(self, &tie);
    if (tie.release) lull_deferred_hand_over(self->mutators->deferred, tie.release);
}

// kept has the owner, and gets the anchor.
static lull_result make_tie(lull_thread *self, lull_fiber *fiber, lull_tie *tie, void **kept) {
    lull_pressure_before_tie(self);
    lull_type type = anchor_type(self);
    kept[1] = tie->anchor = type.id ? lull_alloc(self, type, sizeof(anchor)) : NULL;
    if (!tie->anchor) return LULL_NO_MEMORY;
    tie->anchor->mutators = self->mutators;
    lull_ephemeron *ephemeron = lull_ephemeron_new(self, kept[0], tie->anchor);
    tie->ephemeron = ephemeron ? lull_handle_new(self, ephemeron) : NULL;
    tie->running_owner = tie->ephemeron ? lull_handle_new(self, NULL) : NULL;
    if (!tie->running_owner) return LULL_NO_MEMORY;
    return lull_finalizer_add(self, tie->anchor, collect_fiber, fiber, LULL_FINALIZE_ANY_THREAD);
}

lull_result lull_fiber_tie(lull_thread *self, lull_fiber *fiber, void *object, void (*release)(void *), void *data) {
    lull_check_caller(self, __func__);
    if (!fiber) return lull_fail(LULL_INVALID, "lull_fiber_tie: fiber is NULL");
    if (lull_arena_resolve(&self->allocator.memory->arena, (uintptr_t)object) == LULL_NO_OBJECT)
        return lull_fail(LULL_INVALID, "fiber owner %p is not an object of this heap", object);
    if (fiber->tie.anchor) return lull_fail(LULL_WRONG_STATE, "the fiber %p is already tied", (void *)fiber);

    lull_tie tie = {.owner = object, .release = release ? lull_release_new(data, release) : NULL};
    if (release && !tie.release) return lull_fail(LULL_NO_MEMORY, "no memory to tie a fiber");
    void *kept[] = {object, NULL};
    lull_frame frame;
    lull_frame_push(self, &frame, kept, 2);
    lull_result result = make_tie(self, fiber, &tie, kept);
    lull_frame_pop(self, &frame);
    if (result != LULL_OK) {
        free_handles(self, &tie);
        free(tie.release);
        return result;
    }

    lull_lock(&self->mutators->roots->fibers.lock);
    count_tied(&self->mutators->roots->fibers, 1);
    fiber->tie = tie;
    tie.anchor->fiber = fiber;
    LULL_SET(self, tie.anchor, ephemeron, lull_handle_get(self, tie.ephemeron));
    if (fiber->runner)
        lull_handle_set(self, tie.running_owner, object);
    else // the running cycle will not trace the anchor, if that is newborn
        lull_fiber_log_if_due(fiber, &self->barrier.snapshot);
    lull_unlock(&self->mutators->roots->fibers.lock);
    return LULL_OK;
}

void lull_fiber_untie(lull_thread *self, lull_fiber *fiber) {
    lull_lock(&self->mutators->roots->fibers.lock);
    fiber->tie.anchor->fiber = NULL;
    count_tied(&self->mutators->roots->fibers, -1);
    lull_unlock(&self->mutators->roots->fibers.lock);
    lull_finalizer_cancel(self, fiber->tie.anchor);
    free_handles(self, &fiber->tie);
    free(fiber->tie.release);
}
