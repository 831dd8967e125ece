// Taking a new snapshot within a cycle, and marking again what an interrupted marker may have left half done.
#ifndef LULL_CORE_MARKING_RESTART_H
#define LULL_CORE_MARKING_RESTART_H

#include "core/marking/marking.h"

// With the world stopped, every run retired and no marker active: condemns the newborn objects too, keeps the marks
// made so far, and goes back to reading roots. In a watchful cycle, the remembered set has every slot of a marked
// object that refers to an unmarked one. After a fork, all must be scanned again.
void lull_marking_restart(lull_marking *marking, bool after_fork);

// A marked object that may share slots can gain references with no store. A young cycle has remembered those by value.
static inline bool lull_marking_restart_rescans(const lull_marking *marking) {
    return marking->memory->full && lull_flag(&marking->memory->types.may_share);
}

// For the collector, while no other marker can be active: leaves every marked object to be scanned again.
void lull_marking_scan_all_again(lull_marking *marking);

#endif
