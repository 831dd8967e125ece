#include "core/marking/marking.h"

#define REMSET_BASE_BYTES (INT64_C(512) << 10)

const uint8_t lull_pass_all[LULL_FILTER_BYTES] = {[0 ... LULL_FILTER_BYTES - 1] = 1};

void lull_marking_init(lull_marking *marking, lull_memory *memory, bool concurrent) {
    marking->memory = memory;
    marking->concurrent = concurrent;
    marking->condemned_filter = lull_pass_all;
    lull_chunks_init(&marking->chunks, &memory->ledger);
    marking->pairs_lock = LULL_MUTEX;
    lull_grey_init(&marking->grey);
    lull_remset_init(&marking->remset);
    lull_waiting_keys_init(&marking->waiting_keys, &memory->ledger);
}

void lull_marking_destroy(lull_marking *marking) { lull_chunks_destroy(&marking->chunks); }

void lull_marking_flip(lull_marking *marking, uint64_t epoch, bool full) {
    lull_memory *memory = marking->memory;
    full |= !lull_remset_seal(&marking->remset);
    lull_memory_flip(memory, epoch, full);
    marking->from_scratch = full;
    marking->logs_were_lost = false;
    marking->condemned_filter = full ? lull_pass_all : lull_young_filter(memory, memory->colours.condemned);

    uint8_t since = full ? LULL_READ_SINCE_FLIP | LULL_READ_SINCE_FULL_FLIP : LULL_READ_SINCE_FLIP;
    marking->watchful =
        atomic_fetch_and_explicit(&marking->weak_reads, (uint8_t)~since, memory_order_relaxed) & since &&
        marking->concurrent;
    lull_flag_set(&marking->grey.holding, marking->watchful);
    lull_flag_set(&marking->has_revived, false);
    for (size_t kind = 0; kind < LULL_ROOT_KINDS; kind++) lull_counter_set(&marking->references[kind], 0);
    lull_grey_move(&marking->grey, LULL_STAGE_IDLE, LULL_STAGE_ROOTS);
}

void lull_marking_consume_remset(lull_marking *marking) {
    if (marking->from_scratch) lull_remset_drop_sealed(&marking->remset, &marking->chunks);
    for (lull_chunk *chunk; (chunk = lull_remset_next_sealed(&marking->remset));)
        lull_grey_publish(&marking->grey, chunk);
}

int64_t lull_marking_remset_cap_bytes(const lull_marking *marking) {
    const lull_ledger *ledger = &marking->memory->ledger;
    return REMSET_BASE_BYTES + lull_least(lull_ledger_heap_bytes(ledger) / 7, lull_counter(&ledger->limit_bytes) / 64);
}

void lull_marking_keep_words(lull_marking *marking, const lull_slot *words, size_t count) {
    lull_lock(&marking->grey.lock);
    for (size_t i = 0; i < count; i++) {
        size_t object = lull_arena_resolve(&marking->memory->arena, lull_slot_read(&words[i]));
        if (lull_is_condemned(marking->memory, object)) lull_leave_unscanned(marking, object);
    }
    lull_grey_close(&marking->grey);
}

static void keep_card(lull_marking *marking, size_t card) {
    lull_lock(&marking->grey.lock);
    for (size_t from = card, object; (object = lull_next_in_card(marking->memory, card, from)) != LULL_NO_OBJECT;) {
        lull_leave_unscanned(marking, object);
        from = object + lull_object_bytes(&marking->memory->arena, object);
    }
    lull_grey_close(&marking->grey);
}

static void keep_holder(lull_marking *marking, size_t holder) {
    lull_lock(&marking->grey.lock);
    if (lull_is_old(marking->memory, holder)) lull_leave_unscanned(marking, holder);
    lull_grey_close(&marking->grey);
}

void lull_marking_publish_remembered(lull_marking *marking, const uintptr_t *entries, size_t count) {
    lull_chunk *chunk = lull_chunk_new(&marking->chunks, LULL_CHUNK_REMEMBERED, entries, count);
    if (chunk) lull_grey_publish(&marking->grey, chunk);
    for (size_t i = 0; !chunk && i < count; i++) {
        if (entries[i] % LULL_REMEMBERED_KINDS == LULL_REMEMBERED_CARD)
            keep_card(marking, entries[i] - LULL_REMEMBERED_CARD);
        else if (entries[i] % LULL_REMEMBERED_KINDS == LULL_REMEMBERED_HOLDER)
            keep_holder(marking, entries[i] - LULL_REMEMBERED_HOLDER);
        else
            lull_marking_keep_words(marking, &(lull_slot){lull_remembered_word(&marking->memory->arena, entries[i])},
                                    1);
    }
}

void lull_leave_unscanned(lull_marking *marking, size_t object) {
    const lull_memory *memory = marking->memory;
    // A compare-and-swap, since a thread may be freeing this cell as the unused end of its run.
    uint8_t *side = lull_side_at(&memory->arena, object), was = lull_side_get(side);
    do {
        if (!(was & (memory->colours.condemned | memory->colours.old))) return;
    } while (!__atomic_compare_exchange_n(side, &was,
                                          (was & LULL_SIDE_TRAITS) | memory->colours.old | LULL_SIDE_UNSCANNED, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    // Release, both: pair with lull_marker_rescan, which may be running, and reads them in the other order.
    // Read-modify-writes, since a plain store by a second caller would cut the rescan off from the first one's release.
    __atomic_fetch_or(&memory->arena.watch[lull_page_of(object)], LULL_WATCH_UNSCANNED, __ATOMIC_RELEASE);
    atomic_exchange_explicit(&marking->grey.has_unscanned, true, memory_order_release);
}
