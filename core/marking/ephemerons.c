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

enum { PAIR_WORDS = sizeof(lull_ephemeron) / sizeof(uintptr_t) };

static lull_ephemeron *pair_at(lull_chunk *chunk, size_t entry) { return (lull_ephemeron *)&chunk->entries[entry]; }
static bool has_room(const lull_chunk *chunk) { return lull_chunk_count(chunk) + PAIR_WORDS <= LULL_CHUNK_ENTRIES; }

// Each leads to the one after it already.
void lull_pairs_set_aside(lull_marking *marking, lull_new_pairs *pairs) {
    lull_chunk *chunk = pairs->chunk;
    size_t end = lull_chunk_count(chunk);
    lull_ephemeron_set_next(
        pair_at(chunk, end - PAIR_WORDS),
        atomic_exchange_explicit(&marking->grey.undecided, pair_at(chunk, pairs->first), memory_order_relaxed));
    lull_lock(&marking->pairs_lock);
    chunk->next = marking->pairs;
    marking->pairs = chunk;
    marking->pair_count += (end - pairs->first) / PAIR_WORDS;
    lull_unlock(&marking->pairs_lock);
    pairs->chunk = NULL;
}

// It fills up the latest chunk if it can, since markers come and go.
static bool take_chunk(lull_marking *marking, lull_new_pairs *pairs) {
    lull_lock(&marking->pairs_lock);
    pairs->chunk = marking->pairs && has_room(marking->pairs) ? marking->pairs : NULL;
    if (pairs->chunk) marking->pairs = pairs->chunk->next;
    lull_unlock(&marking->pairs_lock);
    if (!pairs->chunk) pairs->chunk = lull_chunk_new(&marking->chunks, LULL_CHUNK_GREY, &(uintptr_t){0}, 0);
    if (pairs->chunk) pairs->first = lull_chunk_count(pairs->chunk);
    return pairs->chunk;
}

bool lull_pairs_add(lull_marking *marking, lull_new_pairs *pairs, size_t key, uintptr_t value) {
    if (!pairs->chunk && !take_chunk(marking, pairs)) return false;
    size_t count = lull_chunk_count(pairs->chunk);
    lull_ephemeron *pair = pair_at(pairs->chunk, count);
    *pair = (lull_ephemeron){.key.referent = key, .value = value, .link = pair + 1};
    atomic_store_explicit(&pairs->chunk->count, (uint32_t)(count + PAIR_WORDS),
                          memory_order_relaxed); // it holds the chunk
    if (!has_room(pairs->chunk)) lull_pairs_set_aside(marking, pairs);
    return true;
}

void lull_ephemerons_forget(lull_marking *marking) {
    lull_waiting_keys_reset(&marking->waiting_keys);
    lull_lock(&marking->pairs_lock);
    for (lull_chunk *chunk; (chunk = marking->pairs); lull_chunk_free(&marking->chunks, chunk))
        marking->pairs = chunk->next;
    marking->pair_count = 0;
    lull_unlock(&marking->pairs_lock);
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
    lull_lock(&marking->pairs_lock);
    size_t expected = marking->pair_count;
    lull_unlock(&marking->pairs_lock);
    lull_waiting_keys_expect(&marking->waiting_keys, expected);
    for (lull_ephemeron *next; each; each = next) {
        next = lull_ephemeron_next(each);
        if (await_key(marking->memory, lull_weak_referent(&each->key)))
            lull_waiting_keys_add(&marking->waiting_keys, each);
        else
            tracer->visit(tracer, &each->value, 1);
    }
}
