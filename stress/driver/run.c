#include "stress/driver/run.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "stress/driver/audit.h"
#include "stress/driver/residence.h"
#include "stress/driver/scenario.h"

// Small, so that allocation starts cycles too.
#define BASE_SETTINGS "target_heap_bytes=4M min_heap_bytes=4M"
#define ROUND_NS (100 * LULL_MS)
enum { DEFAULT_THREADS = 4, LEAST_CYCLES = 3 };

run_state run;

void fail(const char *format, ...) {
    flockfile(stderr); // for good: the first failure is the one to read
    va_list arguments;
    va_start(arguments, format);
    fputs("failure: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

bool accept_outcome(bool succeeded, const char *call) {
    if (atomic_load_explicit(&run.retrying, memory_order_relaxed) == succeeded)
        atomic_store_explicit(&run.retrying, !succeeded, memory_order_relaxed);
    if (succeeded) return true;
    REQUIRE(atomic_load_explicit(&run.system_has_failed, memory_order_relaxed) ||
                (run.plan.scenario && run.plan.scenario->runs_short),
            "%s: %s", call, lull_last_error());
    REQUIRE(*lull_last_error(), "%s failed and gave no reason", call);
    return false;
}

void *must_allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    REQUIRE(memory, "the driver has no memory for %zu bytes", bytes);
    return memory;
}

lull_type define_type(lull_layout layout) {
    lull_type type;
    INSIST(lull_type_define(run.heap, &layout, &type) == LULL_OK);
    return type;
}

// Half of the rounds ask for no full cycle, so that long series of young ones occur.
static void ask_for_cycles(mutator *main, int64_t until_ns) {
    bool with_full = one_in(main, 2);
    int64_t most_rest_ns = one_in(main, 4) ? ROUND_NS / 4 : 200 * LULL_US;
    // However slow the machine, objects grow old within a round.
    for (unsigned cycles = 0; cycles < LEAST_CYCLES || lull_now_ns() < until_ns; cycles++) {
        doing(main, "resting between cycles");
        lull_sleep_ns(main->self, (int64_t)below(main, (size_t)most_rest_ns));
        doing(main, "waiting for a cycle");
        if (!with_full || one_in(main, 2))
            lull_collect_young(main->self);
        else if (one_in(main, 2))
            lull_collect(main->self);
        else
            lull_wait(main->self, lull_schedule(run.heap));
    }
}

static void run_round(mutator *main, unsigned threads, int64_t until_ns) {
    pthread_t started[MOST_THREADS];
    run.tempo = (unsigned)below(main, TEMPOS);
    scenarios_notify(main, ROUND_BEGINS);
    atomic_store_explicit(&run.round_over, false, memory_order_relaxed);
    for (unsigned i = 0; i < threads; i++) started[i] = mutator_start(main, NULL, (value){0});
    ask_for_cycles(main, until_ns);
    // The threads leave while a cycle runs.
    if (one_in(main, 2)) lull_schedule(run.heap);
    atomic_store_explicit(&run.round_over, true, memory_order_relaxed);
    doing(main, "joining the mutators");
    for (unsigned i = 0; i < threads; i++) lull_join(main->self, started[i], NULL);
    scenarios_notify(main, ROUND_ENDS);
}

static void audit_and_count(mutator *main) {
    doing(main, "auditing");
    mutator_forget(main);
    audit(main);
    residence_check(main->self);
    lull_stats stats;
    lull_heap_stats(run.heap, &stats);
    atomic_store_explicit(&board->done.cycles, stats.runs, memory_order_relaxed);
    atomic_store_explicit(&board->done.full_cycles, stats.full_runs, memory_order_relaxed);
    count(&board->done.audits, 1);
}

static void run_rounds(mutator *main) {
    const run_plan *plan = &run.plan;
    unsigned threads = plan->threads ? plan->threads : plan->scenario->threads;
    nodes_begin();
    roots_begin(main);
    scenarios_notify(main, RUN_BEGINS);
    int64_t end_ns = lull_add_saturating(lull_now_ns(), plan->duration_ns);
    do {
        int64_t until_ns = lull_now_ns() + ROUND_NS;
        run_round(main, threads ? threads : DEFAULT_THREADS, until_ns < end_ns ? until_ns : end_ns);
        audit_and_count(main);
    } while (lull_now_ns() < end_ns);
    // With no root left, the last audit finds every finalizer run and the heap empty.
    scenarios_notify(main, RUN_ENDS);
    roots_end(main);
    audit_and_count(main);
    scenarios_notify(main, HEAP_IS_EMPTY);
}

void run_scenario(void) {
    const scenario *chosen = run.plan.scenario;
    char *settings;
    REQUIRE(asprintf(&settings, BASE_SETTINGS " %s %s", chosen->settings ? chosen->settings : "", run.plan.settings) >=
                0,
            "the driver has no memory for the settings");
    lull_options options = {.settings = settings};
    if (chosen->boxes_words) options = (lull_options){settings, BOX_MASK, BOX_TAG, ~BOX_MASK};
    INSIST(lull_heap_create(&options, &run.heap) == LULL_OK);
    free(settings);
    mutator_run_main(run_rounds);
    REQUIRE(lull_heap_destroy(run.heap) == LULL_OK, "lull_heap_destroy: %s", lull_last_error());
}
