// What a walk of the heap can tell. Each call runs the walk on, and sets reach->failed if it lacks memory.
#ifndef LULL_CORE_INSPECT_CENSUS_H
#define LULL_CORE_INSPECT_CENSUS_H

#include "core/inspect/reach.h"

// census.c. NULL if the walk failed.
lull_census *lull_reach_census(lull_reach *reach);

// retention.c. The walk keeps paths. search stops at the object, and says whether it got there. path
// traces it back, or says that no root reaches it; NULL if the walk failed.
bool lull_reach_search(lull_reach *reach, size_t object);
lull_path *lull_reach_path(lull_reach *reach, size_t object);

#endif
