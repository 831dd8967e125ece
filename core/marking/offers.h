// Offers: how busy markers pass work to each other with no lock. Each leaves some entries in a place of its own, and
// one that runs out takes another's.
//
// OFFER-HELD: only active markers fill or take an offer, and each empties its own place before it leaves. So for the
// end of marking, offered work is some active marker's.
#ifndef LULL_CORE_MARKING_OFFERS_H
#define LULL_CORE_MARKING_OFFERS_H

#include <stdint.h>

#include "base/lock.h"

enum {
    LULL_OFFERS = 16,        // as many as the default workers; further markers share places
    LULL_OFFER_ENTRIES = 64, // the oldest of a stack, which lead to enough work to pay for a cache miss or two
};

// It starts zeroed.
typedef struct {
    // Whoever makes it busy, with acquire, has the rest until it stores another state, with release.
    LULL_OWN_LINE _Atomic enum { LULL_OFFER_EMPTY, LULL_OFFER_BUSY, LULL_OFFER_FULL } state;
    size_t count;
    uintptr_t entries[LULL_OFFER_ENTRIES];
} lull_offer;

// False if the place is in use.
bool lull_offer_make(lull_offer *offer, const uintptr_t *entries, size_t count);

// How many it has moved to entries.
size_t lull_offer_take(lull_offer *offer, uintptr_t *entries);

#endif
