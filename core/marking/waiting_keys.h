// The ephemerons that wait for their key to be marked. With this table, chains settle in linear time in any order.
//
// Threads: the table changes only while the collector is the one active marker.
#ifndef LULL_CORE_MARKING_WAITING_KEYS_H
#define LULL_CORE_MARKING_WAITING_KEYS_H

#include "core/marking/weak_objects.h"
#include "core/memory/ledger.h"

enum { LULL_BUILT_IN_BUCKET_BITS = 8 }; // enough for a cycle with few ephemerons to map nothing

// It works, more slowly, if it cannot grow.
typedef struct {
    lull_ledger *ledger;
    lull_ephemeron **buckets;
    unsigned bucket_bits;
    size_t count;
    lull_ephemeron *built_in[1 << LULL_BUILT_IN_BUCKET_BITS];
} lull_waiting_keys;

// table starts zeroed.
void lull_waiting_keys_init(lull_waiting_keys *table, lull_ledger *ledger);
void lull_waiting_keys_reset(lull_waiting_keys *table);
// Makes room for that many in one step, if it can.
void lull_waiting_keys_expect(lull_waiting_keys *table, size_t count);
void lull_waiting_keys_add(lull_waiting_keys *table, lull_ephemeron *ephemeron);

// The first of a list that has every ephemeron with this key, among others.
lull_ephemeron *lull_waiting_keys_bucket(const lull_waiting_keys *table, size_t key);

#endif
