// A scenario adds steps of its own to the ordinary ones. A new one is a file in scenarios/ that ends with
//
//     SCENARIO(.name = "mine", .summary = "for --help", .step = step, .period = 16)
//
// The scenario "mixed" takes the steps of all that are not .alone.
#ifndef LULL_STRESS_DRIVER_SCENARIO_H
#define LULL_STRESS_DRIVER_SCENARIO_H

#include "stress/driver/graph.h"

// The NaN-boxing of a heap whose scenario has boxes_words.
#define BOX_MASK UINT64_C(0xffff000000000000)
#define BOX_TAG UINT64_C(0xfffc000000000000)

// On the main thread, while there is no other mutator. An audit follows each of the two ends, and expects
// that every object with no record is garbage by then. The last comes in a child of fork, on its only thread.
typedef enum { RUN_BEGINS, ROUND_BEGINS, ROUND_ENDS, RUN_ENDS, HEAP_IS_EMPTY, CHILD_HAS_COLLECTED, MOMENTS } moment;

typedef struct scenario {
    const char *name, *summary;
    void (*step)(mutator *m);
    unsigned period; // one step in so many is the scenario's own
    void (*at[MOMENTS])(mutator *main);
    const char *settings;
    unsigned threads; // 0 for the default
    bool boxes_words;
    bool runs_short; // calls may fail for lack of memory
    bool alone, mixes_all;
    struct scenario *next;
} scenario;

#define SCENARIO(...)                                             \
    __attribute__((constructor)) static void add_scenario(void) { \
        static scenario added = {__VA_ARGS__};                    \
        scenarios_add(&added);                                    \
    }

extern scenario *scenarios; // by name
void scenarios_add(scenario *added);
const scenario *scenario_named(const char *name); // or NULL

// For the scenarios of this run.
void scenarios_notify(mutator *main, moment now);
bool scenarios_step(mutator *m); // false if it is the turn of an ordinary step

#endif
