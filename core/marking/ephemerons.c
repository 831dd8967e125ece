#include "core/marking/ephemerons.h"

static void set_aside(lull_marking *marking, lull_ephemeron *ephemeron) {
    lull_ephemeron *unlisted = NULL; // two markers may scan it, and only one may list it
    if (atomic_compare_exchange_strong_explicit(&ephemeron->link, &unlisted, ephemeron, memory_order_relaxed,
                                                memory_order_relaxed))
        lull_ephemeron_set_next(ephemeron,
                                atomic_exchange_explicit(&marking->grey.undecided, ephemeron, memory_order_relaxed));
}

void lull_ephemeron_scan(lull_marking *marking, lull_ephemeron *ephemeron, lull_tracer *tracer) {
    size_t key = lull_weak_referent(&ephemeron->key);
    if (key == LULL_CLEARED) return;
    if (lull_is_condemned(marking->memory, key))
        set_aside(marking, ephemeron);
    else
        tracer->visit(tracer, &ephemeron->value, 1);
}

void lull_ephemerons_wake(lull_marking *marking, size_t key, lull_tracer *tracer) {
    lull_ephemeron *each = lull_waiting_keys_bucket(&marking->waiting_keys, key);
    for (; each; each = lull_ephemeron_next(each))
        if (lull_weak_referent(&each->key) == key) tracer->visit(tracer, &each->value, 1);
}

// False if the key is marked. No other marker is active, but a log that has no chunk marks its objects itself, and
// may drop the flag. The rescan that follows such a log wakes the ephemerons of every object that it marked.
static bool await_key(const lull_memory *memory, size_t key) {
    uint8_t *side = lull_side_at(&memory->arena, key), was = lull_side_get(side);
    while (was & memory->colours.condemned)
        if (__atomic_compare_exchange_n(side, &was, was | LULL_SIDE_AWAITED, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    return false;
}

void lull_ephemerons_settle(lull_marking *marking, lull_tracer *tracer) {
    lull_ephemeron *each = atomic_exchange_explicit(&marking->grey.undecided, NULL, memory_order_relaxed);
    for (lull_ephemeron *next; each; each = next) {
        next = lull_ephemeron_next(each);
        if (await_key(marking->memory, lull_weak_referent(&each->key)))
            lull_waiting_keys_add(&marking->waiting_keys, each);
        else
            tracer->visit(tracer, &each->value, 1);
    }
}
