// The results.json that a sweep left behind.
#ifndef LULL_TOOLS_LAB_SAVED_H
#define LULL_TOOLS_LAB_SAVED_H

#include "sweep.h"

// Whether the path is a sweep's results, or the folder that holds them.
bool is_saved_sweep(const char *path);

// Fills in a plan, and returns its sweep, with the traces and all figures but with no repeats. Dies on a file that is
// damaged or too new.
sweep saved_sweep_read(const char *path, plan *out);

// Removes the traces and percentiles that the folder's results name and that the new sweep has not replaced.
void saved_sweep_remove(const char *directory, const sweep *kept);

#endif
