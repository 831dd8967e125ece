// The verifier's hash table, from a pair of words to a record. Entries are never removed. By STOP-UNLOCKED, it never
// calls malloc.
#ifndef LULL_CORE_VERIFY_FACTS_H
#define LULL_CORE_VERIFY_FACTS_H

#include <lull/base.h>

typedef struct {
    uintptr_t owner; // not 0
    size_t key;
    const void *slot;
    unsigned flags;
} lull_fact;

// Starts zeroed. An unused entry's owner is 0.
typedef struct {
    lull_fact *entries;
    size_t count, capacity;
} lull_fact_table;

lull_fact *lull_facts_find(const lull_fact_table *table, uintptr_t owner, size_t key);
// The entry, with no slot or flags if it is new; NULL when out of memory.
lull_fact *lull_facts_add(lull_fact_table *table, uintptr_t owner, size_t key);
void lull_facts_clear(lull_fact_table *table); // it keeps its memory
void lull_facts_free(lull_fact_table *table);

#endif
