// A marker: one thread's part in marking.
//
// It works in steps: objects wait in a ring while they are prefetched, the words of their slots are gathered
// while those words' side bytes are, and then all are marked and pushed. So their cache misses overlap.
// A stack that is full spills to the grey pool and, failing that, to LULL_SIDE_UNSCANNED.
//
// Threads: used by one thread. It reads only objects that were complete at the flip.
#ifndef LULL_CORE_MARKING_MARKER_H
#define LULL_CORE_MARKING_MARKER_H

#include "core/marking/ephemerons.h"

enum {
    LULL_MARKER_RING = 32,       // enough scans to outlast a cache miss
    LULL_MARKER_EDGES = 512,     // few enough that their side bytes are still in the first-level cache
    LULL_MARKER_STACK = 4096,    // eight chunks, so that a spill is rare
    LULL_MARKER_CALLBACKS = 128, // about what an assist meets in its slice
};

typedef struct {
    lull_tracer tracer;
    lull_marking *marking;
    const lull_memory *memory;
    lull_offer *offer;  // its place, or NULL for an assist, which is too short to need one
    bool may_call_back; // false for an assist, since a callback cannot be sliced
    bool active;        // in the grey pool's count
    size_t work;        // words scanned, roughly; only differences matter
    size_t holder;      // whose callback is running, if it may have weak slots; else LULL_NO_OBJECT
    lull_new_pairs pairs;
    // How it chooses between whole neighbourhoods and close ones.
    bool is_close;
    unsigned strides;
    unsigned periods;
    int64_t period_ns;
    size_t objects, neighbourhoods, near_objects; // scanned in this period; the last two only while it is not close
    int64_t cost[2];                              // a moving average of the time for 64 objects, by is_close
    size_t depth, ring_head, ring_tail, edge_count, callback_count;
    uintptr_t edges[LULL_MARKER_EDGES];         // offsets to be marked if they are in a condemned object
    uintptr_t ring[LULL_MARKER_RING];           // popped and prefetched
    uintptr_t callbacks[LULL_MARKER_CALLBACKS]; // objects with a callback that this marker may not call
    uintptr_t stack[LULL_MARKER_STACK];
} lull_marker;

// rank is 0 for the collector, and counts on through its workers.
enum { LULL_ASSIST_RANK = -1 };
void lull_marker_init(lull_marker *marker, lull_marking *marking, int rank);

bool lull_tracer_is_marker(const lull_tracer *tracer);

// Marks until the time comes (true), or it has no work and the pool none for it (false).
bool lull_marker_run(lull_marker *marker, int64_t until_ns);

// Gives the rest of its work to the pool, and stops counting as active.
void lull_marker_leave(lull_marker *marker);

// The collector's own jobs. For each, its marker must be active.
void lull_marker_add_slots(lull_marker *marker, const lull_slot *slots, size_t count);
void lull_marker_rescan(lull_marker *marker); // what was left unscanned

#endif
