#include "core/marking/remset.h"

void lull_remset_init(lull_remset *remset) {
    *remset = (lull_remset){0};
    __cds_wfs_init(&remset->chunks);
}

void lull_remset_add(lull_remset *remset, lull_chunks *chunks, const uintptr_t *entries, size_t count,
                     int64_t cap_bytes) {
    if (!count || atomic_load_explicit(&remset->lost, memory_order_relaxed)) return;
    lull_chunk *chunk = NULL;
    if (atomic_fetch_add_explicit(&remset->bytes, LULL_CHUNK_BYTES, memory_order_relaxed) < cap_bytes)
        chunk = lull_chunk_new(chunks, LULL_CHUNK_REMEMBERED, entries, count);
    if (!chunk) {
        atomic_store_explicit(&remset->lost, true, memory_order_relaxed);
        return;
    }
    cds_wfs_node_init(&chunk->logged);
    cds_wfs_push((cds_wfs_stack_ptr_t){._s = &remset->chunks}, &chunk->logged);
}

bool lull_remset_seal(lull_remset *remset) {
    remset->sealed = __cds_wfs_pop_all((cds_wfs_stack_ptr_t){._s = &remset->chunks});
    atomic_store_explicit(&remset->bytes, 0, memory_order_relaxed);
    return !atomic_exchange_explicit(&remset->lost, false, memory_order_relaxed);
}

lull_chunk *lull_remset_next_sealed(lull_remset *remset) {
    if (!remset->sealed) return NULL;
    struct cds_wfs_node *node = cds_wfs_first(remset->sealed);
    remset->sealed = (struct cds_wfs_head *)cds_wfs_next_blocking(node);
    return caa_container_of(node, lull_chunk, logged);
}
