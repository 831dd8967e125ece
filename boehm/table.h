// A table of entries by address. They lie side by side in the order of their adding, so a cycle reads them quickly. It
// never calls malloc, and a cycle leaves the index for the next lookup to rebuild, outside the stop.
//
// Threads: guarded by the allocation lock.
#ifndef LULL_BOEHM_TABLE_H
#define LULL_BOEHM_TABLE_H

#include <stdint.h>

#include "base/page_list.h"

// It starts zeroed but for entry_bytes. An entry's first word is its key, which is 0 once it is removed.
typedef struct {
    size_t entry_bytes;
    lull_page_list entries, index; // the second has the numbers of entries, from 1, by hash
    unsigned index_bits;           // 0 while the index is out of date
    int64_t charged_bytes;
} boehm_table;

// An entry stays where it is until the next add or sift. NULL if there is none, and for the second when out of memory.
void *boehm_table_find(boehm_table *table, const void *key);
void *boehm_table_add(boehm_table *table, const void *key); // key is absent; the caller fills in the rest

static inline void boehm_table_remove(void *entry) { *(void **)entry = NULL; }

// Shows each entry to keep, and drops those that it refuses.
void boehm_table_sift(boehm_table *table, bool (*keep)(void *entry, void *data), void *data);

#endif
