// Strays: words that markers take for references, but that point where there is no object. They are most likely
// integers, and would keep whatever came to lie there. So large objects keep off the pages that the last marking found
// strays for. Only a heap whose objects have no layouts needs this.
#ifndef LULL_CORE_MEMORY_STRAYS_H
#define LULL_CORE_MEMORY_STRAYS_H

#include "core/memory/page_pool.h"

// Before the first allocation. False when out of memory.
bool lull_strays_start(lull_page_pool *pool);

// Before and after each marking.
void lull_strays_forget(lull_page_pool *pool);
void lull_strays_shun(lull_page_pool *pool);

#endif
