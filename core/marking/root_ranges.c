#include "core/marking/root_ranges.h"

#include <search.h>
#include <stdlib.h>

#include "base/error.h"

enum { SLOTS_PER_LOCK = 4096 }; // some tens of microseconds

typedef struct root_range {
    const lull_slot *slots;
    size_t count;
    size_t read; // of a due one
    bool is_plain;
    uint64_t read_in_snapshot; // a barriered one is due unless this is the latest
    struct cds_list_head link;
    struct root_range *earlier; // at the same address
} root_range;

enum { RECORD_BYTES = sizeof(root_range) + 5 * sizeof(void *) }; // with its node in the tree

void lull_root_ranges_init(lull_root_ranges *ranges, lull_marking *marking) {
    *ranges = (lull_root_ranges){.marking = marking, .lock = LULL_MUTEX};
    CDS_INIT_LIST_HEAD(&ranges->plain);
    CDS_INIT_LIST_HEAD(&ranges->barriered);
    CDS_INIT_LIST_HEAD(&ranges->due);
}

static void free_all_at_address(void *newest) {
    for (root_range *range = newest, *earlier; range; range = earlier) {
        earlier = range->earlier;
        free(range);
    }
}

void lull_root_ranges_destroy(lull_root_ranges *ranges) { tdestroy(ranges->by_address, free_all_at_address); }

static int by_address(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const root_range *)a)->slots, right = (uintptr_t)((const root_range *)b)->slots;
    return (left > right) - (left < right);
}

static bool insert(lull_root_ranges *ranges, root_range *range) {
    lull_lock(&ranges->lock);
    root_range **newest = tsearch(range, &ranges->by_address, by_address);
    if (newest) {
        range->earlier = *newest == range ? NULL : *newest;
        range->read_in_snapshot = ranges->snapshots;
        *newest = range;
        cds_list_add(&range->link, range->is_plain ? &ranges->plain : &ranges->barriered);
        ranges->plain_slots += range->is_plain ? range->count : 0;
    }
    lull_unlock(&ranges->lock);
    return newest;
}

lull_result lull_root_ranges_add(lull_root_ranges *ranges, const void *slots, size_t count, bool barriered) {
    if (!slots || (uintptr_t)slots % sizeof(lull_slot))
        return lull_fail(LULL_INVALID, "root slots %p: accepted is a non-NULL address aligned to a word", slots);
    if (count > (UINTPTR_MAX - (uintptr_t)slots) / sizeof(lull_slot))
        return lull_fail(LULL_INVALID, "root count %zu: that many slots from %p pass the end of memory", count, slots);
    root_range *range = malloc(sizeof *range);
    if (range) *range = (root_range){.slots = slots, .count = count, .is_plain = !barriered};
    if (!range || !insert(ranges, range)) {
        free(range);
        return lull_fail(LULL_NO_MEMORY, "no memory to record the root range at %p", slots);
    }
    lull_ledger_add_record(&ranges->marking->memory->ledger, RECORD_BYTES);
    return LULL_OK;
}

// Marking cannot end meanwhile, since the collector needs the lock to find that nothing is due.
static void log_before_it_goes(lull_root_ranges *ranges, const root_range *range) {
    lull_snapshot_log log;
    lull_snapshot_init(&log, ranges->marking, LULL_LOG_OF_ROOTS);
    lull_root_logger logger = lull_root_logger_for(&log);
    lull_trace_slots(&logger.tracer, range->slots, range->count);
    lull_snapshot_flush(&log);
}

lull_result lull_root_ranges_remove(lull_root_ranges *ranges, const void *slots) {
    lull_lock(&ranges->lock);
    root_range **newest = tfind(&(root_range){.slots = slots}, &ranges->by_address, by_address),
               *range = newest ? *newest : NULL;
    if (range) {
        if (!range->is_plain && range->read_in_snapshot != ranges->snapshots) log_before_it_goes(ranges, range);
        if (range->earlier)
            *newest = range->earlier;
        else
            tdelete(range, &ranges->by_address, by_address);
        cds_list_del(&range->link);
        ranges->plain_slots -= range->is_plain ? range->count : 0;
    }
    lull_unlock(&ranges->lock);
    if (!range) return lull_fail(LULL_INVALID, "root slots %p: accepted is an address given to lull_roots_add", slots);
    free(range);
    lull_ledger_add_record(&ranges->marking->memory->ledger, -RECORD_BYTES);
    return LULL_OK;
}

static void visit_list(struct cds_list_head *list, lull_tracer *tracer) {
    root_range *range;
    cds_list_for_each_entry (range, list, link) tracer->visit(tracer, range->slots, range->count);
}

void lull_root_ranges_visit(lull_root_ranges *ranges, lull_tracer *tracer) {
    lull_lock(&ranges->lock);
    visit_list(&ranges->plain, tracer);
    visit_list(&ranges->barriered, tracer);
    lull_unlock(&ranges->lock);
}

void lull_root_ranges_prepare(lull_root_ranges *ranges) {
    lull_lock(&ranges->lock);
    size_t slots = ranges->plain_slots;
    lull_unlock(&ranges->lock);
    lull_chunks_provide(&ranges->marking->chunks, slots / LULL_CHUNK_ENTRIES + 1);
}

void lull_root_ranges_flip(lull_root_ranges *ranges, lull_tracer *tracer) {
    lull_lock(&ranges->lock);
    visit_list(&ranges->plain, tracer);
    if (ranges->marking->from_scratch) {
        lull_list_move_all(&ranges->barriered, &ranges->due);
        ranges->snapshots++;
    }
    lull_unlock(&ranges->lock);
}

// A range is read from its start in each snapshot, even if a fork cut the last reading short.
void lull_root_ranges_visit_due(lull_root_ranges *ranges, lull_tracer *tracer) {
    lull_lock(&ranges->lock);
    if (!cds_list_empty(&ranges->due)) cds_list_first_entry(&ranges->due, root_range, link)->read = 0;
    while (!cds_list_empty(&ranges->due)) {
        root_range *range = cds_list_first_entry(&ranges->due, root_range, link);
        size_t now = lull_least(range->count - range->read, (size_t)SLOTS_PER_LOCK);
        tracer->visit(tracer, range->slots + range->read, now);
        range->read += now;
        if (range->read == range->count) {
            range->read = 0;
            range->read_in_snapshot = ranges->snapshots;
            cds_list_move(&range->link, &ranges->barriered);
        }
        lull_unlock(&ranges->lock);
        lull_lock(&ranges->lock);
    }
    lull_unlock(&ranges->lock);
}
