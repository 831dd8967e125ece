/* Objects: no header, zeroed, 16-byte aligned, never moved. */
#ifndef LULL_OBJECTS_H
#define LULL_OBJECTS_H

#include "fast_path.h"

LULL_BEGIN_API

enum {
    LULL_ALL_REFS = 1, /* every word from index first_ref to the end is a reference slot */
    /* No other object's trace ever visits a slot that this one's does, and references enter them only by stores that
     * name it as the holder. Then its young referents die young, and weak reads never cost a long pause. */
    LULL_PRIVATE_SLOTS = 2,
    LULL_VALUE_STACK = 4, /* see lull_value_stack_switch in fibers.h; it implies LULL_PRIVATE_SLOTS */
};
/* A field's bit in ref_words. A field that has none does not compile or, at an index that is no constant, traps. */
#define LULL_REF(type, field) LULL_REF_AT(offsetof(type, field))
#define LULL_REF_AT(offset)                                                              \
    (LULL_ZERO_IF_REF_FITS((__builtin_constant_p(offset) ? LULL_REF_FITS(offset) : 1)) + \
     (LULL_REF_FITS(offset) ? UINT64_C(1) << (offset) / sizeof(void *) % 64 : (uint64_t)lull_ref_trap()))
#define LULL_REF_FITS(offset) ((offset) % sizeof(void *) == 0 && (offset) / sizeof(void *) < 64)
#define LULL_REF_RULE "LULL_REF takes an aligned field in the first 64 words: use LULL_ALL_REFS or a trace callback"
#ifdef __cplusplus
extern "C++" template <bool fits> struct lull_ref_check { static_assert(fits, LULL_REF_RULE); };
#define LULL_ZERO_IF_REF_FITS(fits) (0 * sizeof(lull_ref_check<fits>))
#else
#define LULL_ZERO_IF_REF_FITS(fits)           \
    (0 * sizeof(struct {                      \
         _Static_assert(fits, LULL_REF_RULE); \
         char unused;                         \
     }))
#endif
static inline int lull_ref_trap(void) { __builtin_trap(); }

/* With no slots and no trace, objects are plain bytes and are never scanned. */
typedef struct {
    const char *name;
    uint64_t ref_words; /* bit i: word i is a reference slot */
    unsigned flags;
    size_t first_ref;
    /* May run on any thread, beside mutators, finalizers and itself, and may see the object still zeroed.
     * It takes no lock and calls only lull_trace_*, which read their slots before they return. Other
     * fields that it reads are atomic, or fixed before the object's first safepoint. */
    void (*trace)(const void *object, lull_tracer *tracer);
    /* Instead of trace and LULL_ALL_REFS, for an object that is an array of entries from word first_ref on. Under the
     * same rules, it visits the slots inside those from index first up to end, which may be zeroed ones that rounding
     * up has added. A young cycle then reads only the entries that were written, and stores cost as with ref_words. */
    void (*trace_entries)(const void *object, size_t first, size_t end, lull_tracer *tracer);
    size_t entry_bytes; /* a multiple of the word */
} lull_layout;

typedef struct {
    uint32_t id;
} lull_type;

lull_result lull_type_define(lull_heap *heap, const lull_layout *layout, lull_type *out);
void lull_trace_slot(lull_tracer *tracer, const void *slot);
void lull_trace_slots(lull_tracer *tracer, const void *first_slot, size_t count);

/* What the inline paths below call when they cannot finish. Each does the whole job. */
void *lull_alloc_slow(lull_thread *self, lull_type type, size_t size);
void lull_store_slow(lull_thread *self, void *holder, void *slot, uintptr_t value);

/* NULL, like every *_new, when the hard limit leaves no room even after a full cycle. Size 0 gives a
 * unique object. Until the thread's next safepoint, and while no other thread can see it, its newest
 * object may be filled with plain stores. Compute the values first: p->left = make() is wrong. */
LULL_INLINE void *lull_alloc(lull_thread *self, lull_type type, size_t size) {
    const lull_thread_head *head = LULL_HEAD(self);
    if (LULL_RARELY(size > LULL_INLINE_MAX_BYTES || type.id >= head->row_count || lull_poll_word(self)))
        return lull_alloc_slow(self, type, size);
    size_t size_class = (size - (size != 0)) / LULL_GRANULE_BYTES;
    lull_run *run = &head->rows[type.id][size_class];
    char *object = run->cursor;
    if (LULL_RARELY(object == run->limit)) return lull_alloc_slow(self, type, size);
    if (!object) __builtin_unreachable(); /* spares the caller its test for NULL */
    run->cursor = object + (size_class + 1) * LULL_GRANULE_BYTES;
    return object;
}

/* As lull_alloc, but no safepoint, and so it fails at the hard limit without collecting. The thread must still poll. */
void *lull_try_alloc(lull_thread *self, lull_type type, size_t size);
/* As lull_alloc. alignment is a power of two up to 4096, and size is rounded up to it. */
void *lull_alloc_aligned(lull_thread *self, lull_type type, size_t size, size_t alignment);

/* Says that an object, or NULL, is dead. Unless its layout has a callback it is zeroed, so it keeps nothing alive, and
 * a large one's memory goes back to the system. Only a cycle that finds it unreachable reuses it, clears its weak
 * references or finalizes it, so a mistake finds zeros and never another object. No other thread may be using it. */
void lull_free(lull_thread *self, void *object);
/* A safepoint. Gives the object with the new size, or a copy and then lull_free's the old one. Added bytes are zero.
 * The result is aligned as lull_alloc's, and takes barriers at once. NULL changes nothing, and comes at the hard limit
 * or for a layout with a callback. No other thread may be using the object, nor may a trace callback that can run
 * beside this thread. A root may report its words. */
void *lull_realloc(lull_thread *self, void *object, size_t size);

/* Every other write to a slot goes through these. holder is the address that lull_alloc returned; on arm64 its
 * top byte is ignored. For a slot among the roots it is NULL, or any address outside the heap. Stores release, loads
 * acquire, exchanges do both; plain loads are fine wherever the program has no race of its own.
 *
 * A slot may lie in outside memory, or in another object, that the holder's trace visits. If several objects' traces
 * visit it, any of them may be the holder. A reference leaves what trace reports only by being overwritten here: store
 * NULL before shrinking or retagging. To grow, copy the slots to fresh memory, publish it with a release store and
 * lull_defer_free the old. */
LULL_INLINE void lull_store_word(lull_thread *self, void *holder, void *slot, uintptr_t value) {
    if (LULL_RARELY(lull_needs_barrier(self, holder, slot, value)))
        lull_store_slow(self, holder, slot, value);
    else /* Release: pairs with lull_load. */
        __atomic_store_n((lull_slot *)slot, value, __ATOMIC_RELEASE);
}
LULL_INLINE void lull_store(lull_thread *self, void *holder, void *slot, const void *value) {
    lull_store_word(self, holder, slot, (uintptr_t)value);
}
/* Checks types, and evaluates value, then object, once each. */
#define LULL_SET(self, object, field, value)                               \
    do {                                                                   \
        __typeof__((object)->field) lull_value_ = (value);                 \
        __typeof__(&*(object)) lull_object_ = (object);                    \
        lull_store(self, lull_object_, &lull_object_->field, lull_value_); \
    } while (0)
LULL_INLINE uintptr_t lull_load_word(const void *slot) {
    return __atomic_load_n((const lull_slot *)slot, __ATOMIC_ACQUIRE);
}
LULL_INLINE void *lull_load(const void *slot) { return (void *)lull_load_word(slot); }
void *lull_exchange(lull_thread *self, void *holder, void *slot, const void *value);
bool lull_compare_exchange(lull_thread *self, void *holder, void *slot, const void *expected, const void *value);
void lull_copy(lull_thread *self, void *holder, void *to_slot, const void *from_slot, size_t count); /* may overlap */
void lull_fill(lull_thread *self, void *holder, void *first_slot, const void *value, size_t count);

/* Calls release(memory) once no trace callback can still be reading it: at once, or later on a thread that is not
 * attached. */
void lull_defer_free(lull_thread *self, void *memory, void (*release)(void *));
/* address lies in an object that the caller keeps alive, or outside the heap (NULL, 0). */
void *lull_object_start(const lull_heap *heap, const void *address);
size_t lull_object_size(const lull_heap *heap, const void *address);    /* as rounded up */
lull_type lull_object_type(const lull_heap *heap, const void *address); /* its id is 0 outside the heap */

/* Calls visit for each object of the type that existed at the call, among them the unreachable that no cycle has freed,
 * some of which may be all zero. It stops the world to list them. visit runs after that, managed, and may do anything
 * but jump out. */
lull_result lull_each_object(lull_thread *self, lull_type type,
                             void (*visit)(lull_thread *self, void *object, void *data), void *data);

LULL_INLINE void lull_keep_alive(const void *object) { __asm__ volatile("" : : "r"(object) : "memory"); }
/* Outside memory that objects own. It counts toward the target, but not the hard limit. */
void lull_external_bytes_add(lull_thread *self, int64_t delta);

LULL_END_API

#endif
