#include "boehm/table.h"

#include <string.h>

#include "base/hash.h"
#include "base/pages.h"
#include "boehm/heap.h"

static size_t entry_count(const boehm_table *table) { return table->entries.bytes / table->entry_bytes; }

static void **entry_at(const boehm_table *table, size_t number) {
    return (void **)((char *)table->entries.items + (number - 1) * table->entry_bytes);
}

// The key's place in the index, or the empty one where it belongs.
static uint32_t *probe(const boehm_table *table, const void *key) {
    uint32_t *index = table->index.items;
    size_t mask = ((size_t)1 << table->index_bits) - 1, at = lull_hash((uintptr_t)key) >> (64 - table->index_bits);
    while (index[at] && *entry_at(table, index[at]) != key) at = (at + 1) & mask;
    return &index[at];
}

// An index starts at most a third full, and is rebuilt when it is two thirds full.
static unsigned bits_for(size_t count) { return 64 - (unsigned)__builtin_clzl(3 * count | 31); }

// The memory is there, since a table grows only by adding.
static void rebuild_index(boehm_table *table) {
    size_t count = entry_count(table);
    unsigned bits = bits_for(count);
    while (sizeof(uint32_t) << bits > table->index.capacity) bits--;
    table->index_bits = bits;
    uint32_t *index = memset(table->index.items, 0, sizeof *index << bits);
    for (size_t number = 1; number <= count; number++) {
        if (!*entry_at(table, number)) continue;
        size_t at = lull_hash((uintptr_t)*entry_at(table, number)) >> (64 - bits);
        while (index[at]) at = (at + 1) & (((size_t)1 << bits) - 1);
        index[at] = (uint32_t)number;
    }
    int64_t bytes = (int64_t)(table->entries.bytes + (sizeof *index << bits));
    if (bytes < table->charged_bytes / 4) {
        lull_pages_release((char *)table->entries.items + table->entries.bytes,
                           table->entries.capacity - table->entries.bytes);
        lull_pages_release(index + ((size_t)1 << bits), table->index.capacity - (sizeof *index << bits));
    } else {
        bytes = lull_most(bytes, table->charged_bytes);
    }
    lull_ledger_add_record(&boehm.memory->ledger, bytes - table->charged_bytes);
    table->charged_bytes = bytes;
}

void *boehm_table_find(boehm_table *table, const void *key) {
    if (!table->entries.bytes || !key) return NULL;
    if (!table->index_bits) rebuild_index(table);
    uint32_t number = *probe(table, key);
    return number ? entry_at(table, number) : NULL;
}

static bool keep_all(void *entry, void *data) {
    (void)entry, (void)data;
    return true;
}

void *boehm_table_add(boehm_table *table, const void *key) {
    if (3 * entry_count(table) >= (size_t)2 << table->index_bits || !table->index_bits) {
        boehm_table_sift(table, keep_all, NULL);
        if (entry_count(table) >= UINT32_MAX / 2 ||
            !lull_page_list_reserve(&table->index, sizeof(uint32_t) << bits_for(entry_count(table))))
            return NULL;
        rebuild_index(table);
    }
    if (!lull_page_list_reserve(&table->entries, table->entry_bytes)) return NULL;
    table->entries.bytes += table->entry_bytes;
    *probe(table, key) = (uint32_t)entry_count(table);
    void **entry = entry_at(table, entry_count(table));
    *entry = (void *)(uintptr_t)key;
    return entry;
}

void boehm_table_sift(boehm_table *table, bool (*keep)(void *, void *), void *data) {
    size_t kept = 0, count = entry_count(table);
    for (size_t number = 1; number <= count; number++) {
        void **entry = entry_at(table, number);
        if (*entry && keep(entry, data) && ++kept != number) memcpy(entry_at(table, kept), entry, table->entry_bytes);
    }
    table->entries.bytes = kept * table->entry_bytes;
    if (kept != count) table->index_bits = 0;
}
