#include "core/verify/facts.h"

#include <string.h>

#include "base/hash.h"
#include "base/pages.h"

enum { LEAST_CAPACITY = 128 }; // a page

// The entry, or the unused one where it belongs.
static lull_fact *probe(const lull_fact_table *table, uintptr_t owner, size_t key) {
    for (size_t i = lull_hash(lull_hash(owner) + key) >> 24;; i++) {
        lull_fact *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->owner || (entry->owner == owner && entry->key == key)) return entry;
    }
}

lull_fact *lull_facts_find(const lull_fact_table *table, uintptr_t owner, size_t key) {
    lull_fact *entry = table->count ? probe(table, owner, key) : NULL;
    return entry && entry->owner ? entry : NULL;
}

static bool grow(lull_fact_table *table) {
    lull_fact_table grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : LEAST_CAPACITY};
    grown.entries = lull_pages_map(grown.capacity * sizeof *grown.entries, 1);
    if (!grown.entries) return false;
    for (size_t i = 0; i < table->capacity; i++) {
        const lull_fact *entry = &table->entries[i];
        if (entry->owner) *probe(&grown, entry->owner, entry->key) = *entry;
    }
    lull_facts_free(table);
    *table = grown;
    return true;
}

lull_fact *lull_facts_add(lull_fact_table *table, uintptr_t owner, size_t key) {
    lull_fact *entry = lull_facts_find(table, owner, key);
    if (entry || (table->count >= table->capacity / 2 && !grow(table))) return entry;
    entry = probe(table, owner, key);
    *entry = (lull_fact){.owner = owner, .key = key};
    table->count++;
    return entry;
}

void lull_facts_clear(lull_fact_table *table) {
    if (table->count) memset(table->entries, 0, table->capacity * sizeof *table->entries);
    table->count = 0;
}

void lull_facts_free(lull_fact_table *table) {
    lull_pages_unmap(table->entries, table->capacity * sizeof *table->entries);
    *table = (lull_fact_table){0};
}
