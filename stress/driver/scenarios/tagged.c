#include "stress/driver/scenario.h"

enum { STRAY_SLOTS = 256 };

// Integers that look like addresses. They may keep garbage, so they go before each audit.
static lull_handle *strays;
static lull_type strays_type;

static value encode(mutator *m, record *object) {
    uintptr_t word = (uintptr_t)object->object;
    if (one_in(m, 3))
        word += below(m, object->bytes);
    else if (one_in(m, 2))
        word |= below(m, LULL_GRANULE_BYTES);
    return (value){one_in(m, 2) ? word | BOX_TAG : word, object};
}

// The last two are an address under a tag that is not the heap's, which keeps nothing alive.
static uintptr_t no_reference(mutator *m, uintptr_t address) {
    const uintptr_t words[] = {below(m, 1 << 16), UINTPTR_MAX - below(m, 1 << 16), BOX_TAG | below(m, 1 << 16),
                               address | UINT64_C(0x7ff8) << 48, address | UINT64_C(0xfffd) << 48};
    return words[below(m, sizeof words / sizeof *words)];
}

static void step(mutator *m) {
    size_t index = any_register(m);
    record *object = held(m, index).target;
    if (!object) return;
    uintptr_t address = (uintptr_t)object->object, stray = address + below(m, 1 << 18) - (1 << 17);
    if (one_in(m, 8)) {
        publish(m, (value){no_reference(m, address), NULL});
    } else if (one_in(m, 8)) {
        hold(m, STRAYS + below(m, ALL_REGISTERS - STRAYS), (value){stray, NULL});
        lull_slot *slots = lull_handle_get(m->self, strays);
        lull_store_word(m->self, slots, &slots[below(m, STRAY_SLOTS)], stray);
    } else {
        hold(m, index, encode(m, object));
    }
}

static void begin_run(mutator *main) {
    (void)main;
    strays_type = define_type((lull_layout){.name = "strays", .flags = LULL_ALL_REFS});
}

static void begin_round(mutator *main) {
    strays = new_rooted(main->self, strays_type, STRAY_SLOTS * sizeof(lull_slot));
}

static void end_round(mutator *main) { lull_handle_free(main->self, strays); }

SCENARIO(.name = "tagged", .summary = "low-bit tags, interior pointers, NaN-boxing and stray integers", .step = step,
         .period = 4, .boxes_words = true, .at = {begin_run, begin_round, end_round})
