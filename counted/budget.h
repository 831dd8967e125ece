// The account through which a counted space takes and returns all its memory.
#ifndef LULL_COUNTED_BUDGET_H
#define LULL_COUNTED_BUDGET_H

#include <stdlib.h>

#include "base/check.h"
#include "base/error.h"

typedef struct {
    size_t bytes;
    size_t limit_bytes; // 0 for none
} lull_rc_budget;

// As realloc: NULL leaves the memory as it was. Shrinking is allowed even over the limit.
static inline void *lull_rc_budget_resize(lull_rc_budget *budget, void *memory, size_t old_bytes, size_t new_bytes) {
    LULL_CHECK(new_bytes > 0); // realloc would free the memory
    size_t total = budget->bytes - old_bytes + new_bytes;
    if (new_bytes > old_bytes && budget->limit_bytes && total > budget->limit_bytes) return NULL;
    void *resized = realloc(memory, new_bytes);
    if (resized) budget->bytes = total;
    return resized;
}

static inline void *lull_rc_budget_take(lull_rc_budget *budget, size_t bytes) {
    return lull_rc_budget_resize(budget, NULL, 0, bytes);
}

static inline void lull_rc_budget_return(lull_rc_budget *budget, void *memory, size_t bytes) {
    budget->bytes -= bytes;
    free(memory);
}

#endif
