// Numbers distinct keys, from 0 in the order in which they first come. It calls no malloc.
#ifndef LULL_STATS_CATALOGUE_H
#define LULL_STATS_CATALOGUE_H

#include <stdint.h>

#include "base/page_list.h"

#define LULL_NO_ENTRY SIZE_MAX

// All zero is empty.
typedef struct {
    lull_page_list keys, entries;
    uint32_t *buckets; // each is an entry's number plus 1, or 0; at most half are in use
    unsigned bucket_bits;
    size_t count;
} lull_catalogue;

// Both give LULL_NO_ENTRY: the first if the key is not there, and the second if there is no memory to add it.
size_t lull_catalogue_find(const lull_catalogue *catalogue, const void *key, size_t bytes);
size_t lull_catalogue_add(lull_catalogue *catalogue, const void *key, size_t bytes);
// It is aligned for a word, and lasts until the next addition. bytes may be NULL.
const void *lull_catalogue_key(const lull_catalogue *catalogue, size_t number, size_t *bytes);
// A copy that can only give its keys. False if there is no memory; it must still be freed.
bool lull_catalogue_copy_keys(lull_catalogue *to, const lull_catalogue *from);
void lull_catalogue_free(lull_catalogue *catalogue);

#endif
