#include "stress/driver/scenario.h"

static void start_child(mutator *m) {
    size_t index = any_register(m);
    value first = held(m, index);
    lull_handle *gift = lull_handle_new(m->self, (void *)first.word);
    if (!TRY(gift)) return;
    hold(m, index, (value){0});
    pthread_t child = mutator_start(m, gift, first);
    doing(m, "joining a child");
    lull_join(m->self, child, NULL);
}

static void attach_again(mutator *m) {
    lull_thread *same;
    if (!TRY(lull_attach(run.heap, NULL, &same) == LULL_OK)) return;
    REQUIRE(same == m->self && lull_current(run.heap) == same, "a nested attach gave another thread");
    mutator_steps(m, below(m, 16));
    lull_detach(same);
}

// What a thread stored last is known only to the logs that it must hand over.
static void leave(mutator *m) {
    for (size_t i = 0; i < REGISTERS; i++) publish(m, held(m, i));
    m->leaving = true;
}

static void step(mutator *m) {
    if (!m->is_child && one_in(m, 4))
        start_child(m);
    else if (one_in(m, 2))
        attach_again(m);
    else
        leave(m);
}

SCENARIO(.name = "churn", .summary = "threads that start, attach, nest, detach and exit", .step = step, .period = 200)
