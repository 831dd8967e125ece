#include "core/weak/finalizer_index.h"

#include <stdlib.h>

#include "base/hash.h"

enum {
    SHARDS = 1 << LULL_FINALIZER_SHARD_BITS,
    LEAST_BUCKET_BITS = 3, // a cache line
    RECORDS_PER_LOCK = 64, // these two keep a hold of a shard's lock near a microsecond
    BUCKETS_PER_STEP = 16,
};

void lull_finalizer_index_init(lull_finalizer_index *index) {
    for (lull_finalizer_shard *shard = index->shards; shard < index->shards + SHARDS; shard++) {
        shard->lock = LULL_MUTEX;
        CDS_INIT_LIST_HEAD(&shard->young);
        CDS_INIT_LIST_HEAD(&shard->old);
        CDS_INIT_LIST_HEAD(&shard->unseen);
    }
}

void lull_finalizer_index_destroy(lull_finalizer_index *index) {
    for (lull_finalizer_shard *shard = index->shards; shard < index->shards + SHARDS; shard++) {
        lull_batches_discard(&shard->young);
        lull_batches_discard(&shard->old);
        free(shard->buckets.heads);
        free(shard->former.heads);
    }
}

// By span, so that a thread's neighbouring objects share a shard and other threads' do not.
static lull_finalizer_shard *lock_shard(lull_finalizer_index *index, size_t object) {
    lull_finalizer_shard *shard = &index->shards[object / LULL_FILTER_SPAN_BYTES % SHARDS];
    lull_lock(&shard->lock);
    return shard;
}

static size_t index_in(const lull_finalizer_buckets *buckets, size_t object) {
    return lull_hash(object) >> (64 - buckets->bits);
}

static struct cds_hlist_head *bucket_for(const lull_finalizer_shard *shard, size_t object) {
    bool waits = shard->former.heads && index_in(&shard->former, object) >= shard->moved;
    const lull_finalizer_buckets *buckets = waits ? &shard->former : &shard->buckets;
    return &buckets->heads[index_in(buckets, object)];
}

static lull_finalizer_batch *single_of(struct cds_hlist_node *node) {
    return cds_hlist_entry(node, lull_finalizer_batch, same_hash);
}

// Keeps the old buckets if there is no memory for new ones.
static void begin_resize(lull_finalizer_shard *shard) {
    unsigned bits = 64 - (unsigned)__builtin_clzl(shard->count | 1 << (LEAST_BUCKET_BITS - 1));
    if (bits <= shard->buckets.bits && bits + 2 >= shard->buckets.bits) return;
    struct cds_hlist_head *heads = calloc((size_t)1 << bits, sizeof *heads);
    if (!heads) return;
    shard->former = shard->buckets;
    shard->buckets = (lull_finalizer_buckets){heads, bits};
    shard->moved = 0;
}

// One step towards buckets that suit the count. True if there are more to take.
static bool fit_buckets(lull_finalizer_shard *shard) {
    lull_finalizer_buckets *former = &shard->former;
    if (!former->heads) begin_resize(shard);
    for (int i = 0; i < BUCKETS_PER_STEP && former->heads; i++) {
        for (struct cds_hlist_node *node = former->heads[shard->moved++].next, *next; node; node = next) {
            next = node->next;
            cds_hlist_add_head(node, bucket_for(shard, single_of(node)->records->object));
        }
        if (shard->moved >> former->bits) {
            free(former->heads);
            former->heads = NULL;
        }
    }
    return former->heads;
}

static void unregister(lull_finalizer_shard *shard, lull_finalizer_batch *single, struct cds_list_head *to) {
    cds_hlist_del(&single->same_hash);
    cds_list_del(&single->link);
    cds_list_add_tail(&single->link, to);
    shard->count--;
}

bool lull_finalizer_index_add(lull_finalizer_index *index, lull_finalizer_batch *single) {
    if (!lull_flag(&index->used)) lull_flag_set(&index->used, true);
    lull_finalizer_shard *shard = lock_shard(index, single->records->object);
    fit_buckets(shard);
    bool is_added = shard->buckets.heads;
    if (is_added) {
        cds_hlist_add_head(&single->same_hash, bucket_for(shard, single->records->object));
        cds_list_add_tail(&single->link, &shard->young);
        shard->count++;
    }
    lull_unlock(&shard->lock);
    return is_added;
}

void lull_finalizer_index_take(lull_finalizer_index *index, size_t object, struct cds_list_head *to) {
    lull_finalizer_shard *shard = lock_shard(index, object);
    for (struct cds_hlist_node *node = shard->count ? bucket_for(shard, object)->next : NULL, *next; node;
         node = next) {
        next = node->next;
        if (single_of(node)->records->object == object) unregister(shard, single_of(node), to);
    }
    lull_unlock(&shard->lock);
}

static void let_others_in(lull_finalizer_shard *shard) {
    lull_unlock(&shard->lock);
    lull_lock(&shard->lock);
}

static void choose_in_shard(lull_finalizer_shard *shard, const lull_memory *memory, bool at_destroy,
                            struct cds_list_head *dead) {
    lull_lock(&shard->lock);
    lull_list_move_all(&shard->young, &shard->unseen);
    if (memory->full || at_destroy) lull_list_move_all(&shard->old, &shard->unseen);
    for (size_t seen = 1; !cds_list_empty(&shard->unseen); seen++) {
        lull_finalizer_batch *single = cds_list_first_entry(&shard->unseen, lull_finalizer_batch, link);
        lull_finalizer_record *record = single->records;
        if (at_destroy ? single->flags & LULL_FINALIZE_AT_DESTROY : lull_is_condemned(memory, record->object)) {
            single->epoch = (uint32_t)memory->epoch;
            unregister(shard, single, dead);
            lull_record_make_due(record, memory);
        } else {
            single->flags |= LULL_BATCH_SURVIVED;
            cds_list_del(&single->link);
            cds_list_add_tail(&single->link, lull_is_newborn(memory, record->object) ? &shard->young : &shard->old);
        }
        if (seen % RECORDS_PER_LOCK == 0) let_others_in(shard);
    }
    while (shard->buckets.heads && fit_buckets(shard)) let_others_in(shard);
    lull_unlock(&shard->lock);
}

void lull_finalizer_index_choose(lull_finalizer_index *index, const lull_memory *memory, bool at_destroy,
                                 struct cds_list_head *dead) {
    for (size_t i = 0; i < SHARDS && lull_flag(&index->used); i++)
        choose_in_shard(&index->shards[i], memory, at_destroy, dead);
}
