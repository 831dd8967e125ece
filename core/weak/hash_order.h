// How weak maps and intern sets spread a hash over stripes and buckets, and the order in which they are iterated.
//
// Both are striped linear hash tables: the top bits of a hash choose the stripe, and its low bits the bucket. A hash's
// position has those low bits in reverse, so a bucket is a range of positions however often it is split or merged.
#ifndef LULL_CORE_WEAK_HASH_ORDER_H
#define LULL_CORE_WEAK_HASH_ORDER_H

#include <lull/tables.h>

#include "base/hash.h"

enum {
    LULL_STRIPE_BITS = 4, // more stripes would contend less, but make an empty table larger than a kilobyte and a half
    LULL_STRIPES = 1 << LULL_STRIPE_BITS,
};

// One to one, and every bit of the result depends on every bit of the word.
static inline uint64_t lull_table_mix(uint64_t word) {
    uint64_t hash = lull_hash(word ^ word >> 32);
    return hash ^ hash >> 32;
}

static inline size_t lull_stripe_of(uint64_t hash) { return hash >> (64 - LULL_STRIPE_BITS); }
static inline size_t lull_top_bit(size_t number) { return (size_t)1 << (63 - __builtin_clzl(number)); }

static inline size_t lull_bucket_of(uint64_t hash, size_t buckets) {
    size_t half = lull_top_bit(buckets), bucket = hash & (2 * half - 1);
    return bucket < buckets ? bucket : bucket - half;
}

// It is its own inverse.
static inline uint64_t lull_position_of(uint64_t hash) {
    uint64_t bits = __builtin_bswap64(hash);
    bits = (bits & UINT64_C(0x0f0f0f0f0f0f0f0f)) << 4 | (bits >> 4 & UINT64_C(0x0f0f0f0f0f0f0f0f));
    bits = (bits & UINT64_C(0x3333333333333333)) << 2 | (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits & UINT64_C(0x5555555555555555)) << 1 | (bits >> 1 & UINT64_C(0x5555555555555555));
    return (hash & ~(UINT64_MAX >> LULL_STRIPE_BITS)) | bits >> LULL_STRIPE_BITS;
}

// Entries of one position go by a rank, and a cursor is the least entry that is still to come.
static inline bool lull_cursor_precedes(lull_cursor one, lull_cursor other) {
    return one.position < other.position || (one.position == other.position && one.rank < other.rank);
}

// Moves it to the start of the next bucket. Its stripe has that many.
static inline void lull_cursor_leave_bucket(lull_cursor *cursor, size_t buckets) {
    size_t half = lull_top_bit(buckets);
    bool is_split = (lull_position_of(cursor->position) & (half - 1)) < buckets - half;
    uint64_t within = UINT64_MAX >> (LULL_STRIPE_BITS + __builtin_ctzl(half) + is_split);
    *cursor = (lull_cursor){.position = (cursor->position | within) + 1};
    cursor->has_ended = !cursor->position;
}

#endif
