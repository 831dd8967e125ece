// The heap's byte counts, and the hard limit.
//
// The limit applies to the footprint: the pages that blocks take, full or not, with their share of the tables, and the
// records that Lull keeps outside the heap. Free pages and logs are not in it, but are held to a small share beyond it.
//
// Threads: every field is a relaxed counter that orders nothing.
#ifndef LULL_CORE_MEMORY_LEDGER_H
#define LULL_CORE_MEMORY_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arithmetic.h"
#include "base/counter.h"
#include "base/lock.h"

typedef struct {
    LULL_OWN_LINE _Atomic int64_t allocated_bytes; // ever, as far as threads have reported
    _Atomic int64_t departed_bytes;                // ever, by threads that have detached
    _Atomic int64_t freed_bytes, limit_bytes;
    _Atomic int64_t used_bytes,
        resident_bytes; // what the pool has handed out, and has paged in; written under its lock
    _Atomic int64_t record_bytes, log_bytes;
    _Atomic int64_t promised_bytes; // kept for the requests that wait at the limit
    _Atomic int64_t reserved_pages; // for large objects that are still being zeroed
} lull_ledger;

static inline int64_t lull_ledger_heap_bytes(const lull_ledger *ledger) {
    int64_t bytes = lull_counter(&ledger->allocated_bytes) - lull_counter(&ledger->freed_bytes);
    return bytes > 0 ? bytes : 0;
}

static inline int64_t lull_ledger_footprint_bytes(const lull_ledger *ledger) {
    return lull_counter(&ledger->used_bytes) + lull_counter(&ledger->record_bytes);
}

// All that Lull keeps resident.
static inline int64_t lull_ledger_committed_bytes(const lull_ledger *ledger) {
    return lull_counter(&ledger->resident_bytes) + lull_counter(&ledger->record_bytes) +
           lull_counter(&ledger->log_bytes);
}

// How far the footprint may grow. Only a request that has waited at the limit may use what is promised.
static inline int64_t lull_ledger_room_bytes(const lull_ledger *ledger, bool has_waited) {
    int64_t kept_bytes = has_waited ? 0 : lull_counter(&ledger->promised_bytes);
    return lull_counter(&ledger->limit_bytes) - kept_bytes - lull_ledger_footprint_bytes(ledger);
}

static inline bool lull_ledger_is_overdrawn(const lull_ledger *ledger) {
    return lull_ledger_room_bytes(ledger, true) < 0;
}

// For a record that Lull cannot do without, or with a negative size for any that it frees.
static inline void lull_ledger_add_record(lull_ledger *ledger, int64_t bytes) {
    lull_counter_add(&ledger->record_bytes, bytes);
}

// For a record whose call may fail. Such calls are no safepoints and cannot wait for a cycle, so they may overdraw by a
// sixteenth rather than fail beside garbage; the next allocation then collects.
static inline bool lull_ledger_charge_record(lull_ledger *ledger, int64_t bytes) {
    if (bytes - lull_counter(&ledger->limit_bytes) / 16 > lull_ledger_room_bytes(ledger, true)) return false;
    lull_ledger_add_record(ledger, bytes);
    return true;
}

#endif
