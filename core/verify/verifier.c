// The check after a cycle: a retrace of what survives it, then a last look at what does not.
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "core/verify/state.h"

typedef struct {
    lull_tracer tracer;
    lull_retrace *retrace;
    size_t holder; // for a trace callback
    bool exact;    // for roots
} slot_reader;

static bool make_room(lull_retrace *retrace) {
    if (retrace->depth < retrace->capacity) return true;
    size_t capacity = 2 * retrace->capacity + 1024, *stack = reallocarray(retrace->stack, capacity, sizeof *stack);
    retrace->failed |= !stack;
    if (!stack) return false;
    retrace->stack = stack;
    retrace->capacity = capacity;
    return true;
}

// A word that may be an integer does not lead into what is about to be freed.
static void follow(lull_retrace *retrace, size_t target) {
    if (target == LULL_NO_OBJECT || lull_was_reached(&retrace->reached, target) ||
        lull_is_condemned(retrace->verifier->core, target) || !make_room(retrace))
        return;
    size_t granule = target / LULL_GRANULE_BYTES;
    retrace->reached.bits[granule / 64] |= UINT64_C(1) << granule % 64;
    retrace->stack[retrace->depth++] = target;
}

static void read_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    const slot_reader *reader = (slot_reader *)tracer;
    const lull_verifier *verifier = reader->retrace->verifier;
    for (const lull_slot *slot = slots; slot < slots + count; slot++) {
        size_t offset = lull_word_offset(&verifier->core->arena, lull_slot_read(slot));
        size_t target = lull_verifier_object_at(verifier, offset);
        if (reader->exact && lull_is_condemned(verifier->core, target))
            lull_verifier_fault(verifier, LULL_FAULT_UNMARKED, LULL_NO_OBJECT, slot, target);
        follow(reader->retrace, target);
    }
}

static void read_reported(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    const slot_reader *reader = (slot_reader *)tracer;
    const lull_verifier *verifier = reader->retrace->verifier;
    for (size_t i = 0; i < count; i++) {
        size_t offset = lull_word_offset(&verifier->core->arena, lull_slot_read(&slots[i]));
        if (offset >= verifier->core->arena.bytes) continue;
        size_t target = lull_verifier_object_at(verifier, offset);
        lull_retrace_reported(reader->retrace, reader->holder, &slots[i], offset, target);
        follow(reader->retrace, target);
    }
}

static void compare_slot(void *verifier, size_t holder, const lull_slot *slot) {
    lull_shadow_compare(verifier, holder, slot, lull_slot_read(slot));
}

static void read_fixed(void *data, size_t holder, const lull_slot *slot) {
    lull_retrace *retrace = data;
    lull_verifier *verifier = retrace->verifier;
    compare_slot(verifier, holder, slot);
    size_t target = lull_verifier_object_at(verifier, lull_word_offset(&verifier->core->arena, lull_slot_read(slot)));
    if (target == LULL_NO_OBJECT) return;
    lull_shadow_check_target(retrace, holder, slot, target);
    follow(retrace, target);
}

static void scan(lull_retrace *retrace, size_t holder) {
    const lull_core *core = retrace->verifier->core;
    const lull_type_info *type = lull_block_at(&core->arena, holder)->type;
    const void *object = core->arena.base + holder;
    if (type->id == LULL_EPHEMERON_TYPE) {
        size_t key = lull_weak_referent(object);
        if (key == LULL_CLEARED || lull_is_condemned(core, key)) return;
    }
    lull_shadow_seal(retrace->verifier, holder); // its thread is at a safepoint, or has gone
    lull_each_fixed_slot(core, holder, read_fixed, retrace);
    slot_reader reader = {{type->reports_roots ? read_roots : read_reported}, retrace, holder, false};
    if (type->layout.trace) type->layout.trace(object, &reader.tracer);
}

// A reference may have been moved out of a holder, with no barrier, just before the holder died.
static void compare_condemned(lull_verifier *verifier) {
    const lull_core *core = verifier->core;
    uint32_t end = core->flip_frontier;
    for (uint32_t index = 0; (index = lull_core_next_condemned_block(core, index, end)) < end; index++) {
        const lull_block *block = &core->arena.blocks[index];
        if (lull_type_is_leaf(block->type)) continue;
        size_t cell = lull_block_offset(index), bytes = lull_block_object_bytes(block);
        for (size_t left = lull_block_cells(block); left; left--, cell += bytes)
            if (lull_is_condemned(core, cell) && lull_cell_get_state(verifier, cell) == LULL_CELL_SEALED)
                lull_each_fixed_slot(core, cell, compare_slot, verifier);
    }
}

// Keeps what the next check compares with, or nothing if this one is incomplete.
static void finish(lull_retrace *retrace) {
    lull_verifier *verifier = retrace->verifier;
    if (retrace->failed) {
        lull_warn("verify: no memory to retrace cycle %" PRIu64 ", so that check is skipped", verifier->core->epoch);
        free(retrace->reached.bits);
        retrace->reached = (lull_reached){0};
        lull_facts_clear(&retrace->reported);
    }
    free(retrace->stack);
    free(verifier->reached_before.bits);
    lull_facts_clear(&verifier->reported);
    verifier->reached_before = retrace->reached;
    verifier->reported = retrace->reported;
    verifier->checks++;
}

void lull_verifier_check(lull_verifier *verifier, lull_verifier_roots *visit_roots, void *data) {
    const lull_core *core = verifier->core;
    lull_retrace retrace = {.verifier = verifier, .exact = core->full && !verifier->concurrent};
    retrace.reached.bytes = lull_block_offset(lull_pool_frontier(&core->pool));
    retrace.reached.bits = calloc(retrace.reached.bytes / LULL_GRANULE_BYTES / 64 + 1, sizeof(uint64_t));
    retrace.failed = !retrace.reached.bits;

    // In concurrent mode the roots have changed since the flip, and an integer among them may point anywhere.
    slot_reader loose = {{read_roots}, &retrace, LULL_NO_OBJECT, false}, exact = loose;
    exact.exact = !verifier->concurrent;
    if (!retrace.failed) visit_roots(data, &loose.tracer, &exact.tracer);
    while (!retrace.failed && retrace.depth) scan(&retrace, retrace.stack[--retrace.depth]);
    if (core->generational || verifier->concurrent) compare_condemned(verifier);
    if (!retrace.failed) lull_retrace_find_vanished(&retrace);
    finish(&retrace);
}
