#include "core/marking/waiting_keys.h"

#include <string.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/section.h"
#include "core/memory/arena.h"

enum { SHARE_OF_LIMIT = 64 };   // that it may take even past the limit, which keeps a bucket to a few dozen ephemerons
enum { PREFETCH_BUCKETS = 16 }; // about as many cache misses as a core keeps in flight

static size_t buckets_bytes(unsigned bits) { return sizeof(lull_ephemeron *) << bits; }

static void free_buckets(const lull_waiting_keys *table, lull_ephemeron **buckets, unsigned bits) {
    if (bits <= LULL_BUILT_IN_BUCKET_BITS) return;
    lull_pages_unmap(buckets, buckets_bytes(bits));
    lull_counter_add(&table->ledger->log_bytes, -(int64_t)buckets_bytes(bits));
}

void lull_waiting_keys_init(lull_waiting_keys *table, lull_ledger *ledger) {
    table->ledger = ledger;
    lull_waiting_keys_reset(table);
}

void lull_waiting_keys_reset(lull_waiting_keys *table) {
    LULL_SECTION();
    free_buckets(table, table->buckets, table->bucket_bits);
    if (table->count) memset(table->built_in, 0, sizeof table->built_in);
    table->buckets = table->built_in;
    table->bucket_bits = LULL_BUILT_IN_BUCKET_BITS;
    table->count = 0;
}

// The keys of one page get neighbouring buckets, since they mostly come, and are marked, together.
static lull_ephemeron **bucket_for(const lull_waiting_keys *table, size_t key) {
    size_t first = lull_hash(key / LULL_PAGE_BYTES) >> (64 - table->bucket_bits);
    return &table->buckets[(first + key % LULL_PAGE_BYTES / LULL_GRANULE_BYTES) &
                           (((size_t)1 << table->bucket_bits) - 1)];
}

static void insert(lull_waiting_keys *table, lull_ephemeron *ephemeron) {
    lull_ephemeron **bucket = bucket_for(table, lull_weak_referent(&ephemeron->key));
    lull_ephemeron_set_next(ephemeron, *bucket);
    *bucket = ephemeron;
}

static void grow(lull_waiting_keys *table, unsigned bits) {
    lull_ephemeron **old = table->buckets;
    unsigned old_bits = table->bucket_bits;
    int64_t bytes = (int64_t)buckets_bytes(bits), limit_bytes = lull_counter(&table->ledger->limit_bytes);
    bool fits =
        bytes <= lull_most(limit_bytes - lull_ledger_committed_bytes(table->ledger), limit_bytes / SHARE_OF_LIMIT);
    bool is_huge = bytes >= LULL_TRACT_BYTES;
    lull_ephemeron **buckets =
        fits ? lull_pages_map(buckets_bytes(bits), is_huge ? LULL_TRACT_BYTES : lull_system_page_bytes()) : NULL;
    if (!buckets) return;
    lull_counter_add(&table->ledger->log_bytes, bytes);
    if (is_huge) lull_pages_prefer_huge(buckets, buckets_bytes(bits), true);
    // A page that is read first faults twice, and the second time interrupts every core of the program.
    lull_pages_populate(buckets, buckets_bytes(bits));
    lull_section_enter(); // a child of fork only resets the table, for which these two must agree
    table->buckets = buckets;
    table->bucket_bits = bits;
    lull_section_leave();
    for (size_t i = 0; i < (size_t)1 << old_bits; i++) {
        __builtin_prefetch(old[(i + PREFETCH_BUCKETS) % ((size_t)1 << old_bits)]);
        for (lull_ephemeron *each = old[i], *next; each; each = next) {
            next = lull_ephemeron_next(each);
            insert(table, each);
        }
    }
    free_buckets(table, old, old_bits);
}

void lull_waiting_keys_expect(lull_waiting_keys *table, size_t count) {
    if (count >> table->bucket_bits) grow(table, 64 - (unsigned)__builtin_clzl(count));
}

void lull_waiting_keys_add(lull_waiting_keys *table, lull_ephemeron *ephemeron) {
    size_t count = ++table->count;
    if (count >> table->bucket_bits && !(count & (count - 1))) grow(table, 65 - (unsigned)__builtin_clzl(count));
    insert(table, ephemeron);
}

lull_ephemeron *lull_waiting_keys_bucket(const lull_waiting_keys *table, size_t key) { return *bucket_for(table, key); }
