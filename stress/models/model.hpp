// What every Relacy model shares: its main, and the switch that weakens one memory order.
//
// A model is a rl::test_suite. Its plain fields are rl::var, so an access that no order protects is reported
// as a data race, and its atomics may return any stale value that C11 allows.
#ifndef LULL_STRESS_MODELS_MODEL_HPP
#define LULL_STRESS_MODELS_MODEL_HPP

#include <cstdio>
#include <initializer_list>
#include <iostream>
#include <relacy/relacy.hpp>

using rl::mo_acq_rel;
using rl::mo_acquire;
using rl::mo_relaxed;
using rl::mo_release;

// One memory order of the library, which a broken variant replaces by relaxed.
struct order {
    const char *site;
    rl::memory_order strength;
    bool weakened;

    operator rl::memory_order() const { return weakened ? mo_relaxed : strength; }
};

// Neither stream may allocate, since Relacy takes over operator new while it runs.
template <typename Model> bool survives(rl::iteration_t schedules, bool with_history, rl::test_params &params) {
    std::ostream nowhere(nullptr);
    params.iteration_count = schedules;
    params.execution_depth_limit = 100000;
    params.output_stream = with_history ? &std::cerr : &nowhere;
    params.progress_stream = &nowhere;
    return rl::simulate<Model>(params);
}

// The model must hold as it stands, and fail with each of the orders weakened in turn. Relacy seeds each
// schedule by its number, so a run repeats exactly.
template <typename Model>
int check(const char *name, rl::iteration_t schedules, std::initializer_list<order *> needed) {
    rl::test_params sound;
    if (!survives<Model>(schedules, false, sound)) {
        rl::test_params again;
        survives<Model>(schedules, true, again);
        std::fprintf(stderr, "%s: FAILED\n", name);
        return 1;
    }
    std::printf("%s: holds in %llu schedules\n", name, static_cast<unsigned long long>(schedules));

    for (order *each : needed) {
        rl::test_params broken;
        each->weakened = true;
        if (survives<Model>(schedules, false, broken)) {
            std::fprintf(stderr, "%s: FAILED to notice a relaxed %s\n", name, each->site);
            return 1;
        }
        each->weakened = false;
        std::printf("%s with a relaxed %s: caught, %s in schedule %llu\n", name, each->site,
                    rl::test_result_str(broken.test_result), static_cast<unsigned long long>(broken.stop_iteration));
    }
    return 0;
}

#endif
