#include "stats/catalogue.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/pages.h"

enum { FIRST_BUCKET_BITS = 10, MOST_BUCKET_BITS = 31 };

typedef struct {
    size_t offset, bytes;
    uint64_t hash;
} entry;

static const entry *entry_at(const lull_catalogue *catalogue, size_t number) {
    return (const entry *)catalogue->entries.items + number;
}

static uint64_t hash_of(const char *key, size_t bytes) {
    uint64_t hash = bytes;
    for (size_t done = 0; done < bytes; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, key + done, lull_least(bytes - done, sizeof word));
        hash = lull_hash(hash ^ word);
    }
    return hash;
}

const void *lull_catalogue_key(const lull_catalogue *catalogue, size_t number, size_t *bytes) {
    if (bytes) *bytes = entry_at(catalogue, number)->bytes;
    return (const char *)catalogue->keys.items + entry_at(catalogue, number)->offset;
}

// The key's bucket, or the free one that it would take.
static uint32_t *bucket_for(const lull_catalogue *catalogue, const void *key, size_t bytes, uint64_t hash) {
    size_t mask = ((size_t)1 << catalogue->bucket_bits) - 1;
    for (size_t i = hash >> (64 - catalogue->bucket_bits);; i = (i + 1) & mask) {
        uint32_t *bucket = &catalogue->buckets[i];
        if (!*bucket) return bucket;
        const entry *there = entry_at(catalogue, *bucket - 1);
        if (there->hash == hash && there->bytes == bytes &&
            memcmp(lull_catalogue_key(catalogue, *bucket - 1, NULL), key, bytes) == 0)
            return bucket;
    }
}

static void free_buckets(lull_catalogue *catalogue) {
    lull_pages_unmap(catalogue->buckets, sizeof(uint32_t) << catalogue->bucket_bits);
}

static bool grow(lull_catalogue *catalogue) {
    unsigned bits = catalogue->buckets ? catalogue->bucket_bits + 1 : FIRST_BUCKET_BITS;
    uint32_t *buckets = bits <= MOST_BUCKET_BITS ? lull_pages_map(sizeof(uint32_t) << bits, 1) : NULL;
    if (!buckets) return false;
    free_buckets(catalogue);
    catalogue->buckets = buckets;
    catalogue->bucket_bits = bits;
    for (size_t i = 0; i < catalogue->count; i++) {
        const entry *each = entry_at(catalogue, i);
        *bucket_for(catalogue, lull_catalogue_key(catalogue, i, NULL), each->bytes, each->hash) = (uint32_t)i + 1;
    }
    return true;
}

size_t lull_catalogue_find(const lull_catalogue *catalogue, const void *key, size_t bytes) {
    uint32_t found = catalogue->buckets ? *bucket_for(catalogue, key, bytes, hash_of(key, bytes)) : 0;
    return found ? found - 1 : LULL_NO_ENTRY;
}

size_t lull_catalogue_add(lull_catalogue *catalogue, const void *key, size_t bytes) {
    bool is_full = !catalogue->buckets || catalogue->count >> (catalogue->bucket_bits - 1);
    if (is_full && !grow(catalogue)) return lull_catalogue_find(catalogue, key, bytes);
    entry added = {catalogue->keys.bytes, bytes, hash_of(key, bytes)};
    uint32_t *bucket = bucket_for(catalogue, key, bytes, added.hash);
    if (*bucket) return *bucket - 1;
    size_t padded = lull_round_up(bytes + 1, sizeof(uint64_t));
    if (!lull_page_list_reserve(&catalogue->keys, padded) ||
        !lull_page_list_add(&catalogue->entries, &added, sizeof added))
        return LULL_NO_ENTRY;
    lull_page_list_add(&catalogue->keys, key, bytes);
    catalogue->keys.bytes = added.offset + padded;
    *bucket = (uint32_t)++catalogue->count;
    return catalogue->count - 1;
}

bool lull_catalogue_copy_keys(lull_catalogue *to, const lull_catalogue *from) {
    *to = (lull_catalogue){.count = from->count};
    return lull_page_list_add(&to->keys, from->keys.items, from->keys.bytes) &&
           lull_page_list_add(&to->entries, from->entries.items, from->entries.bytes);
}

void lull_catalogue_free(lull_catalogue *catalogue) {
    lull_page_list_free(&catalogue->keys);
    lull_page_list_free(&catalogue->entries);
    free_buckets(catalogue);
    *catalogue = (lull_catalogue){0};
}
