// Finalizers of every kind on the shared graph, in the background and on a designated thread.
#include <poll.h>
#include <stdlib.h>

#include "stress/driver/scenario.h"

// A record's finalizers_due has one bit for each.
enum { PLAIN = 1, WITH_OBJECT = 2, WITH_DATA = 4 };

static lull_type note_type;

static void finalize(lull_thread *self, record *dead, unsigned which) {
    pthread_mutex_lock(&dead->lock);
    REQUIRE(dead->finalizers_due & which, "a finalizer of the %s at %p ran twice, or after it was cancelled",
            dead->shape->name, dead->object);
    dead->finalizers_due &= ~which;
    dead->note_objects -= which == WITH_DATA;
    pthread_mutex_unlock(&dead->lock);
    note_death(dead, "its finalizer has run");
    count(&board->done.finalizers, 1);
    if (atomic_load_explicit(&run.auditing, memory_order_relaxed)) return;
    if (dead->stamp % 16 == 0) make_garbage(self, dead->stamp % 1024);
    if (dead->stamp % 4096 == 1) lull_collect_young(self);
}

static void finalize_plain(lull_thread *self, void *object, void *data) {
    REQUIRE(!object, "a finalizer that did not ask for its object got %p", object);
    finalize(self, data, PLAIN);
}

static void finalize_with_object(lull_thread *self, void *object, void *data) {
    record *dead = data, *next = dead;
    REQUIRE(object == dead->object, "a finalizer got %p, not %p", object, dead->object);
    for (uint64_t hops = 0; next && hops < 4; hops++) {
        if (next->bytes < 1024) check_contents(self, next);
        next = slot_get(self, next, dead->stamp >> hops).target;
    }
    finalize(self, dead, WITH_OBJECT);
}

static void finalize_with_data(lull_thread *self, void *object, void *data) {
    (void)object;
    record **note = data;
    REQUIRE(lull_object_start(run.heap, note) == note && note[0] && note[0] == note[1],
            "the data of a finalizer was freed before it ran");
    finalize(self, *note, WITH_DATA);
}

static void add(mutator *m, record *object) {
    static const struct {
        unsigned bit, flags;
        lull_finalizer fn;
    } kinds[] = {{PLAIN, 0, finalize_plain},
                 {WITH_OBJECT, LULL_FINALIZE_WITH_OBJECT, finalize_with_object},
                 {WITH_DATA, LULL_FINALIZE_TRACE_DATA, finalize_with_data}};
    size_t which = below(m, 3);
    unsigned bit = kinds[which].bit, flags = kinds[which].flags | (one_in(m, 2) ? LULL_FINALIZE_ANY_THREAD : 0);
    if (one_in(m, 4)) flags |= one_in(m, 2) ? LULL_FINALIZE_IN_REVERSE : LULL_FINALIZE_AT_DESTROY;
    void *data = object;
    if (bit == WITH_DATA) {
        record **note = data = allocate(m->self, note_type, 2 * sizeof(record *));
        if (!note) return;
        note[0] = note[1] = object;
    }
    pthread_mutex_lock(&object->lock);
    if (!(object->finalizers_due & bit) &&
        TRY(lull_finalizer_add(m->self, (void *)m->words[SCRATCH], kinds[which].fn, data, flags) == LULL_OK)) {
        object->finalizers_due |= bit;
        object->note_objects += bit == WITH_DATA;
    }
    pthread_mutex_unlock(&object->lock);
}

static void cancel(mutator *m, record *object) {
    pthread_mutex_lock(&object->lock);
    size_t removed = lull_finalizer_cancel(m->self, object->object);
    REQUIRE(removed == (size_t)__builtin_popcount(object->finalizers_due),
            "a reachable %s at %p had %zu finalizers to cancel, not %d", object->shape->name, object->object, removed,
            __builtin_popcount(object->finalizers_due));
    object->note_objects -= (object->finalizers_due & WITH_DATA) != 0;
    object->finalizers_due = 0;
    pthread_mutex_unlock(&object->lock);
}

// Finalizers of one object, which must run from the last to the first. Guard: the finalizer thread, once it is dead.
typedef struct series {
    size_t left;
    struct series *places[]; // each leads here, and is the data of one finalizer
} series;

// With no memory, a cycle may leave some for the next.
static void finalize_in_series(lull_thread *self, void *object, void *data) {
    (void)self;
    (void)object;
    series **place = data, *all = *place;
    all->left--;
    REQUIRE(place == &all->places[all->left] || atomic_load_explicit(&run.system_has_failed, memory_order_relaxed),
            "finalizer %td ran in the turn of %zu", place - all->places, all->left);
    if (!all->left) free(all);
    count(&board->done.finalizers, 1);
}

// Other threads' additions and whole cycles come between them.
static void add_series(mutator *m) {
    void *object = allocate(m->self, note_type, 1);
    if (!object) return;
    hold(m, SCRATCH, (value){(uintptr_t)object, NULL});
    size_t length = 1 + below(m, one_in(m, 8) ? 300 : 8);
    series *all = must_allocate(sizeof *all + length * sizeof *all->places);
    for (; all->left < length; all->left++) {
        all->places[all->left] = all;
        INSIST(lull_finalizer_add(m->self, object, finalize_in_series, &all->places[all->left],
                                  LULL_FINALIZE_IN_REVERSE | LULL_FINALIZE_ANY_THREAD) == LULL_OK);
        make_garbage(m->self, below(m, 256));
    }
    hold(m, SCRATCH, (value){0});
}

// Whoever comes first is designated until it detaches.
static void serve(mutator *m) {
    if (one_in(m, 64)) lull_finalizers_designate(m->self);
    struct pollfd due = {.fd = lull_finalizers_fd(run.heap), .events = POLLIN};
    if (one_in(m, 8))
        lull_finalizers_drain(m->self);
    else if (one_in(m, 2) ? lull_finalizers_due(m->self) : poll(&due, 1, 0) > 0)
        lull_finalizers_run(m->self);
}

static void step(mutator *m) {
    if (one_in(m, 16)) {
        (one_in(m, 4) ? add_series : serve)(m);
        return;
    }
    hold(m, SCRATCH, slot_get(m->self, pick_holder(m), any_slot(m)));
    record *object = m->targets[SCRATCH];
    if (object) (one_in(m, 4) ? cancel : add)(m, object);
}

static void begin_run(mutator *main) {
    (void)main;
    note_type = define_type((lull_layout){.name = "finalizer's note"});
}

SCENARIO(.name = "finalizers",
         .summary = "finalizers of every kind, ordered, cancelled, in the background and in tasks", .step = step,
         .period = 6, .at[RUN_BEGINS] = begin_run)
