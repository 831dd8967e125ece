// The public calls for weak maps and intern sets. They allocate only while they hold no lock, so an insertion
// looks, allocates, and looks again.
#include "base/error.h"
#include "base/race_window.h"
#include "core/weak/striped_table.h"
#include "core/weak/weak.h"
#include "threads/mutator/mutators.h"

// One call's arguments and results. The first five words are its roots across a safepoint.
typedef struct {
    lull_table *table;
    const void *key;
    void *value;     // to be put, or the member to be added
    void *found;     // the value or member that the table has
    lull_weak *weak; // for the new entry
    uint64_t hash;
    bool replaces;
} table_call;
enum { CALL_ROOTS = offsetof(table_call, hash) / sizeof(void *) };

static bool is_map(const lull_table *table) { return !table->options.equal; }

static lull_table *new_table(lull_thread *self, lull_intern_options options) {
    lull_frame frame;
    lull_frame_push(self, &frame, &options.data, 1);
    lull_table *table = lull_alloc(self, (lull_type){LULL_TABLE_TYPE}, sizeof *table);
    lull_frame_pop(self, &frame);
    if (table) lull_table_init(table, &options);
    return table;
}

// A map's hash is one to one, so it stands for the key.
static bool match_in_map(lull_thread *self, table_call *call, lull_ephemeron *ephemeron) {
    if (call->replaces) lull_ephemeron_set_value(self, ephemeron, call->value);
    call->found = (void *)lull_ephemeron_read(&self->barrier, ephemeron);
    return true;
}

// A member that is not yet dead is intact until this thread's next safepoint, so only a match is revived.
static bool match_in_set(lull_thread *self, table_call *call, const lull_weak *weak) {
    const lull_intern_options *options = &call->table->options;
    if (!options->equal((void *)weak->word, call->key, options->data) || !lull_weak_revive(&self->barrier, weak))
        return false;
    call->found = (void *)weak->word;
    return true;
}

// Locks the key's stripe. The place is at its entry if there is one, and else at the start of its bucket.
static bool seek(lull_thread *self, table_call *call, lull_table_place *place) {
    *place = lull_table_lock(&self->barrier, call->table, call->hash);
    lull_table_place each = *place;
    for (lull_table_entry *entry; (entry = lull_table_entry_at(&each)); lull_table_advance(&each)) {
        if (entry->hash != call->hash || lull_weak_is_dead(self->barrier.marking, entry->weak)) continue;
        if (is_map(call->table) ? match_in_map(self, call, (lull_ephemeron *)entry->weak)
                                : match_in_set(self, call, entry->weak)) {
            *place = each;
            return true;
        }
    }
    return false;
}

static bool find(lull_thread *self, table_call *call) {
    lull_table_place place;
    bool found = seek(self, call, &place);
    lull_table_unlock(&place);
    return found;
}

static bool take_out(lull_thread *self, table_call *call) {
    lull_table_place place;
    bool found = seek(self, call, &place);
    if (found) lull_table_remove(&place);
    lull_table_unlock(&place);
    return found;
}

static lull_table_entry *new_entry(lull_thread *self, table_call *call) {
    call->weak = is_map(call->table) ? (lull_weak *)lull_ephemeron_new(self, (void *)(uintptr_t)call->key, call->value)
                                     : lull_weak_new(self, call->value);
    lull_table_entry *entry = call->weak ? lull_alloc(self, (lull_type){LULL_TABLE_ENTRY_TYPE}, sizeof *entry) : NULL;
    if (entry) *entry = (lull_table_entry){.weak = call->weak, .hash = call->hash};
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

static lull_table *checked_table(lull_thread *self, void *table, const char *name) {
    lull_check_caller(self, name);
    if (!table) lull_fatal("%s: the table is NULL", name);
    return table;
}

static table_call map_call(lull_thread *self, lull_weak_map *map, const void *key, void *value, const char *name) {
    lull_table *table = checked_table(self, map, name);
    const void *object = lull_object_start(self->mutators->heap, key);
    uint64_t hash = lull_table_mix((uintptr_t)(object ? object : key));
    return (table_call){.table = table, .key = key, .value = value, .hash = hash};
}

lull_weak_map *lull_weak_map_new(lull_thread *self) {
    lull_check_caller(self, __func__);
    return (lull_weak_map *)new_table(self, (lull_intern_options){0});
}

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
    return take_out(self, &call);
}

size_t lull_weak_map_count(lull_thread *self, lull_weak_map *map) {
    return lull_table_count(checked_table(self, map, __func__));
}

static table_call set_call(lull_thread *self, lull_intern_set *set, const void *key, void *object, const char *name) {
    lull_table *table = checked_table(self, set, name);
    uint64_t hash = lull_table_mix(table->options.hash(key, table->options.data));
    return (table_call){.table = table, .key = key, .value = object, .hash = hash};
}

lull_intern_set *lull_intern_set_new(lull_thread *self, const lull_intern_options *options) {
    lull_check_caller(self, __func__);
    if (options && options->hash && options->equal) return (lull_intern_set *)new_table(self, *options);
    lull_fail(LULL_INVALID, "lull_intern_set_new: %s is NULL", !options ? "options" : options->hash ? "equal" : "hash");
    return NULL;
}

void *lull_intern_set_add(lull_thread *self, lull_intern_set *set, const void *key, void *object) {
    table_call call = set_call(self, set, key, object, __func__);
    if (lull_object_start(self->mutators->heap, object))
        find_or_insert(self, &call);
    else
        lull_fail(LULL_INVALID, "intern set member %p is not an object of this heap", object);
    return call.found;
}

void *lull_intern_set_find(lull_thread *self, lull_intern_set *set, const void *key) {
    table_call call = set_call(self, set, key, NULL, __func__);
    find(self, &call);
    return call.found;
}

bool lull_intern_set_remove(lull_thread *self, lull_intern_set *set, const void *key) {
    table_call call = set_call(self, set, key, NULL, __func__);
    return take_out(self, &call);
}

size_t lull_intern_set_count(lull_thread *self, lull_intern_set *set) {
    return lull_table_count(checked_table(self, set, __func__));
}
