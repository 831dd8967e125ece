// The one hash of a word. A table takes the top bits, which are the best mixed.
#ifndef LULL_BASE_HASH_H
#define LULL_BASE_HASH_H

#include <stdint.h>

// One to one. The factor is 2^64 divided by the golden ratio.
static inline uint64_t lull_hash(uint64_t word) {
    uint64_t hash = word * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
