#include "stress/driver/mutator.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stress/driver/audit.h"
#include "stress/driver/scenario.h"

enum { BATCH_STEPS = 64, MOST_DEPTH = 3 };

static void take_seat(mutator *m) {
    for (m->seat = board->seats;; m->seat++) {
        int nobody = 0;
        if (atomic_compare_exchange_strong_explicit(&m->seat->thread_id, &nobody, gettid(), memory_order_relaxed,
                                                    memory_order_relaxed))
            return;
        REQUIRE(m->seat + 1 < board->seats + BOARD_SEATS, "the driver has too many threads");
    }
}

void mutator_forget(mutator *m) {
    for (size_t i = 0; i < ALL_REGISTERS; i++) {
        check_alive(m->targets[i]);
        hold(m, i, (value){0});
    }
    audit_adopt(m->made);
    count(&board->done.operations, m->operations);
    count(&board->done.objects, m->objects);
    m->made = NULL;
    m->operations = m->objects = 0;
}

void mutator_steps(mutator *m, size_t steps) {
    if (m->depth == MOST_DEPTH) return;
    m->depth++;
    for (; steps && !m->leaving; steps--) {
        if (!scenarios_step(m)) graph_step(m);
        hold(m, SCRATCH, (value){0});
        hold(m, SCRATCH_2, (value){0});
        m->operations++;
        lull_safepoint(m->self);
    }
    m->depth--;
}

static void trace_registers(void *words, lull_tracer *tracer) { lull_trace_slots(tracer, words, ALL_REGISTERS); }

// Returns still attached.
static void attach_and_run(mutator *m, root_style style, void (*body)(mutator *)) {
    static const char *const names[] = {"frame roots", "callback roots", "range roots", "stack roots"};
    uintptr_t words[ALL_REGISTERS] = {0};
    lull_thread_options options = {.name = names[style], .flags = style == ON_STACK ? 0 : LULL_PRECISE_ROOTS};
    if (style == IN_CALLBACK) {
        options.trace_roots = trace_registers;
        options.data = words;
    }
    m->style = style;
    m->words = words;
    m->leaving = false;
    doing(m, "attaching");
    INSIST(lull_attach(run.heap, &options, &m->self) == LULL_OK);
    lull_frame frame;
    lull_frame_push(m->self, &frame, words, style == IN_FRAME ? ALL_REGISTERS : 0);
    if (style == IN_RANGE) INSIST(lull_roots_add(run.heap, words, ALL_REGISTERS) == LULL_OK);

    body(m);

    doing(m, "detaching");
    mutator_forget(m);
    m->words = NULL;
    if (style == IN_RANGE) REQUIRE(lull_roots_remove(run.heap, words) == LULL_OK, "%s", lull_last_error());
    lull_frame_pop(m->self, &frame);
    // Otherwise the thread's exit must detach it.
    if (style == IN_CALLBACK || !m->is_child || one_in(m, 2)) lull_detach(m->self);
}

void mutator_run_main(void (*body)(mutator *)) {
    mutator main = {.random = run.plan.seed};
    take_seat(&main);
    attach_and_run(&main, IN_FRAME, body);
}

typedef struct {
    mutator m;
    lull_handle *gift;
    value first;
} thread_start;

static bool round_is_over(void) { return atomic_load_explicit(&run.round_over, memory_order_relaxed); }

static void step_until_leaving(mutator *m) {
    do {
        mutator_steps(m, BATCH_STEPS);
        // Both speed up handshakes when threads outnumber cores, and a nap leaves a core to a worker.
        if (run.tempo == YIELDING) sched_yield();
        if (run.tempo == NAPPING) lull_sleep_ns(m->self, 1);
    } while (!m->leaving && !round_is_over());
}

static void step_briefly(mutator *m) {
    const thread_start *start = (thread_start *)m;
    REQUIRE((uintptr_t)lull_handle_get(m->self, start->gift) == start->first.word, "a handle changed between threads");
    hold(m, 0, start->first);
    lull_handle_free(m->self, start->gift);
    mutator_steps(m, below(m, 4 * (size_t)BATCH_STEPS));
}

static void *thread_main(void *data) {
    mutator *m = data;
    take_seat(m);
    do attach_and_run(m, (root_style)below(m, ON_STACK + 1), m->is_child ? step_briefly : step_until_leaving);
    while (!m->is_child && !round_is_over());
    atomic_store_explicit(&m->seat->thread_id, 0, memory_order_relaxed);
    free(data);
    return NULL;
}

pthread_t mutator_start(mutator *parent, lull_handle *gift, value first) {
    thread_start *start = must_allocate(sizeof *start);
    *start = (thread_start){{.random = next_random(&parent->random), .is_child = gift}, gift, first};
    pthread_t thread;
    int error = pthread_create(&thread, NULL, thread_main, start);
    REQUIRE(!error, "the driver cannot start a thread: %s", strerror(error));
    return thread;
}
