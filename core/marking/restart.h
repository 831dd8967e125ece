// Taking a new snapshot within a cycle, and marking again what an interrupted marker may have left half done.
#ifndef LULL_CORE_MARKING_RESTART_H
#define LULL_CORE_MARKING_RESTART_H

#include "core/marking/marking.h"

// With the world stopped, every run retired and no marker active: condemns the newborn objects too, keeps the marks
// made so far, and goes back to reading roots. Unless the marked objects are all scanned again, the remembered sets
// must have every slot of theirs that refers to an unmarked object.
void lull_marking_restart(lull_marking *marking, bool scans_all_again);

// For the collector, while no other marker can be active: leaves every marked object to be scanned again.
void lull_marking_scan_all_again(lull_marking *marking);

#endif
