// The heap by type, as the sweeper counts it. Any thread may ask; beside a sweep the figures lie between two cycles'.
#ifndef LULL_CORE_INSPECT_TYPE_SIZES_H
#define LULL_CORE_INSPECT_TYPE_SIZES_H

#include "core/memory/types.h"
#include "stats/trace_events.h"

// The types with the most bytes that have outlasted a cycle, the largest first. Returns how many.
size_t lull_largest_types(const lull_types *types, lull_type_bytes *out, size_t most);

#endif
