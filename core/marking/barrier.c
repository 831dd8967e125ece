#include "core/marking/barrier.h"

#include <string.h>

// The remembered set may grow to this, plus an eighth of the heap. Past that a full cycle is cheaper.
#define REMSET_BASE_BYTES (INT64_C(2) << 20)

// The filter for when every store matters.
static const uint8_t pass_all[LULL_FILTER_BYTES] = {[0 ... LULL_FILTER_BYTES - 1] = 1};

void lull_barrier_init(lull_barrier *barrier, lull_marking *marking, lull_thread_head *head) {
    lull_memory *memory = marking->memory;
    barrier->marking = marking;
    barrier->memory = memory;
    lull_snapshot_init(&barrier->snapshot, marking);
    barrier->head = head;
    head->first_granule = (uintptr_t)memory->arena.base / LULL_GRANULE_BYTES;
    head->granule_count = marking->verifier ? 0 : memory->arena.bytes / LULL_GRANULE_BYTES; // it sees every store
    head->sides = memory->arena.side;
}

void lull_barrier_refresh(lull_barrier *barrier) {
    const lull_memory *memory = barrier->memory;
    lull_thread_head *head = barrier->head;
    bool verified = barrier->marking->verifier;
    barrier->logging = lull_grey_takes_logs(&barrier->marking->grey);
    head->newborn_tag = memory->colours.newborn;
    head->filter = barrier->logging || verified ? pass_all : lull_newborn_filter(memory);
}

void lull_barrier_flip(lull_barrier *barrier) {
    const lull_memory *memory = barrier->memory;
    barrier->snapshot.count = 0; // logged after the last marking had ended
    for (size_t i = 0; !memory->full && i < barrier->remembered_count; i++)
        lull_snapshot_add(&barrier->snapshot, lull_remembered_word(&memory->arena, barrier->remembered[i]));
    barrier->remembered_count = 0;
    memset(barrier->recent, 0, sizeof barrier->recent);
    lull_barrier_refresh(barrier);
}

static void flush_remembered(lull_barrier *barrier) {
    lull_marking *marking = barrier->marking;
    lull_remset_add(&marking->remset, &marking->chunks, barrier->remembered, barrier->remembered_count,
                    REMSET_BASE_BYTES + lull_ledger_heap_bytes(&barrier->memory->ledger) / 8);
    barrier->remembered_count = 0;
}

void lull_barrier_hand_over(lull_barrier *barrier) {
    lull_snapshot_flush(&barrier->snapshot);
    flush_remembered(barrier);
}

void lull_barrier_remember(lull_barrier *barrier, uintptr_t entry) {
    uintptr_t *recent = &barrier->recent[(entry >> 3 ^ entry >> 11) % LULL_RECENT_ENTRIES];
    if (*recent == entry) return;
    *recent = barrier->remembered[barrier->remembered_count++] = entry;
    if (barrier->remembered_count == LULL_CHUNK_ENTRIES) flush_remembered(barrier);
}

void lull_barrier_record_root(lull_barrier *barrier, uintptr_t old, uintptr_t value) {
    lull_barrier_overwrote(barrier, old);
    if (lull_may_be_an_end(old)) lull_barrier_overwrote(barrier, old - 1); // STACK-ENDS: it may be a parked fiber's
    lull_barrier_stored(barrier, NULL, value);
}
