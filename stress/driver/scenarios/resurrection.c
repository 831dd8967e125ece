// Finalizers that put their object back into the graph, perhaps after several deaths.
//
// Until then the object and all that it reaches are private. Otherwise shared objects would come back with it,
// and a finalized object in the graph would no longer prove a fault.
#include <stdlib.h>

#include "stress/driver/scenario.h"

enum { NESTS = 32 };

typedef struct {
    record *object;
    lull_handle *weak; // to a weak reference to it
    uint64_t random;
} phoenix;

static _Atomic(lull_handle *) nests[NESTS]; // where they age; exchanges acquire and release

static void revive(lull_thread *self, void *object, void *data);

static bool arm(lull_thread *self, phoenix *bird) {
    record *object = bird->object;
    unsigned flags = LULL_FINALIZE_WITH_OBJECT | (next_random(&bird->random) % 2 ? LULL_FINALIZE_ANY_THREAD : 0);
    object->finalizers_due = 1;
    if (TRY(lull_finalizer_add(self, object->object, revive, bird, flags) == LULL_OK)) return true;
    object->finalizers_due = 0;
    return false;
}

static void revive(lull_thread *self, void *object, void *data) {
    phoenix *bird = data;
    record *dead = bird->object;
    REQUIRE(object == dead->object && dead->finalizers_due, "the finalizer of %p ran twice", object);
    dead->finalizers_due = 0;
    count(&board->done.finalizers, 1);
    REQUIRE(!lull_weak_get(self, lull_handle_get(self, bird->weak)), "a weak reference gives %p in its finalizer",
            object);
    for (record *each = dead; each; each = slot_get(self, each, 0).target) check_contents(self, each);

    uint64_t choice = next_random(&bird->random);
    if (choice % 3 == 0 && !atomic_load_explicit(&run.auditing, memory_order_relaxed) && arm(self, bird)) return;
    lull_handle_free(self, bird->weak);
    free(bird);
    slot_replace(self, root_table(choice >> 8), choice >> 16, value_of(dead));
}

static void step(mutator *m) {
    for (size_t left = 1 + below(m, 4); left; left--) {
        record *made = new_node(m);
        if (!made) return;
        slot_replace(m->self, made, 0, held(m, SCRATCH));
        hold(m, SCRATCH, value_of(made));
    }
    record *object = m->targets[SCRATCH];
    lull_weak *weak = lull_weak_new(m->self, object->object);
    phoenix *bird = must_allocate(sizeof *bird);
    *bird = (phoenix){object, weak ? lull_handle_new(m->self, weak) : NULL, next_random(&m->random)};
    if (!TRY(bird->weak) || !arm(m->self, bird)) {
        lull_handle_free(m->self, bird->weak);
        free(bird);
    } else if (one_in(m, 4)) {
        lull_handle *nest = lull_handle_new(m->self, object->object);
        lull_handle_free(m->self, atomic_exchange_explicit(&nests[below(m, NESTS)], nest, memory_order_acq_rel));
    }
}

static void empty_nests(mutator *main) {
    for (size_t i = 0; i < NESTS; i++)
        lull_handle_free(main->self, atomic_exchange_explicit(&nests[i], NULL, memory_order_acq_rel));
}

SCENARIO(.name = "resurrection", .summary = "finalizers that bring their object back", .step = step, .period = 32,
         .at[ROUND_ENDS] = empty_nests)
