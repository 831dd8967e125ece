// The heap's byte counts, and the hard limit.
//
// The limit applies to the footprint: the part of each block that has ever been handed out, whether or
// not it is in use now, with the records kept for handles and finalizers. That is the memory which the
// heap really holds, so fragmentation counts.
//
// Threads: every field is a relaxed counter that orders nothing.
#ifndef LULL_CORE_MEMORY_LEDGER_H
#define LULL_CORE_MEMORY_LEDGER_H

#include "base/arithmetic.h"
#include "base/counter.h"
#include "base/lock.h"

typedef struct {
    LULL_OWN_LINE _Atomic int64_t allocated_bytes; // ever, as far as threads have reported
    _Atomic int64_t freed_bytes, footprint_bytes, limit_bytes;
    _Atomic int64_t record_bytes;   // of the footprint: for handles and finalizers
    _Atomic int64_t reserved_bytes; // of the footprint: for large objects that are still being zeroed
    _Atomic int64_t promised_bytes; // kept for the requests that wait at the limit
} lull_ledger;

static inline int64_t lull_ledger_heap_bytes(const lull_ledger *ledger) {
    int64_t bytes = lull_counter(&ledger->allocated_bytes) - lull_counter(&ledger->freed_bytes);
    return bytes > 0 ? bytes : 0;
}

static inline bool lull_ledger_charge_within(lull_ledger *ledger, int64_t bytes, int64_t ceiling_bytes) {
    int64_t footprint = lull_counter(&ledger->footprint_bytes);
    while (bytes <= ceiling_bytes - footprint)
        if (atomic_compare_exchange_weak_explicit(&ledger->footprint_bytes, &footprint, footprint + bytes,
                                                  memory_order_relaxed, memory_order_relaxed))
            return true;
    return false;
}

// For objects. Only a request that has waited at the limit may use what is promised.
static inline bool lull_ledger_charge(lull_ledger *ledger, int64_t bytes, bool has_waited) {
    int64_t kept_bytes = has_waited ? 0 : lull_counter(&ledger->promised_bytes);
    return lull_ledger_charge_within(ledger, bytes, lull_counter(&ledger->limit_bytes) - kept_bytes);
}

// For records. Their calls are no safepoints and cannot wait for a cycle, so they may overdraw by a
// sixteenth rather than fail beside garbage; the next allocation then collects.
static inline bool lull_ledger_charge_record(lull_ledger *ledger, int64_t bytes) {
    int64_t limit_bytes = lull_counter(&ledger->limit_bytes);
    if (!lull_ledger_charge_within(ledger, bytes, lull_add_saturating(limit_bytes, limit_bytes / 16))) return false;
    lull_counter_add(&ledger->record_bytes, bytes);
    return true;
}

static inline bool lull_ledger_is_overdrawn(const lull_ledger *ledger) {
    return lull_counter(&ledger->footprint_bytes) > lull_counter(&ledger->limit_bytes);
}

static inline void lull_ledger_refund(lull_ledger *ledger, int64_t bytes) {
    lull_counter_add(&ledger->footprint_bytes, -bytes);
}

static inline void lull_ledger_refund_record(lull_ledger *ledger, int64_t bytes) {
    lull_counter_add(&ledger->record_bytes, -bytes);
    lull_ledger_refund(ledger, bytes);
}

#endif
