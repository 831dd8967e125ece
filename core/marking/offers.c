#include "core/marking/offers.h"

#include <string.h>

#include "base/race_window.h"

// It looks first, so that a place which is of no use stays in its owner's cache.
static bool seize(lull_offer *offer, unsigned from) {
    __typeof__(atomic_load(&offer->state)) expected = from;
    bool seized = atomic_load_explicit(&offer->state, memory_order_relaxed) == expected &&
                  atomic_compare_exchange_strong_explicit(&offer->state, &expected, LULL_OFFER_BUSY,
                                                          memory_order_acquire, memory_order_relaxed);
    if (seized) LULL_RACE_WINDOW("offer seized");
    return seized;
}

bool lull_offer_make(lull_offer *offer, const uintptr_t *entries, size_t count) {
    if (!seize(offer, LULL_OFFER_EMPTY)) return false;
    offer->count = count;
    memcpy(offer->entries, entries, count * sizeof *entries);
    atomic_store_explicit(&offer->state, LULL_OFFER_FULL, memory_order_release);
    return true;
}

size_t lull_offer_take(lull_offer *offer, uintptr_t *entries) {
    if (!seize(offer, LULL_OFFER_FULL)) return 0;
    size_t count = offer->count;
    memcpy(entries, offer->entries, count * sizeof *entries);
    atomic_store_explicit(&offer->state, LULL_OFFER_EMPTY, memory_order_release);
    return count;
}
