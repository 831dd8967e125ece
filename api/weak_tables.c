// The public calls for weak maps. They allocate only while they hold no lock, so an insertion looks, allocates, and
// looks again.
#include "base/error.h"
#include "base/race_window.h"
#include "core/weak/striped_table.h"
#include "core/weak/weak.h"
#include "threads/mutator/mutators.h"

// One call's arguments and results. The first five words are its roots across a safepoint.
typedef struct {
    lull_table *table;
    const void *key;
    void *value;          // to be put
    void *found;          // the value that the table has
    lull_ephemeron *pair; // for the new entry
    uint64_t hash;
    bool replaces;
} table_call;

enum { CALL_ROOTS = offsetof(table_call, hash) / sizeof(void *) };

// Locks the key's stripe. The place is at its entry if there is one, and else at the start of its bucket. The hash is
// one to one, so it stands for the key.
static bool seek(lull_thread *self, table_call *call, lull_table_place *place) {
    *place = lull_table_lock(&self->barrier, call->table, call->hash);
    lull_table_place each = *place;
    for (lull_table_entry *entry; (entry = lull_table_entry_at(&each)); lull_table_advance(&each)) {
        if (entry->hash != call->hash || lull_weak_is_dead(self->barrier.marking, &entry->pair->key)) continue;
        if (call->replaces) lull_ephemeron_set_value(self, entry->pair, call->value);
        call->found = (void *)lull_ephemeron_read(&self->barrier, entry->pair);
        *place = each;
        return true;
    }
    return false;
}

static bool find(lull_thread *self, table_call *call) {
    lull_table_place place;
    bool found = seek(self, call, &place);
    lull_table_unlock(&place);
    return found;
}

static lull_table_entry *new_entry(lull_thread *self, table_call *call) {
    call->pair = (call->table->is_late ? lull_ephemeron_new_late
                                       : lull_ephemeron_new)(self, (void *)(uintptr_t)call->key, call->value);
    lull_table_entry *entry = call->pair ? lull_alloc(self, (lull_type){LULL_TABLE_ENTRY_TYPE}, sizeof *entry) : NULL;
    if (entry) *entry = (lull_table_entry){.pair = call->pair, .hash = call->hash};
    return entry;
}

// With no memory for a node, the stripe stays crowded and works on.
static void grow_and_unlock(lull_thread *self, const table_call *call, lull_table_place place) {
    for (lull_table_node *node = NULL; lull_table_grow(&place, node);) {
        lull_table_unlock(&place);
        node = lull_alloc(self, (lull_type){LULL_TABLE_NODE_TYPE}, sizeof *node);
        if (!node) return;
        place = lull_table_lock(&self->barrier, call->table, call->hash);
    }
    lull_table_unlock(&place);
}

static lull_result find_or_insert(lull_thread *self, table_call *call) {
    lull_frame frame;
    lull_frame_push(self, &frame, call, CALL_ROOTS);
    lull_safepoint(self); // a loop of hits allocates nothing, and must still poll
    bool found = find(self, call);
    lull_table_entry *entry = found ? NULL : new_entry(self, call);
    LULL_RACE_WINDOW("entry made");
    if (entry) {
        lull_table_place place;
        if (!seek(self, call, &place)) {
            lull_table_insert(&place, entry);
            call->found = call->value;
        }
        grow_and_unlock(self, call, place);
    }
    lull_frame_pop(self, &frame);
    return found || entry ? LULL_OK : LULL_NO_MEMORY;
}

static lull_table *checked_table(lull_thread *self, lull_weak_map *map, const char *name) {
    lull_check_caller(self, name);
    if (!map) lull_fatal("%s: the table is NULL", name);
    return (lull_table *)map;
}

static table_call map_call(lull_thread *self, lull_weak_map *map, const void *key, void *value, const char *name) {
    lull_table *table = checked_table(self, map, name);
    const void *object = lull_object_start(self->mutators->heap, key);
    uint64_t hash = lull_table_mix((uintptr_t)(object ? object : key));
    return (table_call){.table = table, .key = key, .value = value, .hash = hash};
}

static lull_weak_map *new_map(lull_thread *self, bool is_late, const char *name) {
    lull_check_caller(self, name);
    lull_table *table = lull_alloc(self, (lull_type){LULL_TABLE_TYPE}, sizeof *table);
    if (table) lull_table_init(table, is_late);
    return (lull_weak_map *)table;
}

lull_weak_map *lull_weak_map_new(lull_thread *self) { return new_map(self, false, __func__); }
lull_weak_map *lull_weak_map_new_late(lull_thread *self) { return new_map(self, true, __func__); }

lull_result lull_weak_map_put(lull_thread *self, lull_weak_map *map, void *key, void *value) {
    table_call call = map_call(self, map, key, value, __func__);
    call.replaces = true;
    return find_or_insert(self, &call);
}

lull_result lull_weak_map_add(lull_thread *self, lull_weak_map *map, void *key, void *value, void **kept) {
    table_call call = map_call(self, map, key, value, __func__);
    lull_result result = find_or_insert(self, &call);
    if (kept) *kept = call.found;
    return result;
}

bool lull_weak_map_get(lull_thread *self, lull_weak_map *map, const void *key, void **value) {
    table_call call = map_call(self, map, key, NULL, __func__);
    bool found = find(self, &call);
    if (value) *value = call.found;
    return found;
}

bool lull_weak_map_remove(lull_thread *self, lull_weak_map *map, const void *key) {
    table_call call = map_call(self, map, key, NULL, __func__);
    lull_table_place place;
    bool found = seek(self, &call, &place);
    if (found) lull_table_remove(&place);
    lull_table_unlock(&place);
    return found;
}

size_t lull_weak_map_count(lull_thread *self, lull_weak_map *map) {
    return lull_table_count(checked_table(self, map, __func__));
}

// The least entry from the cursor on, if its bucket has one. A dead entry and a live one never share a hash.
static lull_ephemeron *next_in_bucket(lull_table_place each, lull_cursor *cursor) {
    lull_cursor least = {0};
    lull_ephemeron *pair = NULL;
    for (lull_table_entry *entry; (entry = lull_table_entry_at(&each)); lull_table_advance(&each)) {
        lull_cursor at = {.position = lull_position_of(entry->hash)};
        if (lull_cursor_precedes(at, *cursor) || (pair && lull_cursor_precedes(least, at))) continue;
        least = at;
        pair = entry->pair;
    }
    least.rank++;
    if (pair) *cursor = least;
    return pair;
}

bool lull_weak_map_next(lull_thread *self, lull_weak_map *map, lull_cursor *cursor, void **key, void **value) {
    lull_table *table = checked_table(self, map, __func__);
    if (!cursor) lull_fatal("%s: the cursor is NULL", __func__);
    bool found = false;
    while (!found && !cursor->has_ended) {
        lull_table_place place = lull_table_lock(&self->barrier, table, lull_position_of(cursor->position));
        lull_ephemeron *pair = next_in_bucket(place, cursor);
        if (!pair) lull_cursor_leave_bucket(cursor, place.stripe->buckets);
        found = pair && lull_weak_revive(&self->barrier, &pair->key);
        if (key) *key = found ? (void *)pair->key.word : NULL;
        if (value) *value = found ? (void *)lull_ephemeron_read(&self->barrier, pair) : NULL;
        lull_table_unlock(&place);
    }
    return found;
}
