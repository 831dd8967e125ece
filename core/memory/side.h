// Side bytes: one for each granule of the heap, holding the age and mark of the object that starts there.
//
// SIDE-START: a side byte is non-zero exactly at the start of an object, or of a cell in a thread's run.
//
// An object is born with the current young colour, and is newborn until the next flip. The flip swaps the
// young colours, and a full one swaps the old colours too; whatever carries a colour that went out of use is
// condemned. Marking gives it the current old colour, and sweeping frees it if marking did not.
//
// Threads: markers write only condemned bytes and allocators only free or newborn ones, so plain relaxed
// stores do. Two markers may both take an object, which costs a second scan and nothing else. A log adds its flag by
// compare-and-swap, so that it undoes no mark.
#ifndef LULL_CORE_MEMORY_SIDE_H
#define LULL_CORE_MEMORY_SIDE_H

#include <stdint.h>

enum {
    LULL_YOUNG_COLOURS = 0x03,
    LULL_OLD_COLOURS = 0x0c,
    LULL_SIDE_LEAF = 0x10,      // has no slots
    LULL_SIDE_UNSCANNED = 0x20, // on a marked object: no stack had room for it
    LULL_SIDE_LOGGED = 0x20,    // on a condemned one: some log has it already
    LULL_SIDE_CALLBACK = 0x40,  // has a trace callback
    LULL_SIDE_AWAITED = 0x80,   // condemned, and the key of a marked ephemeron
    LULL_SIDE_READ_KEPT =
        0x80, // only weak reads kept it in the last full cycle; taking it for the above costs only time
    LULL_SIDE_TRAITS = LULL_SIDE_LEAF | LULL_SIDE_CALLBACK, // these last as long as the object
};

// Guard: written only inside the pause.
typedef struct {
    uint8_t newborn, old, condemned;
} lull_colours;

static inline uint8_t lull_side_get(const uint8_t *side) { return __atomic_load_n(side, __ATOMIC_RELAXED); }
static inline void lull_side_set(uint8_t *side, uint8_t value) { __atomic_store_n(side, value, __ATOMIC_RELAXED); }

// Eight side bytes at once.
typedef uint64_t __attribute__((may_alias)) lull_side_word;
#define LULL_EACH_BYTE UINT64_C(0x0101010101010101)

#endif
