// Size classes: steps of 16 bytes up to 256, then eight to each doubling, so that no size grows by more than an eighth.
#ifndef LULL_CORE_MEMORY_SIZE_CLASS_H
#define LULL_CORE_MEMORY_SIZE_CLASS_H

#include <lull/fast_path.h>

enum {
    LULL_LINEAR_CLASSES = LULL_INLINE_MAX_BYTES / LULL_GRANULE_BYTES,
    LULL_SIZE_CLASSES = LULL_LINEAR_CLASSES + 7 * 8,
    LULL_SMALL_MAX_BYTES = LULL_INLINE_MAX_BYTES << 7, // larger objects get whole pages
};

// The smallest class that holds size, which is at most LULL_SMALL_MAX_BYTES.
static inline unsigned lull_size_class(size_t size) {
    size_t last_byte = size - (size != 0);
    if (size <= LULL_INLINE_MAX_BYTES) return (unsigned)(last_byte / LULL_GRANULE_BYTES);
    unsigned doubling = 63 - (unsigned)__builtin_clzl(last_byte / LULL_INLINE_MAX_BYTES);
    unsigned eighth = (unsigned)(last_byte / (LULL_INLINE_MAX_BYTES / 8) >> doubling) - 8;
    return LULL_LINEAR_CLASSES + doubling * 8 + eighth;
}

static inline size_t lull_class_bytes(unsigned size_class) {
    if (size_class < LULL_LINEAR_CLASSES) return (size_t)(size_class + 1) * LULL_GRANULE_BYTES;
    unsigned step = size_class - LULL_LINEAR_CLASSES;
    return (size_t)(LULL_INLINE_MAX_BYTES / 8) * (9 + step % 8) << step / 8;
}

#endif
