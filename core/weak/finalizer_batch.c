#include "core/weak/finalizer_batch.h"

#include <stdlib.h>

void lull_batch_free(lull_finalizer_batch *batch, lull_ledger *ledger) {
    lull_ledger_add_record(ledger, -(int64_t)batch->charges * LULL_RECORD_BYTES);
    free(batch);
}

void lull_batches_discard(struct cds_list_head *batches) {
    lull_finalizer_batch *batch, *next;
    cds_list_for_each_entry_safe (batch, next, batches, link) free(batch);
    CDS_INIT_LIST_HEAD(batches);
}

static uint64_t order_of(struct cds_list_head *link) { return cds_list_entry(link, lull_finalizer_batch, link)->order; }

// These chains go by next alone, and end with NULL.
static struct cds_list_head *merge(struct cds_list_head *one, struct cds_list_head *other) {
    struct cds_list_head *first = NULL, **end = &first;
    while (one && other) {
        struct cds_list_head **later = order_of(one) > order_of(other) ? &one : &other;
        *end = *later;
        end = &(*later)->next;
        *later = *end;
    }
    *end = one ? one : other;
    return first;
}

void lull_batches_sort(struct cds_list_head *batches) {
    if (cds_list_empty(batches)) return;
    LULL_SECTION();
    enum { LEVELS = 64 };
    struct cds_list_head *chains[LEVELS] = {0}, *sorted = NULL; // each is empty, or twice as long as the one before
    lull_finalizer_batch *batch, *next;
    cds_list_for_each_entry_safe (batch, next, batches, link) {
        if (!(batch->flags & LULL_FINALIZE_IN_REVERSE)) continue;
        cds_list_del(&batch->link);
        struct cds_list_head *chain = &batch->link, **level = chains;
        for (chain->next = NULL; *level; *level++ = NULL) chain = merge(*level, chain);
        *level = chain;
    }
    for (size_t i = 0; i < LEVELS; i++) sorted = merge(chains[i], sorted);
    for (struct cds_list_head *rest; sorted; sorted = rest) {
        rest = sorted->next;
        cds_list_add_tail(sorted, batches);
    }
}
