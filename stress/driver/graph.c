// The ordinary steps. They move references more often than they copy them, because a fault shows only when
// an object has a single reference and the collector misses that one.
#include "stress/driver/graph.h"

#include <string.h>

record *pick_holder(mutator *m) {
    record *holder = one_in(m, 3) ? held(m, any_register(m)).target : NULL;
    if (!holder) holder = root_table(any_slot(m));
    for (size_t hops = below(m, 6); hops; hops--) {
        record *next = slot_get(m->self, holder, any_slot(m)).target;
        check_alive(next);
        if (next && !next->shape->opaque) holder = next;
    }
    return holder;
}

// It looks twice for an empty slot, so that the graph grows.
void publish(mutator *m, value published) {
    record *holder = pick_holder(m);
    uint64_t choice = any_slot(m);
    for (int look = 0; look < 2 && slot_get(m->self, holder, choice).target; look++) {
        holder = pick_holder(m);
        choice = any_slot(m);
    }
    check_alive(slot_replace(m->self, holder, choice, published).target);
}

static value take_register(mutator *m) {
    size_t index = any_register(m);
    value taken = held(m, index);
    if (!one_in(m, 4)) hold(m, index, (value){0});
    return taken;
}

// The newest object takes plain stores.
static void step_allocate(mutator *m) {
    record *made = new_any(m);
    if (!made) return;
    for (size_t i = 0; i < made->count && i < 2; i++) {
        made->edges[i] = one_in(m, 2) ? take_register(m) : (value){0};
        made->slots[i] = made->edges[i].word;
    }
    hold(m, any_register(m), value_of(made));
}

static void step_plant(mutator *m) { publish(m, value_of(new_any(m))); }
static void step_store(mutator *m) { publish(m, take_register(m)); }
static void step_load(mutator *m) { hold(m, any_register(m), slot_get(m->self, pick_holder(m), any_slot(m))); }

static void step_move(mutator *m) {
    value moved = slot_replace(m->self, pick_holder(m), any_slot(m), (value){0});
    check_alive(moved.target);
    if (moved.word) publish(m, moved);
}

static void step_swap(mutator *m) {
    size_t index = any_register(m);
    hold(m, index, slot_replace(m->self, pick_holder(m), any_slot(m), held(m, index)));
}

// Hides an object behind a newborn one, which the marker does not scan.
static void step_wrap(mutator *m) {
    record *wrapper = new_node(m);
    if (!wrapper) return;
    record *holder = pick_holder(m);
    uint64_t choice = any_slot(m);
    value inner = slot_replace(m->self, holder, choice, value_of(wrapper));
    slot_replace(m->self, wrapper, any_slot(m), inner);
}

static void step_use(mutator *m) {
    value met = one_in(m, 2) ? held(m, any_register(m)) : slot_get(m->self, pick_holder(m), any_slot(m));
    if (!met.target) return;
    hold(m, SCRATCH, met);
    if (met.target->shape->use)
        met.target->shape->use(m, met.target);
    else if (met.target->bytes < 1024 || one_in(m, 16))
        check_contents(m->self, met.target);
}

static void step_litter(mutator *m) {
    size_t bytes = below(m, one_in(m, 8) ? 4096 : 128);
    for (size_t left = below(m, 16); left; left--) make_garbage(m->self, bytes);
}

// Edits, which have a holder's lock and at least one plain slot.

static void edit_exchange(mutator *m, record *holder, size_t index) {
    value old = holder->edges[index], written = take_register(m);
    void *found = lull_exchange(m->self, holder->object, &holder->slots[index], (void *)written.word);
    REQUIRE((uintptr_t)found == old.word, "lull_exchange gave %p, not %p", found, (void *)old.word);
    holder->edges[index] = written;
    hold(m, any_register(m), old);
}

static void edit_compare_exchange(mutator *m, record *holder, size_t index) {
    value old = holder->edges[index], written = take_register(m);
    uintptr_t expected = one_in(m, 4) ? written.word : old.word;
    bool swapped =
        lull_compare_exchange(m->self, holder->object, &holder->slots[index], (void *)expected, (void *)written.word);
    REQUIRE(swapped == (expected == old.word), "lull_compare_exchange gave %d", swapped);
    if (swapped) holder->edges[index] = written;
    hold(m, any_register(m), old);
}

static size_t some_length(mutator *m, size_t most) { return 1 + below(m, most < 8 || one_in(m, 16) ? most : 8); }

static void edit_copy(mutator *m, record *holder, size_t to) {
    size_t from = below(m, holder->count), length = some_length(m, holder->count - (to > from ? to : from));
    hold(m, any_register(m), holder->edges[to]);
    lull_copy(m->self, holder->object, &holder->slots[to], &holder->slots[from], length);
    memmove(&holder->edges[to], &holder->edges[from], length * sizeof(value));
}

static void edit_fill(mutator *m, record *holder, size_t first) {
    size_t length = some_length(m, holder->count - first);
    value written = take_register(m);
    hold(m, any_register(m), holder->edges[first]);
    lull_fill(m->self, holder->object, &holder->slots[first], (void *)written.word, length);
    for (size_t i = 0; i < length; i++) holder->edges[first + i] = written;
}

static void step_edit(mutator *m) {
    static void (*const edits[])(mutator *, record *, size_t) = {
        edit_exchange, edit_exchange, edit_compare_exchange, edit_compare_exchange, edit_copy, edit_fill};
    record *holder = pick_holder(m);
    pthread_mutex_lock(&holder->lock);
    if (holder->count && !holder->shape->store)
        edits[below(m, sizeof edits / sizeof *edits)](m, holder, below(m, holder->count));
    pthread_mutex_unlock(&holder->lock);
}

void graph_step(mutator *m) {
    static const struct {
        const char *name;
        void (*take)(mutator *);
    } steps[] = {
        {"allocate", step_allocate}, {"plant", step_plant}, {"store", step_store},   {"store", step_store},
        {"load", step_load},         {"move", step_move},   {"swap", step_swap},     {"wrap", step_wrap},
        {"use", step_use},           {"use", step_use},     {"litter", step_litter}, {"edit", step_edit},
    };
    size_t which = below(m, sizeof steps / sizeof *steps);
    doing(m, steps[which].name);
    steps[which].take(m);
}
