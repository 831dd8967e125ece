#include "core/marking/remset.h"

void lull_remset_init(lull_remset *remset) {
    *remset = (lull_remset){0};
    __cds_lfs_init(&remset->chunks);
}

void lull_remset_add(lull_remset *remset, lull_chunks *chunks, const uintptr_t *entries, size_t count,
                     int64_t cap_bytes) {
    if (!count || atomic_load_explicit(&remset->lost, memory_order_relaxed)) return;
    lull_chunk *chunk = NULL;
    if (atomic_fetch_add_explicit(&remset->bytes, LULL_CHUNK_BYTES, memory_order_relaxed) < cap_bytes)
        chunk = lull_chunk_new(chunks, LULL_CHUNK_REMEMBERED, entries, count);
    if (chunk)
        cds_lfs_push(lull_chunk_stack(&remset->chunks), &chunk->stacked);
    else
        lull_remset_lose(remset);
}

bool lull_remset_seal(lull_remset *remset) {
    LULL_CHECK_RULE("REM-COMPLETE", !remset->sealed);
    struct cds_lfs_head *all = __cds_lfs_pop_all(lull_chunk_stack(&remset->chunks));
    remset->sealed = all ? &all->node : NULL;
    remset->sealed_bytes = atomic_exchange_explicit(&remset->bytes, 0, memory_order_relaxed);
    remset->seals++;
    return !atomic_exchange_explicit(&remset->lost, false, memory_order_relaxed);
}

lull_chunk *lull_remset_next_sealed(lull_remset *remset) {
    struct cds_lfs_node *node = remset->sealed;
    if (node) remset->sealed = node->next;
    return lull_chunk_of(node);
}

void lull_remset_wipe_cards(lull_remset *remset, const lull_arena *arena) {
    if (remset->seals - remset->wiped_at_seals < UINT8_MAX / 2) return;
    lull_side_word *cards = (lull_side_word *)arena->cards;
    for (size_t i = 0, count = lull_arena_bytes(arena) / LULL_CARD_BYTES / sizeof *cards; i < count; i++)
        if (__atomic_load_n(&cards[i], __ATOMIC_RELAXED)) __atomic_store_n(&cards[i], 0, __ATOMIC_RELAXED);
    remset->wiped_at_seals = remset->seals;
}

void lull_remset_drop_sealed(lull_remset *remset, lull_chunks *chunks) {
    for (lull_chunk *chunk; (chunk = lull_remset_next_sealed(remset));) lull_chunk_free(chunks, chunk);
}
