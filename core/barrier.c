#include "core/barrier.h"

#include <string.h>

// The remembered set may grow to this, plus an eighth of the heap. Past that a full cycle is cheaper.
#define REMSET_BASE_BYTES (INT64_C(2) << 20)

// Watch tables of one entry, for when every store matters and when none does.
static const uint8_t watch_all = LULL_YOUNG_TAGS, watch_none = 0;

void lull_barrier_init(lull_barrier *barrier, lull_core *core, lull_thread_head *head) {
    barrier->core = barrier->snapshot.core = core;
    barrier->head = head;
    head->heap_base = (uintptr_t)core->space.base;
    head->side_bias = (uintptr_t)core->space.side - head->heap_base / LULL_GRANULE_BYTES;
}

void lull_barrier_refresh(lull_barrier *barrier) {
    const lull_core *core = barrier->core;
    lull_thread_head *head = barrier->head;
    barrier->marking = lull_grey_takes_logs(&core->grey);
    head->watch_tag = core->tags.newborn;
    head->newborn_tag = core->verify ? 0 : core->tags.newborn; // the verifier sees every store
    head->watch_mask = 0;
    if (barrier->marking || core->verify) {
        head->watch = &watch_all;
    } else if (core->generational) {
        head->watch = core->space.watch;
        head->watch_mask = core->space.watch_count - 1;
    } else {
        head->watch = &watch_none;
    }
}

void lull_barrier_flip(lull_barrier *barrier) {
    const lull_core *core = barrier->core;
    barrier->snapshot.count = 0; // logged after the last marking had ended
    for (size_t i = 0; !core->full && i < barrier->remembered_count; i++) {
        uintptr_t entry = barrier->remembered[i];
        lull_snapshot_add(&barrier->snapshot,
                          entry % 2 ? (uintptr_t)core->space.base + entry / 2 : lull_slot_read((const void *)entry));
    }
    barrier->remembered_count = 0;
    memset(barrier->recent, 0, sizeof barrier->recent);
    lull_barrier_refresh(barrier);
}

static void flush_remembered(lull_barrier *barrier) {
    lull_core *core = barrier->core;
    lull_remset_add(&core->remset, &core->chunks, barrier->remembered, barrier->remembered_count,
                    REMSET_BASE_BYTES + lull_ledger_heap_bytes(&core->ledger) / 8);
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
