#include "core/weak/finalizer_table.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/race_window.h"

typedef struct lull_open_batch open_batch;

void lull_finalizer_table_init(lull_finalizer_table *table, lull_marking *marking) {
    table->marking = marking;
    table->lock = LULL_MUTEX;
    lull_handles_init(&table->kept, &marking->memory->ledger);
    CDS_INIT_LIST_HEAD(&table->batches);
    CDS_INIT_LIST_HEAD(&table->judged);
    lull_finalizer_index_init(&table->index);
}

void lull_finalizer_table_destroy(lull_finalizer_table *table) {
    lull_batches_discard(&table->batches);
    lull_finalizer_index_destroy(&table->index);
    lull_handles_destroy(&table->kept);
}

static lull_ledger *ledger_of(const lull_finalizer_table *table) { return &table->marking->memory->ledger; }
static uint64_t latest_snapshot(const lull_finalizer_table *table) { return table->marking->remset.seals; }

static void keep_charges(lull_finalizer_table *table, lull_finalizer_batch *batch, size_t kept) {
    lull_ledger_add_record(ledger_of(table), ((int64_t)kept - batch->charges) * LULL_RECORD_BYTES);
    batch->charges = (uint8_t)kept;
}

// ---- Adding ----

// Needs the lock.
static void close_batch(lull_finalizer_table *table, open_batch *open) {
    if (open->batch && open->snapshot == latest_snapshot(table)) {
        open->batch->flags |= LULL_BATCH_CLOSED;
        keep_charges(table, open->batch, open->batch->charges - (open->capacity - open->count));
    }
    open->batch = NULL;
    open->capacity = open->count;
}

void lull_finalizer_table_close(lull_finalizer_table *table, lull_open_batches *open) {
    for (open_batch *each = open->kinds; each < open->kinds + sizeof open->kinds / sizeof *each; each++) {
        if (!each->batch) continue;
        lull_lock(&table->lock);
        close_batch(table, each);
        lull_unlock(&table->lock);
    }
}

static _Atomic uint64_t *latest_order(lull_finalizer_table *table, unsigned kind) {
    return &table->latest_orders[(kind & LULL_FINALIZE_ANY_THREAD) != 0];
}

// It is twice the size of what the last one came to hold, so a thread that adds few takes little.
__attribute__((noinline)) static lull_result open_another(lull_finalizer_table *table, open_batch *open,
                                                          unsigned kind) {
    LULL_SECTION();
    size_t capacity = (size_t)lull_clamp(2 * (int64_t)open->count, 1, LULL_MOST_BATCH_RECORDS);
    for (; !lull_ledger_charge_record(ledger_of(table), (int64_t)capacity * LULL_RECORD_BYTES); capacity = 1)
        if (capacity == 1) return lull_fail(LULL_NO_MEMORY, "no room for a finalizer under heap_limit_bytes");
    lull_finalizer_batch *batch = malloc(sizeof *batch + capacity * sizeof *batch->records);
    if (!batch) {
        lull_ledger_add_record(ledger_of(table), -(int64_t)capacity * LULL_RECORD_BYTES);
        return lull_fail(LULL_NO_MEMORY, "no memory for a finalizer");
    }
    if (kind & LULL_FINALIZE_AT_DESTROY) lull_flag_set(&table->runs_at_destroy, true);
    lull_lock(&table->lock);
    close_batch(table, open);
    *open = (open_batch){batch, latest_snapshot(table), table->next_order += LULL_MOST_BATCH_RECORDS, 0,
                         (unsigned)capacity};
    *batch = (lull_finalizer_batch){
        .order = open->order, .epoch = (uint32_t)open->snapshot, .charges = (uint8_t)capacity, .flags = (uint8_t)kind};
    cds_list_add_tail(&batch->link, &table->batches);
    if (kind & LULL_FINALIZE_IN_REVERSE)
        atomic_store_explicit(latest_order(table, kind), open->order, memory_order_relaxed);
    lull_unlock(&table->lock);
    return LULL_OK;
}

// Only the latest batch grows, so the order of the batches is that of their records, whatever threads made them.
static bool has_room(lull_finalizer_table *table, const open_batch *open, unsigned kind) {
    return open->count < open->capacity && open->snapshot == latest_snapshot(table) &&
           (!(kind & LULL_FINALIZE_IN_REVERSE) ||
            open->order == atomic_load_explicit(latest_order(table, kind), memory_order_relaxed));
}

lull_result lull_finalizer_table_add(lull_finalizer_table *table, lull_open_batches *open, lull_handle_cache *cache,
                                     lull_barrier *barrier, size_t object, lull_finalizer fn, void *data,
                                     unsigned flags) {
    _Static_assert(LULL_BATCH_KIND == (1 | 8 | 16), "these bits make the index");
    unsigned kind = flags & LULL_BATCH_KIND;
    open_batch *to = &open->kinds[(kind & 1) | kind >> 2];
    if (LULL_RARELY(!has_room(table, to, kind)) && open_another(table, to, kind) != LULL_OK) return LULL_NO_MEMORY;
    lull_finalizer_record *record = &to->batch->records[to->count];
    *record = (lull_finalizer_record){.object = object, .fn = fn, .data = data};
    if ((flags & LULL_FINALIZE_TRACE_DATA &&
         !(record->kept_data = lull_handles_take(cache, barrier, (uintptr_t)data))) ||
        (flags & LULL_FINALIZE_WITH_OBJECT && !(record->kept_object = lull_handles_take(cache, barrier, 0)))) {
        lull_record_let_go(record, cache, barrier);
        return lull_fail(LULL_NO_MEMORY, "no memory for a finalizer, from the system or under heap_limit_bytes");
    }
    LULL_RACE_WINDOW("finalizer written");
    lull_batch_set_count(to->batch, ++to->count);
    return LULL_OK;
}

// ---- Moving to the index, and cancelling. Both need the lock. ----

// It takes its charge along. False if there is no memory.
static bool move_to_index(lull_finalizer_table *table, lull_finalizer_batch *batch, size_t index) {
    lull_finalizer_batch *single = malloc(sizeof *single + sizeof *single->records);
    if (!single) return false;
    *single = (lull_finalizer_batch){
        .order = batch->order + index, .count = 1, .charges = 1, .flags = batch->flags & LULL_BATCH_KIND};
    single->records[0] = batch->records[index];
    if (!lull_finalizer_index_add(&table->index, single)) {
        free(single);
        return false;
    }
    batch->records[index].object = LULL_RECORD_GONE;
    batch->charges--;
    return true;
}

// No cancellation needs to look at the same record again.
static size_t cancel_in_batches(lull_finalizer_table *table, struct cds_list_head *batches, lull_handle_cache *cache,
                                lull_barrier *barrier, size_t object) {
    size_t cancelled = 0;
    lull_finalizer_batch *batch, *next;
    cds_list_for_each_entry_safe (batch, next, batches, link) {
        size_t count = lull_batch_count(batch);
        for (size_t i = batch->first; i < count; i++) {
            lull_finalizer_record *record = &batch->records[i];
            if (record->object == object) {
                lull_record_let_go(record, cache, barrier);
                record->object = LULL_RECORD_GONE;
                cancelled++;
            }
            if (i == batch->first && (record->object == LULL_RECORD_GONE ||
                                      (record->object != LULL_RECORD_DUE && move_to_index(table, batch, i))))
                batch->first++;
        }
        if (batch->first < count || !(batch->flags & LULL_BATCH_CLOSED)) continue;
        cds_list_del(&batch->link);
        lull_batch_free(batch, ledger_of(table));
    }
    return cancelled;
}

size_t lull_finalizer_table_cancel(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                   size_t object) {
    lull_lock(&table->lock);
    size_t count = cancel_in_batches(table, &table->batches, cache, barrier, object) +
                   cancel_in_batches(table, &table->judged, cache, barrier, object);
    lull_unlock(&table->lock);
    LULL_RACE_WINDOW("batches searched");

    LULL_SECTION();
    CDS_LIST_HEAD(cancelled);
    lull_finalizer_index_take(&table->index, object, &cancelled);
    for (struct cds_list_head *link = cancelled.next, *next; link != &cancelled; link = next, count++) {
        next = link->next;
        lull_finalizer_batch *single = cds_list_entry(link, lull_finalizer_batch, link);
        lull_record_let_go(single->records, cache, barrier);
        lull_batch_free(single, ledger_of(table));
    }
    return count;
}

// ---- Choosing ----

// False if a survivor had to stay.
static bool judge_records(lull_finalizer_table *table, lull_finalizer_batch *batch, bool at_destroy) {
    const lull_memory *memory = table->marking->memory;
    bool all_moved = true;
    for (size_t i = batch->first, count = lull_batch_count(batch); i < count; i++) {
        lull_finalizer_record *record = &batch->records[i];
        if (record->object >= LULL_RECORD_DUE) continue;
        if (at_destroy || lull_is_condemned(memory, record->object))
            lull_record_make_due(record, memory);
        else
            all_moved &= move_to_index(table, batch, i);
    }
    return all_moved;
}

// Leaves only the records that are due, and returns how many.
static size_t compact(lull_finalizer_batch *batch) {
    lull_finalizer_record *records = batch->records;
    size_t kept = 0;
    for (size_t i = batch->first, count = lull_batch_count(batch); i < count; i++) {
        if (records[i].object != LULL_RECORD_DUE) continue;
        if (!kept) batch->order += i;
        records[kept++] = records[i];
    }
    for (size_t i = 0; !(batch->flags & LULL_FINALIZE_IN_REVERSE) && i < kept / 2; i++) {
        lull_finalizer_record earlier = records[i];
        records[i] = records[kept - 1 - i];
        records[kept - 1 - i] = earlier;
    }
    batch->first = 0;
    lull_batch_set_count(batch, kept);
    return kept;
}

static void judge_batch(lull_finalizer_table *table, lull_finalizer_batch *batch, bool at_destroy,
                        struct cds_list_head *dead) {
    cds_list_del(&batch->link);
    bool waits =
        at_destroy ? !(batch->flags & LULL_FINALIZE_AT_DESTROY) : batch->epoch == (uint32_t)latest_snapshot(table);
    if (waits || !judge_records(table, batch, at_destroy)) {
        if (!waits) batch->flags |= LULL_BATCH_STUCK;
        table->stuck_count += !waits;
        cds_list_add_tail(&batch->link, &table->judged);
        return;
    }
    batch->epoch = (uint32_t)table->marking->memory->epoch;
    keep_charges(table, batch, compact(batch));
    if (batch->charges)
        cds_list_add_tail(&batch->link, dead);
    else
        free(batch);
}

void lull_finalizer_table_choose(lull_finalizer_table *table, bool at_destroy, struct cds_list_head *dead) {
    lull_lock(&table->lock);
    if (cds_list_empty(&table->judged)) table->stuck_count = 0; // or a fork has cut the last choice short
    // Those that are opened meanwhile come last, and need no look.
    for (uint64_t last_order = table->next_order; !cds_list_empty(&table->batches);) {
        lull_finalizer_batch *batch = cds_list_first_entry(&table->batches, lull_finalizer_batch, link);
        if (batch->order > last_order) break;
        judge_batch(table, batch, at_destroy, dead);
        lull_unlock(&table->lock);
        LULL_RACE_WINDOW("batch judged");
        lull_lock(&table->lock);
    }
    cds_list_splice(&table->judged, &table->batches);
    CDS_INIT_LIST_HEAD(&table->judged);
    lull_unlock(&table->lock);
    lull_finalizer_index_choose(&table->index, table->marking->memory, at_destroy, dead);
}

static bool keep_objects_in(struct cds_list_head *batches, unsigned flags, lull_marker *marker) {
    bool found = false;
    lull_finalizer_batch *batch;
    cds_list_for_each_entry (batch, batches, link) {
        if ((batch->flags & flags) != flags) continue;
        const lull_finalizer_record *end = batch->records + lull_batch_count(batch);
        for (const lull_finalizer_record *record = batch->records + batch->first; record < end; record++) {
            if (record->object != LULL_RECORD_DUE || !record->kept_object) continue;
            if (!marker) return true;
            lull_marker_add_slots(marker, &record->kept_object->word, 1);
            found = true;
        }
    }
    return found;
}

bool lull_finalizers_keep_objects(lull_finalizer_table *table, struct cds_list_head *dead, lull_marker *marker) {
    bool found = keep_objects_in(dead, 0, marker);
    lull_lock(&table->lock);
    if (table->stuck_count) found |= keep_objects_in(&table->batches, LULL_BATCH_STUCK, marker);
    lull_unlock(&table->lock);
    return found;
}
