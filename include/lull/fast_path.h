/* What the inline allocation, barrier and poll read. Programs do not use these names themselves. */
#ifndef LULL_FAST_PATH_H
#define LULL_FAST_PATH_H

#include "base.h"

enum {
    LULL_GRANULE_BYTES = 16,          /* the alignment of objects; each granule has a side byte */
    LULL_CARD_BYTES = 128,            /* the barrier remembers stores by card */
    LULL_FILTER_SPAN_BYTES = 1 << 16, /* the barrier's filter has a byte for each such span in 4 GiB */
    LULL_FILTER_BYTES = 1 << 16,
    LULL_INLINE_MAX_BYTES = 256, /* larger objects take the call */
};

#ifdef __aarch64__
#define LULL_ADDRESS_MASK (UINTPTR_MAX >> 8)
#else
#define LULL_ADDRESS_MASK UINTPTR_MAX
#endif

/* Zeroed cells of one type and size class, handed out from cursor up to limit. */
typedef struct {
    char *cursor, *limit;
} lull_run;

/* The start of every lull_thread. Only poll and finalizers_due are written while the thread runs by any other. */
typedef struct {
    uint32_t poll;           /* not 0: take the slow path */
    uint32_t row_count;      /* types whose id is below this have a row */
    lull_run **rows;         /* by type id, then size class */
    const uint8_t *filter;   /* by lull_filter_index of a word; 0: storing it needs no barrier */
    uintptr_t first_granule; /* the heap's */
    size_t granule_count;    /* 0 when every holder needs the barrier */
    const uint8_t *sides;    /* by granule, counted from first_granule */
    uintptr_t card_bias;     /* a slot's card is the byte at card_bias + address / LULL_CARD_BYTES */
    uint8_t newborn_tag;     /* the side byte of a newborn object; one with a trace callback has another bit too */
    uint8_t uncarded;        /* a holder with any of these bits in its side byte cannot go by cards */
    uint8_t card_stamp;      /* in the cards that are remembered */
    uint8_t finalizers_due;
    struct lull_frame *frames;
} lull_thread_head;

#define LULL_HEAD(self) ((lull_thread_head *)(void *)(self))

static inline uint32_t lull_poll_word(lull_thread *self) {
    /* Relaxed: the slow path reads it again. */
    return __atomic_load_n(&LULL_HEAD(self)->poll, __ATOMIC_RELAXED);
}

static inline uint32_t lull_filter_index(uintptr_t word) { return (uint32_t)word / LULL_FILTER_SPAN_BYTES; }

/* An address without the bits that the processor ignores. */
static inline uintptr_t lull_plain_address(const void *address) { return (uintptr_t)address & LULL_ADDRESS_MASK; }

static inline bool lull_needs_barrier(lull_thread *self, const void *holder, const void *slot, uintptr_t value) {
    /* Relaxed: the filter and the side byte were written before their objects could reach this thread, and the next
     * pause finds a stamped card in the log of whoever stamped it. */
    const lull_thread_head *head = LULL_HEAD(self);
    if (!LULL_RARELY(__atomic_load_n(&head->filter[lull_filter_index(value)], __ATOMIC_RELAXED))) return false;
    size_t granule = lull_plain_address(holder) / LULL_GRANULE_BYTES - head->first_granule;
    if (LULL_RARELY(granule >= head->granule_count)) return true;
    uint8_t side = __atomic_load_n(&head->sides[granule], __ATOMIC_RELAXED);
    /* A slot at a constant offset is the holder's own. Any other that a callback reports may be an old object's too. */
    if (__builtin_constant_p((uintptr_t)slot - (uintptr_t)holder) ? side & head->newborn_tag
                                                                  : side == head->newborn_tag)
        return false;
    const uint8_t *card = (const uint8_t *)(head->card_bias + lull_plain_address(slot) / LULL_CARD_BYTES);
    return side & head->uncarded || __atomic_load_n(card, __ATOMIC_RELAXED) != head->card_stamp;
}

#endif
