// Kinds and descriptors. Each kind, and each descriptor of typed objects, is a type of the heap's.
#ifndef LULL_BOEHM_KINDS_H
#define LULL_BOEHM_KINDS_H

#include "boehm/heap.h"

// The first two numbers are fixed by gc_inline.h.
enum { BOEHM_ATOMIC, BOEHM_NORMAL, BOEHM_UNCOLLECTABLE, BOEHM_ATOMIC_UNCOLLECTABLE, BOEHM_PLAIN_KINDS };

// Fixed, but for its variant.
typedef struct boehm_kind {
    lull_type type;
    int number;
    GC_word descriptor;
    bool adds_size, is_uncollectable;
    size_t element_words;       // not 0: the descriptor is each element's
    struct boehm_kind *variant; // the next with this descriptor; guard: the allocation lock
} boehm_kind;

// Fixed by GC_init.
extern const boehm_kind *boehm_plain_kinds[BOEHM_PLAIN_KINDS];
extern GC_word boehm_freed_key;

// The tracer of the mark procedure or root hook that this thread is in, or NULL.
extern _Thread_local lull_tracer *boehm_tracer;

void boehm_kinds_start(void);
const boehm_kind *boehm_kind_numbered(int number, const char *call);
const boehm_kind *boehm_kind_of(size_t object);

// These two give NULL when out of memory. descriptor is not 0.
const boehm_kind *boehm_kind_for(GC_descr descriptor, size_t element_words);
const boehm_kind *boehm_uncollectable_form(const boehm_kind *kind);

// Its objects are never cleared.
static inline bool boehm_is_raw(const boehm_kind *kind) {
    return kind->number == BOEHM_ATOMIC || kind->number == BOEHM_ATOMIC_UNCOLLECTABLE;
}

// GC_free leaves a secret in a cell's second word, so that the cell is no root and no mark procedure sees it.
static inline GC_word boehm_freed_sign(const void *cell) { return (GC_word)cell ^ boehm_freed_key; }

// Relaxed: the program may be writing an object that is not freed.
static inline bool boehm_is_freed(const void *cell) {
    return lull_slot_read((const GC_word *)cell + 1) == boehm_freed_sign(cell);
}

#endif
