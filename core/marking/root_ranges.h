// The ranges of slots that a program registers as roots. Plain ones are copied inside the pause. Barriered ones count
// as old holders, so only a full cycle reads them, beside the mutators.
#ifndef LULL_CORE_MARKING_ROOT_RANGES_H
#define LULL_CORE_MARKING_ROOT_RANGES_H

#include "base/list.h"
#include "core/marking/root_readers.h"

typedef struct {
    lull_marking *marking; // fixed
    lull_mutex lock;       // guards the rest
    struct cds_list_head plain, barriered;
    struct cds_list_head due; // barriered, and still to be read in this cycle
    void *by_address;         // a tree of tsearch's, which has the newest range at each address
    size_t plain_slots;
    uint64_t snapshots; // from scratch
} lull_root_ranges;

void lull_root_ranges_init(lull_root_ranges *ranges, lull_marking *marking);
void lull_root_ranges_destroy(lull_root_ranges *ranges);
lull_result lull_root_ranges_add(lull_root_ranges *ranges, const void *slots, size_t count, bool barriered);
lull_result lull_root_ranges_remove(lull_root_ranges *ranges, const void *slots);

// With the world stopped.
void lull_root_ranges_visit(lull_root_ranges *ranges, lull_tracer *tracer);

// Before the pause: pages in the memory for the copy.
void lull_root_ranges_prepare(lull_root_ranges *ranges);

// Inside the pause: shows the plain ones, and makes the others due if the snapshot is from scratch.
void lull_root_ranges_flip(lull_root_ranges *ranges, lull_tracer *tracer);
void lull_root_ranges_visit_due(lull_root_ranges *ranges, lull_tracer *tracer);

#endif
