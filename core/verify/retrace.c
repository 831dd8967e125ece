// The check after a cycle: a retrace of what survives it, then a last look at what does not.
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "core/marking/weak_slots.h"
#include "core/memory/value_stack.h"
#include "core/verify/state.h"

typedef struct {
    lull_tracer tracer;
    lull_retrace *retrace;
    size_t holder;
} slot_reader;

static bool push(lull_retrace *retrace, size_t object) {
    bool has_room = lull_page_list_add(&retrace->stack, &object, sizeof object);
    retrace->failed |= !has_room;
    return has_room;
}

static size_t pop(lull_retrace *retrace) {
    retrace->stack.bytes -= sizeof(size_t);
    return ((size_t *)retrace->stack.items)[retrace->stack.bytes / sizeof(size_t)];
}

// A word that may be an integer does not lead into what is about to be freed.
static void follow(lull_retrace *retrace, size_t target) {
    if (target == LULL_NO_OBJECT || lull_was_reached(&retrace->reached, target) ||
        lull_is_condemned(retrace->verifier->memory, target) || retrace->failed || !push(retrace, target))
        return;
    size_t granule = target / LULL_GRANULE_BYTES;
    lull_reached_bits(&retrace->reached)[granule / 64] |= UINT64_C(1) << granule % 64;
}

// Stale words are at home in the object that has such a slot, so they are no sign of a field left out.
static void note_lender(lull_retrace *retrace, const void *slot) {
    const lull_memory *memory = retrace->verifier->memory;
    size_t offset = lull_offset_of(memory, slot);
    if (offset - retrace->lender_start < retrace->lender_bytes) return;
    size_t lender = lull_verifier_object_at(retrace->verifier, offset);
    if (lender == LULL_NO_OBJECT) return;
    retrace->failed |= !lull_facts_add(&retrace->lenders, lender + 1, 0);
    retrace->lender_start = lender;
    retrace->lender_bytes = lull_object_bytes(&memory->arena, lender);
}

// In concurrent mode all roots have changed since the flip, and an integer among them may point anywhere. In
// either mode a stack has stale words, any thread may add a range, and a young cycle reads only some handles.
static bool are_exact(const lull_verifier *verifier, lull_root_origin origin) {
    if (verifier->concurrent) return false;
    if (origin.kind == LULL_ROOT_HANDLE || origin.kind == LULL_ROOT_FINALIZER) return verifier->memory->full;
    return origin.thread && origin.kind != LULL_ROOT_STACK;
}

static void follow_roots(lull_retrace *retrace, const lull_slot *slots, size_t count, lull_root_origin origin) {
    lull_verifier *verifier = retrace->verifier;
    if (count) note_lender(retrace, slots);
    for (const lull_slot *slot = slots; slot < slots + count; slot++) {
        lull_statics_note_root(&verifier->statics, slot);
        uintptr_t word = lull_slot_read(slot);
        size_t target = lull_verifier_object_at(verifier, lull_word_offset(&verifier->memory->arena, word));
        bool condemned = lull_is_condemned(verifier->memory, target);
        if (condemned && are_exact(verifier, origin))
            lull_verifier_fault(verifier, LULL_FAULT_UNMARKED, LULL_NO_OBJECT, slot, target);
        if (origin.kind != LULL_ROOT_STACK && (condemned || target == LULL_NO_OBJECT))
            lull_name_stale_word(verifier, (lull_place){.slot = slot, .root = &origin}, word, target);
        follow(retrace, target);
    }
}

static void read_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_retrace *retrace = caa_container_of(tracer, lull_retrace, root_tracer);
    follow_roots(retrace, slots, count, retrace->origin);
}

static void read_tied_stack(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    follow_roots(((slot_reader *)tracer)->retrace, slots, count, (lull_root_origin){.kind = LULL_ROOT_STACK});
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin) {
    lull_retrace *retrace = (lull_retrace *)visitor;
    retrace->origin = origin;
    return retrace->failed ? NULL : &retrace->root_tracer;
}

static void read_reported(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    const slot_reader *reader = (slot_reader *)tracer;
    lull_verifier *verifier = reader->retrace->verifier;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = lull_slot_read(&slots[i]);
        size_t offset = lull_word_offset(&verifier->memory->arena, word);
        size_t target = lull_verifier_object_at(verifier, offset);
        if (offset < lull_arena_bytes(&verifier->memory->arena))
            lull_retrace_reported(reader->retrace, reader->holder, &slots[i], offset, target);
        if (target == LULL_NO_OBJECT || lull_is_condemned(verifier->memory, target))
            lull_name_stale_word(verifier, (lull_place){.slot = &slots[i], .holder = reader->holder}, word, target);
        follow(reader->retrace, target);
    }
}

// The check of WEAK-FLAGGED. A newborn referent was stored since the last check, so it has a stamp.
static void read_weak_slot(const slot_reader *reader, const lull_slot *slot) {
    lull_retrace *retrace = reader->retrace;
    lull_verifier *verifier = retrace->verifier;
    const lull_memory *memory = verifier->memory;
    note_lender(retrace, slot);
    uintptr_t word = lull_slot_read(slot);
    size_t offset = lull_word_offset(&memory->arena, word), target = lull_verifier_object_at(verifier, offset);
    lull_retrace_reported_weakly(retrace, reader->holder, offset);
    if (target == LULL_NO_OBJECT)
        lull_name_stale_word(verifier, (lull_place){.slot = slot, .holder = reader->holder}, word, target);
    if (lull_is_condemned(memory, target) && !lull_weak_slot_is_flagged(memory, reader->holder, slot))
        lull_fatal(
            "verify: %s, %s, is a weak slot that would be left pointing at %s: it was stored without lull_store, "
            "or copied without lull_weak_load",
            lull_describe_object(memory, reader->holder).text, lull_describe_slot(memory, reader->holder, slot).text,
            lull_describe_object(memory, target).text);
    if (lull_is_newborn(memory, target) && memory->generational &&
        lull_was_reached(&verifier->reached_before, reader->holder) &&
        !lull_was_reached(&verifier->reached_before, target) && !lull_was_stored_lately(verifier, offset))
        lull_verifier_fault(verifier, LULL_FAULT_UNSEEN_STORE, reader->holder, slot, target);
    follow(retrace, target);
}

static bool read_weak(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags) {
    (void)flags;
    read_weak_slot((slot_reader *)tracer->strong, slot);
    if (value) read_weak_slot((slot_reader *)tracer->strong, value);
    return false;
}

static void read_callback(lull_retrace *retrace, size_t holder) {
    const lull_arena *arena = &retrace->verifier->memory->arena;
    const lull_type_info *type = lull_type_of(arena, holder);
    if (type->layout.flags & LULL_VALUE_STACK) { // the stop orders its state
        uint64_t state = atomic_load_explicit(lull_stack_state(arena->base + holder), memory_order_relaxed);
        if (state && !(state & LULL_STACK_FLAGS)) lull_verifier_check_stack(retrace->verifier, arena->base + holder);
    }
    lull_layout callback = type->layout;
    callback.ref_words = 0;
    callback.flags &= ~(unsigned)LULL_ALL_REFS;
    slot_reader reader = {{type->reports_roots ? read_tied_stack : read_reported}, retrace, holder};
    lull_weak_tracer weak = lull_weak_tracer_over(&reader.tracer, read_weak);
    lull_layout_visit_weakly(&callback, arena->base + holder, lull_object_bytes(arena, holder) / sizeof(lull_slot),
                             &weak);
}

static void compare_slot(void *verifier, size_t holder, const lull_slot *slot) {
    lull_shadow_compare(verifier, holder, slot, lull_slot_read(slot));
}

static void read_fixed(void *data, size_t holder, const lull_slot *slot) {
    lull_retrace *retrace = data;
    lull_verifier *verifier = retrace->verifier;
    compare_slot(verifier, holder, slot);
    size_t target = lull_verifier_object_at(verifier, lull_word_offset(&verifier->memory->arena, lull_slot_read(slot)));
    if (target == LULL_NO_OBJECT) return;
    lull_shadow_check_target(retrace, holder, slot, target);
    follow(retrace, target);
}

static void name_if_given_up(void *data, size_t holder, const lull_slot *slot) {
    lull_verifier *verifier = data;
    size_t target = lull_verifier_object_at(verifier, lull_word_offset(&verifier->memory->arena, lull_slot_read(slot)));
    lull_name_given_up(verifier, (lull_place){.slot = slot, .holder = holder}, target);
}

static void scan(lull_retrace *retrace, size_t holder) {
    const lull_memory *memory = retrace->verifier->memory;
    const lull_type_info *type = lull_type_of(&memory->arena, holder);
    const void *object = memory->arena.base + holder;
    if (type->id == LULL_WEAK_TYPE || type->id == LULL_EPHEMERON_TYPE) {
        size_t key = lull_weak_referent(object);
        LULL_CHECK_RULE("WEAK-NOT-OLDER",
                        key >= LULL_CLEARED || (lull_object_side(&memory->arena, key) &&
                                                (lull_is_newborn(memory, holder) || !lull_is_newborn(memory, key))));
        if (key == LULL_CLEARED || lull_is_condemned(memory, key)) return;
    }
    lull_verifier_stripe *stripe = lull_verifier_lock(retrace->verifier, holder); // against lull_verifier_compare_all
    lull_shadow_seal(retrace->verifier, holder); // its thread is at a safepoint, or has gone
    lull_each_fixed_slot(memory, holder, read_fixed, retrace);
    lull_unlock(&stripe->lock);
    if (lull_flag(&retrace->verifier->has_given_up))
        lull_each_fixed_slot(memory, holder, name_if_given_up, retrace->verifier);
    if (lull_layout_calls_back(&type->layout)) read_callback(retrace, holder);
}

static void name_left_out_fields(const lull_retrace *retrace) {
    for (size_t word = 0; word <= retrace->reached.bytes / LULL_GRANULE_BYTES / 64; word++) {
        for (uint64_t bits = lull_reached_bits(&retrace->reached)[word]; bits; bits &= bits - 1) {
            size_t holder = (64 * word + (size_t)__builtin_ctzll(bits)) * LULL_GRANULE_BYTES;
            if (!lull_facts_find(&retrace->lenders, holder + 1, 0))
                lull_name_left_out_fields(retrace->verifier, holder);
        }
    }
}

static void compare_if_sealed(lull_verifier *verifier, size_t cell) {
    if (lull_cell_get_state(verifier, cell) != LULL_CELL_SEALED) return;
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, cell);
    if (lull_cell_get_state(verifier, cell) == LULL_CELL_SEALED)
        lull_each_fixed_slot(verifier->memory, cell, compare_slot, verifier);
    lull_unlock(&stripe->lock);
}

void lull_verifier_compare_all(lull_verifier *verifier) {
    const lull_arena *arena = &verifier->memory->arena;
    for (size_t page = 0; page < lull_arena_bytes(arena); page += LULL_PAGE_BYTES) {
        lull_page_entry entry = lull_page_entry_at(arena, page);
        for (size_t cell = page; entry && entry % 2 == 0 && cell < page + LULL_PAGE_BYTES; cell += LULL_GRANULE_BYTES)
            compare_if_sealed(verifier, cell);
    }
}

// A reference may have been moved out of a holder, with no barrier, just before the holder died.
static void compare_condemned(lull_verifier *verifier) {
    const lull_memory *memory = verifier->memory;
    uint32_t end = memory->flip_frontier;
    for (uint32_t index = 0; (index = lull_next_condemned_block(memory, index, end)) < end; index++) {
        if (lull_block_shape(&memory->arena, index)->traits & LULL_SIDE_LEAF) continue;
        lull_cells cells = lull_block_cells(&memory->arena, index);
        for (size_t cell = cells.first; cell < cells.end; cell += cells.bytes)
            if (lull_is_condemned(memory, cell)) compare_if_sealed(verifier, cell);
    }
}

// Keeps what the next check compares with, or nothing if this one is incomplete.
static void keep_for_next_check(lull_retrace *retrace) {
    LULL_SECTION(); // or a child of fork could find the same memory in two places
    lull_verifier *verifier = retrace->verifier;
    if (retrace->failed) {
        lull_warn("verify: no memory to retrace cycle %" PRIu64 ", so that check is skipped", verifier->memory->epoch);
        retrace->reached.bytes = 0;
        lull_facts_clear(&retrace->reported);
    }
    lull_retrace done = *retrace;
    retrace->reached = verifier->reached_before;
    retrace->reported = verifier->reported;
    verifier->reached_before = done.reached;
    verifier->reported = done.reported;
    verifier->checks++;
}

lull_root_visitor *lull_verifier_begin(lull_verifier *verifier) {
    const lull_memory *memory = verifier->memory;
    LULL_CHECK(!lull_grey_takes_logs(&verifier->marking->grey));
    lull_verifier_audit_books(verifier);
    lull_retrace *retrace = &verifier->retrace;
    *retrace = (lull_retrace){.visitor = {tracer_for, &memory->arena, 0},
                              .root_tracer = {read_roots},
                              .verifier = verifier,
                              .exact = memory->full && !verifier->concurrent,
                              .reached = {.bits = retrace->reached.bits},
                              .reported = retrace->reported,
                              .lenders = retrace->lenders,
                              .stack = retrace->stack};
    lull_facts_clear(&retrace->reported);
    lull_facts_clear(&retrace->lenders);
    retrace->stack.bytes = 0;
    size_t heap_bytes = lull_page_offset(lull_pool_frontier(&memory->pool));
    size_t bit_bytes = heap_bytes / LULL_GRANULE_BYTES / 8 + sizeof(uint64_t);
    retrace->failed = !lull_page_list_reserve(&retrace->reached.bits, bit_bytes);
    if (!retrace->failed) memset(retrace->reached.bits.items, 0, bit_bytes);
    if (!retrace->failed) retrace->reached.bytes = heap_bytes;
    return &retrace->visitor;
}

void lull_verifier_finish(lull_verifier *verifier) {
    lull_retrace *retrace = &verifier->retrace;
    while (!retrace->failed && retrace->stack.bytes) scan(retrace, pop(retrace));
    if (!retrace->failed) name_left_out_fields(retrace);
    if (verifier->memory->generational || verifier->concurrent) compare_condemned(verifier);
    if (!retrace->failed) lull_retrace_find_vanished(retrace);
    lull_name_left_out_statics(verifier);
    keep_for_next_check(retrace);
}
