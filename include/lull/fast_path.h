/* What the inline allocation, barrier and poll read. Programs do not use these names themselves. */
#ifndef LULL_FAST_PATH_H
#define LULL_FAST_PATH_H

#include "base.h"

enum {
    LULL_GRANULE_BYTES = 16,     /* the alignment of objects; each granule has a side byte */
    LULL_BLOCK_BYTES = 1 << 16,  /* a block holds one type and size class */
    LULL_FILTER_BYTES = 1 << 16, /* the barrier's filter has a byte for each block in 4 GiB */
    LULL_INLINE_MAX_BYTES = 256, /* larger objects take the call */
};

/* Zeroed cells of one type and size class, handed out from cursor up to limit. */
typedef struct {
    char *cursor, *limit;
} lull_run;

/* The start of every lull_thread. Only poll is written while the thread runs by any other. */
typedef struct {
    uint32_t poll;         /* not 0: take the slow path */
    uint32_t row_count;    /* types whose id is below this have a row */
    lull_run **rows;       /* by type id, then size class */
    const uint8_t *filter; /* by lull_filter_index of a word; 0: storing it needs no barrier */
    uintptr_t side_bias;   /* an object's side byte is at side_bias + address / LULL_GRANULE_BYTES */
    uint8_t newborn_tag;   /* in the side byte of objects that need no barrier */
    struct lull_frame *frames;
} lull_thread_head;

#define LULL_HEAD(self) ((lull_thread_head *)(void *)(self))

static inline uint32_t lull_poll_word(lull_thread *self) {
    /* Relaxed: the slow path reads it again. */
    return __atomic_load_n(&LULL_HEAD(self)->poll, __ATOMIC_RELAXED);
}

static inline uint32_t lull_filter_index(uintptr_t word) { return (uint32_t)word / LULL_BLOCK_BYTES; }

static inline bool lull_needs_barrier(lull_thread *self, const void *holder, uintptr_t value) {
    /* Relaxed: both bytes were written before their objects could reach this thread. */
    const lull_thread_head *head = LULL_HEAD(self);
    if (!__atomic_load_n(&head->filter[lull_filter_index(value)], __ATOMIC_RELAXED)) return false;
    if (!holder || !head->newborn_tag) return true; /* no tag: verify=on, where holder may be any address */
    const uint8_t *side = (const uint8_t *)(head->side_bias + (uintptr_t)holder / LULL_GRANULE_BYTES);
    return !(__atomic_load_n(side, __ATOMIC_RELAXED) & head->newborn_tag);
}

#endif
