// Offers: three markers split, offer and steal work, and leave. Two of them share a place.
//
// Mirrors core/marking/offers.c: seize, lull_offer_make, lull_offer_take
// Mirrors core/marking/marker.c: share, steal, lull_marker_leave
//
// Checked: OFFER-HELD, so that no work is left once no marker is active and the pool is empty.
//
// Broken LEAVES_ITS_OFFER: assertion violated
// Broken STEALS_WHILE_IDLE: assertion violated

#define EMPTY 0
#define BUSY 1
#define FULL 2

byte state[2], pool = 3, undone = 3, markers;

inline take(place) {
    atomic { state[place] == FULL -> state[place] = BUSY };
    work++;
    state[place] = EMPTY
}

active[3] proctype marker() {
    byte work, own = _pid % 2;
    bool is_active;
end:
    do
    :: atomic { pool -> work++; pool--; markers = markers + !is_active; is_active = true }
    :: atomic { work -> work--; undone-- }
    :: atomic { work && is_active && state[own] == EMPTY -> state[own] = BUSY }; work--; state[own] = FULL
#ifdef STEALS_WHILE_IDLE
    :: take(1 - own)
#else
    :: is_active ->
       if
       :: take(1 - own)
       :: else
       fi
#endif
    :: is_active ->
#ifndef LEAVES_ITS_OFFER
       if
       :: take(own)
       :: else
       fi;
#endif
       atomic { pool = pool + work; work = 0; markers--; is_active = false; assert(markers || pool == undone) }
    od
}
