#include <sched.h>

#include "stress/driver/scenario.h"

static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

static void *steps_inside(lull_thread *self, void *data) {
    mutator *m = data;
    REQUIRE(self == m->self, "lull_call_managed passed another thread");
    mutator_steps(m, below(m, 8));
    return m;
}

// A native thread may use the bytes of what it keeps alive.
static void *be_native(void *data) {
    mutator *m = data;
    doing(m, "native code");
    if (one_in(m, 8)) sched_yield();
    for (size_t i = 0; i < REGISTERS; i++) check_alive(m->targets[i]);
    if (one_in(m, 4)) REQUIRE(lull_call_managed(m->self, steps_inside, m) == m, "lull_call_managed lost its result");
    lull_thread *same;
    if (one_in(m, 8) && TRY(lull_attach(run.heap, NULL, &same) == LULL_OK)) {
        steps_inside(same, m);
        lull_detach(same);
    }
    return m;
}

static void *yield(void *data) {
    sched_yield();
    return data;
}

static void pass_as_only_root(mutator *m) {
    size_t index = any_register(m);
    value passed = held(m, index);
    hold(m, index, (value){0});
    lull_call_native(m->self, yield, (void *)passed.word);
    hold(m, index, passed);
}

static void step(mutator *m) {
    if (one_in(m, 64)) {
        lull_sleep_ns(m->self, (int64_t)below(m, LULL_MS));
    } else if (one_in(m, 16)) {
        pass_as_only_root(m);
    } else if (one_in(m, 8)) {
        doing(m, "lull_mutex_lock");
        REQUIRE(!lull_mutex_lock(m->self, &turnstile), "lull_mutex_lock failed");
        make_garbage(m->self, below(m, 512));
        pthread_mutex_unlock(&turnstile);
    } else if (m->style != ON_STACK && one_in(m, 2)) {
        lull_native_enter(m->self);
        be_native(m);
        lull_native_leave(m->self);
    } else {
        REQUIRE(lull_call_native(m->self, be_native, m) == m, "lull_call_native lost its result");
    }
}

SCENARIO(.name = "native", .summary = "native regions, calls back from them, and blocking calls", .step = step,
         .period = 8)
