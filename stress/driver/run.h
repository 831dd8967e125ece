// A run: one scenario on one heap, in rounds. In a round, fresh threads mutate the shared graph while the
// main thread asks for cycles. After each, the main thread alone audits the heap against the model.
#ifndef LULL_STRESS_DRIVER_RUN_H
#define LULL_STRESS_DRIVER_RUN_H

#include <lull.h>

#include "base/clock.h"
#include "stress/driver/board.h"

typedef struct {
    const struct scenario *scenario;
    const char *settings; // on top of the scenario's own
    uint64_t seed;
    unsigned threads; // 0: the scenario's own number
    int64_t duration_ns;
} run_plan;

typedef struct {
    run_plan plan;                                     // fixed
    lull_heap *heap;                                   // fixed while there are mutators
    enum { HURRIED, YIELDING, NAPPING, TEMPOS } tempo; // what mutators do between batches of steps; likewise
    // Relaxed, all four: they publish nothing.
    _Atomic bool round_over;
    _Atomic bool auditing;          // finalizers start no cycle, and no failure is injected
    _Atomic bool system_has_failed; // a failure was injected, so any call may report a shortage
    _Atomic bool retrying;          // the last TRY failed, so none is injected, and INSIST ends
} run_state;

extern run_state run;

void run_scenario(void);
lull_type define_type(lull_layout layout);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

// Returns succeeded. A failure ends the run, unless the plan explains it and the call gave a reason.
bool accept_outcome(bool succeeded, const char *call);
#define TRY(succeeds) accept_outcome(succeeds, #succeeds)
#define INSIST(succeeds) \
    do {                 \
    } while (!TRY(succeeds))

// The driver's own memory, zeroed.
void *must_allocate(size_t bytes);

// splitmix64's finalizer.
static inline uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t next_random(uint64_t *state) { return scramble(*state += UINT64_C(0x9e3779b97f4a7c15)); }

#endif
