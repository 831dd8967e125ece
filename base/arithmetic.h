// Small sums that every layer needs.
#ifndef LULL_BASE_ARITHMETIC_H
#define LULL_BASE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

// Both arguments have one type, and each is evaluated once.
#define lull_least(a, b) _Generic((a) + (b), size_t : lull_least_size, default : lull_least_signed)(a, b)
static inline size_t lull_least_size(size_t a, size_t b) { return a < b ? a : b; }
static inline int64_t lull_least_signed(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t lull_most(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t lull_clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : lull_least_signed(value, high);
}

static inline size_t lull_round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// For times and sizes alike, which users may set as high as INT64_MAX.
static inline int64_t lull_add_saturating(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

#endif
