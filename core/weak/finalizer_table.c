#include "core/weak/finalizer_table.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"

enum {
    SHARDS = 1 << LULL_FINALIZER_SHARD_BITS,
    LEAST_BUCKET_BITS = 3, // a cache line
    RECORDS_PER_LOCK = 64, // these two keep a hold of a shard's lock near a microsecond
    BUCKETS_PER_STEP = 16,
    RECORD_BYTES = sizeof(lull_finalizer_record) + 2 * sizeof(void *), // with malloc's word and a bucket
};

void lull_finalizer_table_init(lull_finalizer_table *table, lull_memory *memory) {
    table->memory = memory;
    lull_handles_init(&table->kept, &memory->ledger);
    for (lull_finalizer_shard *shard = table->shards; shard < table->shards + SHARDS; shard++) {
        shard->lock = LULL_MUTEX;
        CDS_INIT_LIST_HEAD(&shard->young);
        CDS_INIT_LIST_HEAD(&shard->old);
        CDS_INIT_LIST_HEAD(&shard->unseen);
    }
}

static void discard(struct cds_list_head *records) {
    lull_finalizer_record *record, *next;
    cds_list_for_each_entry_safe (record, next, records, link) free(record);
    CDS_INIT_LIST_HEAD(records);
}

void lull_finalizer_table_destroy(lull_finalizer_table *table) {
    for (lull_finalizer_shard *shard = table->shards; shard < table->shards + SHARDS; shard++) {
        discard(&shard->young);
        discard(&shard->old);
        free(shard->buckets.heads);
        free(shard->former.heads);
    }
    lull_handles_destroy(&table->kept);
}

// By span, so that a thread's neighbouring objects share a shard and other threads' do not.
static lull_finalizer_shard *lock_shard(lull_finalizer_table *table, size_t object) {
    lull_finalizer_shard *shard = &table->shards[object / LULL_FILTER_SPAN_BYTES % SHARDS];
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

static lull_finalizer_record *record_of(struct cds_hlist_node *node) {
    return cds_hlist_entry(node, lull_finalizer_record, same_hash);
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
            cds_hlist_add_head(node, bucket_for(shard, record_of(node)->object));
        }
        if (shard->moved >> former->bits) {
            free(former->heads);
            former->heads = NULL;
        }
    }
    return former->heads;
}

static void unregister(lull_finalizer_shard *shard, lull_finalizer_record *record, struct cds_list_head *to) {
    cds_hlist_del(&record->same_hash);
    cds_list_del(&record->link);
    cds_list_add_tail(&record->link, to);
    shard->count--;
}

void lull_finalizer_record_free(lull_finalizer_record *record, lull_handle_cache *cache, lull_barrier *barrier) {
    LULL_SECTION();
    if (record->kept_data) lull_handles_put(cache, barrier, record->kept_data);
    if (record->kept_object) lull_handles_put(cache, barrier, record->kept_object);
    free(record);
    lull_ledger_add_record(&barrier->memory->ledger, -(int64_t)RECORD_BYTES);
}

static bool take_handles(lull_finalizer_record *record, lull_handle_cache *cache, lull_barrier *barrier) {
    if (record->flags & LULL_FINALIZE_TRACE_DATA) {
        record->kept_data = lull_handles_take(cache, barrier, (uintptr_t)record->data);
        if (!record->kept_data) return false;
    }
    if (!(record->flags & LULL_FINALIZE_WITH_OBJECT)) return true;
    record->kept_object = lull_handles_take(cache, barrier, 0);
    return record->kept_object;
}

static bool insert(lull_finalizer_table *table, lull_finalizer_record *record) {
    if (!atomic_load_explicit(&table->used, memory_order_relaxed))
        atomic_store_explicit(&table->used, true, memory_order_relaxed);
    lull_finalizer_shard *shard = lock_shard(table, record->object);
    fit_buckets(shard);
    bool inserted = shard->buckets.heads;
    if (inserted) {
        cds_hlist_add_head(&record->same_hash, bucket_for(shard, record->object));
        cds_list_add_tail(&record->link, &shard->young);
        shard->count++;
    }
    lull_unlock(&shard->lock);
    return inserted;
}

lull_result lull_finalizer_table_add(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                     const lull_finalizer_record *wanted) {
    lull_ledger *ledger = &table->memory->ledger;
    LULL_SECTION();
    if (!lull_ledger_charge_record(ledger, RECORD_BYTES))
        return lull_fail(LULL_NO_MEMORY, "no room for a finalizer under heap_limit_bytes");
    lull_finalizer_record *record = malloc(sizeof *record);
    if (record) {
        *record = *wanted;
        if (take_handles(record, cache, barrier) && insert(table, record)) return LULL_OK;
        lull_finalizer_record_free(record, cache, barrier);
    } else {
        lull_ledger_add_record(ledger, -(int64_t)RECORD_BYTES);
    }
    return lull_fail(LULL_NO_MEMORY, "no memory for a finalizer, from the system or under heap_limit_bytes");
}

size_t lull_finalizer_table_cancel(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                   size_t object) {
    CDS_LIST_HEAD(cancelled);
    lull_finalizer_shard *shard = lock_shard(table, object);
    for (struct cds_hlist_node *node = shard->count ? bucket_for(shard, object)->next : NULL, *next; node;
         node = next) {
        next = node->next;
        if (record_of(node)->object == object) unregister(shard, record_of(node), &cancelled);
    }
    lull_unlock(&shard->lock);

    size_t count = 0;
    for (struct cds_list_head *link = cancelled.next, *next; link != &cancelled; link = next, count++) {
        next = link->next;
        lull_finalizer_record_free(cds_list_entry(link, lull_finalizer_record, link), cache, barrier);
    }
    return count;
}

static void let_others_in(lull_finalizer_shard *shard) {
    lull_unlock(&shard->lock);
    lull_lock(&shard->lock);
}

static void choose_in_shard(const lull_memory *memory, lull_finalizer_shard *shard, struct cds_list_head *dead) {
    lull_lock(&shard->lock);
    lull_list_move_all(&shard->young, &shard->unseen);
    if (memory->full) lull_list_move_all(&shard->old, &shard->unseen);
    for (size_t seen = 1; !cds_list_empty(&shard->unseen); seen++) {
        lull_finalizer_record *record = cds_list_first_entry(&shard->unseen, lull_finalizer_record, link);
        if (lull_is_condemned(memory, record->object)) {
            record->epoch = (uint32_t)memory->epoch;
            unregister(shard, record, dead);
        } else {
            record->flags |= LULL_FINALIZER_SURVIVED;
            cds_list_del(&record->link);
            cds_list_add_tail(&record->link, lull_is_newborn(memory, record->object) ? &shard->young : &shard->old);
        }
        if (seen % RECORDS_PER_LOCK == 0) let_others_in(shard);
    }
    while (shard->buckets.heads && fit_buckets(shard)) let_others_in(shard);
    lull_unlock(&shard->lock);
}

void lull_finalizer_table_choose(lull_finalizer_table *table, struct cds_list_head *dead) {
    if (!atomic_load_explicit(&table->used, memory_order_relaxed)) return;
    for (size_t i = 0; i < SHARDS; i++) choose_in_shard(table->memory, &table->shards[i], dead);
}

void lull_finalizers_keep_objects(struct cds_list_head *dead, lull_marker *marker) {
    lull_finalizer_record *record;
    cds_list_for_each_entry (record, dead, link) {
        if (!record->kept_object) continue;
        // No barrier: the object is about to be old. Relaxed: the queue's lock publishes it.
        lull_slot *slot = &record->kept_object->word;
        __atomic_store_n(slot, (uintptr_t)marker->memory->arena.base + record->object, __ATOMIC_RELAXED);
        lull_marker_add_slots(marker, slot, 1);
    }
}
