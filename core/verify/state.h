// What the verifier's files share.
#ifndef LULL_CORE_VERIFY_STATE_H
#define LULL_CORE_VERIFY_STATE_H

#include "base/page_list.h"
#include "core/verify/facts.h"
#include "core/verify/verifier.h"

// A cell in a thread's run has a side byte already, but is not an object until it is open.
typedef enum { LULL_CELL_UNUSED, LULL_CELL_FREED, LULL_CELL_OPEN, LULL_CELL_SEALED } lull_cell_state;

typedef struct {
    // Of the object that starts here. Stores release and loads acquire, for its side byte and block.
    _Atomic uint8_t state;
    // The stamps of the latest stores that put a word pointing here into a trace callback's slot, and that
    // took one out. Relaxed: the stop orders them.
    _Atomic uint8_t stored, overwritten;
} lull_granule_note;

enum { LULL_VERIFIER_STRIPE_BITS = 6, LULL_POISON = 0xdb }; // a word of poison is no valid address
#define LULL_POISON_WORD (LULL_POISON * LULL_EACH_BYTE)

typedef struct {
    LULL_OWN_LINE lull_mutex lock; // for the shadows and states of the holders that hash here
    lull_fact_table handles;       // guard: lock
    lull_fact_table given_up;      // objects since lull_free; guard: lock
} lull_verifier_stripe;

// The objects that one retrace reached, a bit for each granule below bytes.
typedef struct {
    lull_page_list bits; // of uint64_t
    size_t bytes;
} lull_reached;

// One check. It passes its memory on to the next, and takes none from malloc, by STOP-UNLOCKED.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer root_tracer;
    lull_root_origin origin; // of the roots being shown
    lull_verifier *verifier;
    bool exact;  // a full cycle in one stop: whatever refers to an object has kept it
    bool failed; // for lack of memory
    lull_reached reached;
    lull_fact_table reported;
    lull_fact_table lenders;           // objects that have a weak slot, or one that a stack or another object reports
    size_t lender_start, lender_bytes; // the latest of those
    lull_page_list stack;              // of objects
} lull_retrace;

enum { LULL_MOST_STATIC_BYTES = 4 << 20 }; // every check reads them, and more than this are mostly buffers

// The executable's variables, or the first of them.
typedef struct {
    uintptr_t bias, start, end; // fixed; bias is what loading has added to the addresses in the file
    // A bit for each word. The program has dropped these on purpose, so they are not named. Guard: the stop.
    uint64_t were_roots[LULL_MOST_STATIC_BYTES / sizeof(lull_slot) / 64];
} lull_statics;

struct lull_verifier {
    const lull_marking *marking;
    lull_memory *memory; // these five are fixed
    bool concurrent;
    uintptr_t *shadows; // by word of the heap; guard: the holder's stripe, or the stop
    lull_granule_note *notes;

    // Guard: written only in the stop.
    uint64_t checks;
    lull_retrace retrace;        // the running one
    lull_reached reached_before; // by the last check
    lull_fact_table reported;    // by holder and offset: what trace callbacks showed the last check

    lull_statics statics;

    _Atomic bool has_given_up; // lull_free was ever called; relaxed: a stop comes before it matters
    lull_mutex warned_lock;    // it may be taken under a stripe's
    lull_fact_table warned;    // guard: warned_lock

    lull_verifier_stripe stripes[1 << LULL_VERIFIER_STRIPE_BITS];
};

static inline lull_granule_note *lull_note_at(const lull_verifier *verifier, size_t offset) {
    return &verifier->notes[offset / LULL_GRANULE_BYTES];
}

static inline lull_cell_state lull_cell_get_state(const lull_verifier *verifier, size_t cell) {
    return atomic_load_explicit(&lull_note_at(verifier, cell)->state, memory_order_acquire);
}

static inline void lull_cell_set_state(lull_verifier *verifier, size_t cell, lull_cell_state state) {
    atomic_store_explicit(&lull_note_at(verifier, cell)->state, (uint8_t)state, memory_order_release);
}

// Relaxed, both: only FREED-NAMED reads outside the guard, and the cell's state orders that.
static inline uintptr_t lull_shadow_get(const lull_verifier *verifier, size_t offset) {
    return __atomic_load_n(&verifier->shadows[offset / sizeof(lull_slot)], __ATOMIC_RELAXED);
}

static inline void lull_shadow_set(lull_verifier *verifier, size_t offset, uintptr_t shadow) {
    __atomic_store_n(&verifier->shadows[offset / sizeof(lull_slot)], shadow, __ATOMIC_RELAXED);
}

// Names the time between two checks. It is never 0, and a repeat only excuses a word.
static inline uint8_t lull_stamp(uint64_t checks) { return (uint8_t)(checks % UINT8_MAX + 1); }

// The object that an offset lies in, or LULL_NO_OBJECT.
static inline size_t lull_verifier_object_at(const lull_verifier *verifier, size_t offset) {
    const lull_arena *arena = &verifier->memory->arena;
    if (offset >= lull_arena_bytes(arena)) return LULL_NO_OBJECT;
    size_t cell = lull_arena_resolve(arena, (uintptr_t)arena->base + offset);
    return cell != LULL_NO_OBJECT && lull_cell_get_state(verifier, cell) >= LULL_CELL_OPEN ? cell : LULL_NO_OBJECT;
}

static inline uint64_t *lull_reached_bits(const lull_reached *reached) { return reached->bits.items; }

static inline bool lull_was_reached(const lull_reached *reached, size_t object) {
    size_t granule = object / LULL_GRANULE_BYTES;
    return object < reached->bytes && lull_reached_bits(reached)[granule / 64] >> granule % 64 & 1;
}

// shadow.c
lull_verifier_stripe *lull_verifier_lock(lull_verifier *verifier, size_t key);
// Calls visit for each slot that the holder's layout fixes, which leaves out its trace callback's.
void lull_each_fixed_slot(const lull_memory *memory, size_t holder, void (*visit)(void *, size_t, const lull_slot *),
                          void *data);
bool lull_is_fixed_slot(const lull_memory *memory, size_t holder, const void *slot);
void lull_shadow_seal(lull_verifier *verifier, size_t holder);
// Takes the word as what the slot rightly holds. barriered says whether the barrier is about to see it.
void lull_shadow_learn(lull_verifier *verifier, size_t holder, const void *slot, uintptr_t word, bool barriered);
// Aborts if the word got into the slot without a barrier that this heap's collector needs.
void lull_shadow_compare(lull_verifier *verifier, size_t holder, const void *slot, uintptr_t word);
// For a slot of a surviving holder, once compared: aborts if the cycle should have kept the target, and
// did not.
void lull_shadow_check_target(const lull_retrace *retrace, size_t holder, const void *slot, size_t target);

// reported_slots.c
void lull_retrace_reported(lull_retrace *retrace, size_t holder, const void *slot, size_t offset, size_t target);
void lull_retrace_reported_weakly(const lull_retrace *retrace, size_t holder, size_t offset);
bool lull_was_stored_lately(const lull_verifier *verifier, size_t offset);
void lull_retrace_find_vanished(const lull_retrace *retrace);

// left_out.c
void lull_name_left_out_fields(lull_verifier *verifier, size_t holder);
void lull_statics_find(lull_statics *statics);
void lull_statics_note_root(lull_statics *statics, const void *slot);
void lull_name_left_out_statics(lull_verifier *verifier);

// freed.c
void lull_check_not_poison(const lull_verifier *verifier, const char *call, const char *role, uintptr_t word);
typedef struct {
    const void *slot;
    size_t holder;
    const lull_root_origin *root; // or NULL, and then holder counts
} lull_place;
// Warns if the word is poison, or points at an object that is freed. condemned is the one that it points into if that
// is about to be, and otherwise LULL_NO_OBJECT.
void lull_name_stale_word(lull_verifier *verifier, lull_place place, uintptr_t word, size_t condemned);

// Warns if the target of an object's slot was given to lull_free. The caller holds no stripe.
void lull_name_given_up(lull_verifier *verifier, lull_place place, size_t target);

// books.c. Aborts unless the bins, the pool and the ledger agree with the blocks.
void lull_verifier_audit_books(const lull_verifier *verifier);

// faults.c
typedef enum { LULL_FAULT_UNSEEN_STORE, LULL_FAULT_UNSEEN_DELETION, LULL_FAULT_UNMARKED } lull_fault;
// holder is LULL_NO_OBJECT for a root.
__attribute__((noreturn, cold)) void lull_verifier_fault(const lull_verifier *verifier, lull_fault fault, size_t holder,
                                                         const void *slot, size_t target);
typedef struct {
    char text[160];
} lull_description;
// Such as: "pair" 0x7f0000000010
lull_description lull_describe_object(const lull_memory *memory, size_t object);
// The same for an object that was of that type, which may be NULL.
lull_description lull_describe_as(const lull_memory *memory, const lull_type_info *type, size_t object);
// Such as: offset 8
lull_description lull_describe_slot(const lull_memory *memory, size_t holder, const void *slot);
__attribute__((noreturn, cold)) void lull_fault_freed(const char *call, const char *role, const void *address,
                                                      lull_description object);
typedef enum {
    LULL_SIGN_LEFT_OUT_FIELD,
    LULL_SIGN_LEFT_OUT_STATIC,
    LULL_SIGN_STALE_WORD,
    LULL_SIGN_GIVEN_UP
} lull_sign;
// Whether to warn: once for each detail, and only for a few with one sign in holders of one type id, which may be 0.
bool lull_is_news(lull_verifier *verifier, lull_sign sign, uint32_t holder_type, size_t detail);

#endif
