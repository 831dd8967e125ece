// A counted object: its head, the block that gives it a class and a size, and its slots.
//
// RC-ONE-LINK: the head's last word is a slot index while the object is in the root buffer, and otherwise
// a link in at most one list. All work lists are threaded through it, so a run allocates nothing.
#ifndef LULL_COUNTED_OBJECT_H
#define LULL_COUNTED_OBJECT_H

#include <lull/counted.h>
#include <urcu/list.h>

#include "core/memory/layout.h"

enum {
    LULL_RC_BUFFERED = 1 << 0,        // a possible root, in the buffer
    LULL_RC_DEFERRED = 1 << 1,        // a possible root that only this flag records
    LULL_RC_NOT_COLLECTABLE = 1 << 2, // copied from the class
    LULL_RC_PINNED = 1 << 3,          // on a list that holds a reference to it, outside any run
    LULL_RC_OWES_DESTRUCTOR = 1 << 4,
    LULL_RC_DOOMED = 1 << 5,   // garbage whose destructor the current run calls
    LULL_RC_OLD = 1 << 6,      // has survived a run of a generational space
    LULL_RC_ON_TRIAL = 1 << 7, // walked by the current run, and not shown to be needed
    LULL_RC_GATHERED = 1 << 8, // on trial, and listed again after a rescue
    LULL_RC_HAS_WEAK = 1 << 9,
    LULL_RC_IS_WEAK = 1 << 10,
    LULL_RC_DEAD = 1 << 11, // freed, or waiting only for its fields to be released
    LULL_RC_IS_HANDLE = 1 << 12,

    LULL_RC_ANY_ROOT = LULL_RC_BUFFERED | LULL_RC_DEFERRED,
    LULL_RC_NEVER_ROOT = LULL_RC_NOT_COLLECTABLE | LULL_RC_PINNED,
    LULL_RC_NEVER_WALKED = LULL_RC_NEVER_ROOT | LULL_RC_DEAD,
    LULL_RC_ANY_WEAK = LULL_RC_HAS_WEAK | LULL_RC_IS_WEAK,
};

_Static_assert(sizeof(lull_rc_head) == LULL_GRANULE_BYTES, "a head keeps its object aligned");

// Cells of one class and size, each a head and then an object. They follow this header, whose busiest fields are last
// so that a small block shares cache lines with its cells.
typedef struct {
    struct cds_list_head open; // in its shape's ring while it has room, else linked to itself
    struct cds_list_head all;
    lull_rc_weak **weak; // by cell index; NULL until a cell has a weak reference
    uint32_t cell_count;
    uint16_t kept_at;  // its index among the kept blocks, if that entry still names it
    bool is_full_size; // so it may serve another shape
    const lull_rc_class *of;
    size_t cell_bytes;
    lull_rc_head *free;
    char *fresh, *end;       // cells from fresh to end have never been handed out
    uint32_t used, deferred; // how many cells are taken, and how many are LULL_RC_DEFERRED
} lull_rc_block;

_Static_assert(sizeof(lull_rc_block) % LULL_GRANULE_BYTES == 0, "a block keeps its cells aligned");

static inline void *lull_rc_object(lull_rc_head *head) { return head + 1; }

static inline lull_rc_block *lull_rc_block_of(const lull_rc_head *head) {
    return (lull_rc_block *)(head - head->block_granules);
}

static inline size_t lull_rc_cell_index(const lull_rc_block *block, const void *cell) {
    return (size_t)((const char *)cell - (const char *)(block + 1)) / block->cell_bytes;
}

static inline const char *lull_rc_class_name(const lull_rc_class *of) {
    return of->layout.name ? of->layout.name : "unnamed";
}

static inline void lull_rc_set_flags(lull_rc_head *head, unsigned flags) { head->flags |= (uint16_t)flags; }
static inline void lull_rc_clear_flags(lull_rc_head *head, unsigned flags) { head->flags &= (uint16_t)~flags; }

typedef void lull_rc_visitor(void *state, lull_rc_head *head);

size_t lull_rc_each_traced_child(lull_rc_head *head, lull_rc_visitor *visit, void *state);

// Visits what the object's slots hold, in the order of lull_layout_visit. Always inlined, so that the visitor
// is too, and only a trace callback costs a call. Returns how many slots it read beside those of ref_words.
__attribute__((always_inline)) static inline size_t lull_rc_each_child(lull_rc_head *head, lull_rc_visitor *visit,
                                                                       void *state) {
    const lull_rc_block *block = lull_rc_block_of(head);
    const lull_layout *layout = &block->of->layout;
    const lull_slot *slots = lull_rc_object(head);
    size_t words = (block->cell_bytes - sizeof *head) / sizeof *slots;
    size_t tail = lull_layout_tail(layout, words);
    for (uint64_t mask = lull_layout_mask(layout, words); mask; mask &= mask - 1) {
        void *child = (void *)slots[__builtin_ctzll(mask)];
        if (child) visit(state, LULL_RC_HEAD(child));
    }
    for (size_t word = tail; word < words; word++) {
        void *child = (void *)slots[word];
        if (child) visit(state, LULL_RC_HEAD(child));
    }
    return words - tail + (LULL_RARELY(layout->trace) ? lull_rc_each_traced_child(head, visit, state) : 0);
}

// How many destructors this thread has called, in any space.
extern _Thread_local uint64_t lull_rc_destructions;

// Calls the destructor that the object owes, while the caller holds a reference.
void lull_rc_destruct(lull_rc *space, lull_rc_head *head);

// Aborts, naming the object and its class.
__attribute__((cold, noreturn)) void lull_rc_misuse(const char *what, const lull_rc_head *head);

#endif
