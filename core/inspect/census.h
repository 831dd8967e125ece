// What a walk of the heap can tell. Each answer is drafted inside the stop, which runs the walk on, and is finished
// after it. The draft starts empty, and stays so if memory is short. Finishing frees it, and then gives NULL.
#ifndef LULL_CORE_INSPECT_CENSUS_H
#define LULL_CORE_INSPECT_CENSUS_H

#include "core/inspect/reach.h"

// census.c.
void lull_census_draft(lull_reach *reach, lull_page_list *draft);
lull_census *lull_census_finish(lull_page_list *draft, const lull_types *types);

// retention.c. The walk keeps paths. search stops at the object, and says whether it got there. The path
// traces it back, or says that no root reaches it.
bool lull_reach_search(lull_reach *reach, size_t object);
void lull_path_draft(lull_reach *reach, size_t object, lull_page_list *draft);
lull_path *lull_path_finish(lull_page_list *draft);

#endif
