// Weak maps and intern sets. The model of each is split into cells with a lock apiece, so that threads meet
// inside one table, though never on one key.
#include <stdlib.h>

#include "stress/driver/audit.h"
#include "stress/driver/scenario.h"

enum { CELLS = 1024, SHELF_SLOTS = 4, OBJECTS_PER_ENTRY = 2 };

typedef struct entry {
    struct entry *next;
    record *key;
    value value;
} entry;

// The lock is held across safepoints. In a set, a cell is one class of equal members, and has one entry at most.
typedef struct {
    pthread_mutex_t lock;
    entry *entries;
} cell;

static record *shelf; // of the tables in most use; fixed while there are mutators
static lull_handle *shelf_handle;

static cell *cells_of(const record *table) { return table->extra; }

static cell *lock_cell(mutator *m, record *table, uint64_t stamp) {
    cell *locked = &cells_of(table)[stamp % CELLS];
    lull_mutex_lock(m->self, &locked->lock);
    return locked;
}

static void add_entry(cell *to, record *key, value kept) {
    entry *fresh = must_allocate(sizeof *fresh);
    *fresh = (entry){to->entries, key, kept};
    to->entries = fresh;
}

static void drop_entry(entry **link) {
    entry *dropped = *link;
    *link = dropped->next;
    free(dropped);
}

static void check_lookup(lull_thread *self, record *map, void *key, const entry *expected) {
    void *found;
    bool present = lull_weak_map_get(self, map->object, key, &found);
    REQUIRE(present == (expected != NULL) && (uintptr_t)found == (expected ? expected->value.word : 0),
            "a weak map has %s, %p, for the reachable key %p", present ? "the wrong entry" : "no entry", found, key);
}

static void use_map(mutator *m, record *map) {
    value key = one_in(m, 4) ? value_of(new_any(m)) : slot_get(m->self, pick_holder(m), any_slot(m));
    if (!key.target) return;
    hold(m, SCRATCH_2, key);
    cell *locked = lock_cell(m, map, key.target->stamp);
    entry **link = &locked->entries;
    while (*link && (*link)->key != key.target) link = &(*link)->next;
    check_lookup(m->self, map, (void *)key.word, *link);

    size_t index = any_register(m);
    value written = held(m, index), old = *link ? (*link)->value : (value){0};
    void *kept = (void *)written.word;
    if (one_in(m, 4)) {
        REQUIRE(lull_weak_map_remove(m->self, map->object, (void *)key.word) == (*link != NULL), "a removal was wrong");
        if (*link) drop_entry(link);
        hold(m, index, old);
    } else if (*link && one_in(m, 2)) {
        lull_weak_map_add(m->self, map->object, (void *)key.word, kept, &kept);
        REQUIRE((uintptr_t)kept == old.word, "lull_weak_map_add replaced a value");
        hold(m, index, old);
    } else {
        hold(m, index, old); // the call itself keeps the new value alive
        if (TRY(lull_weak_map_put(m->self, map->object, (void *)key.word, kept) == LULL_OK)) {
            if (*link) drop_entry(link);
            add_entry(locked, key.target, written);
        }
    }
    pthread_mutex_unlock(&locked->lock);
}

// Two classes share each hash.
static uint64_t hash_stamp(const void *key, void *data) {
    (void)data;
    return *(const uint64_t *)key % CELLS / 2;
}

static bool equal_stamps(const void *member, const void *key, void *data) {
    (void)data;
    return *(const uint64_t *)member % CELLS == *(const uint64_t *)key % CELLS;
}

// A set that no longer gives its member has taken it for dead.
static void compare_member(mutator *m, cell *locked, void *found, record *offered) {
    record *member = locked->entries ? locked->entries->key : NULL;
    if (member && found == member->object && !(offered && found == offered->object)) {
        hold(m, any_register(m), value_of(member));
        return;
    }
    REQUIRE(found == (offered ? offered->object : NULL), "an intern set gave %p, which is not its member", found);
    if (member) {
        note_death(member, "an intern set has dropped it");
        drop_entry(&locked->entries);
    }
    if (offered) add_entry(locked, offered, (value){0});
}

static void use_set(mutator *m, record *set) {
    record *offered = one_in(m, 2) ? new_any(m) : NULL;
    hold(m, SCRATCH_2, value_of(offered));
    uint64_t stamp = offered ? offered->stamp : any_slot(m);
    cell *locked = lock_cell(m, set, stamp);
    void *found = offered ? lull_intern_set_add(m->self, set->object, &stamp, offered->object)
                          : lull_intern_set_find(m->self, set->object, &stamp);
    if (!offered || TRY(found)) compare_member(m, locked, found, offered);
    if (found && one_in(m, 8)) {
        REQUIRE(lull_intern_set_remove(m->self, set->object, &stamp), "an intern set cannot remove its member");
        drop_entry(&locked->entries);
    }
    pthread_mutex_unlock(&locked->lock);
}

static void reach_values(record *map) {
    for (size_t i = 0; i < CELLS; i++)
        for (const entry *each = cells_of(map)[i].entries; each; each = each->next)
            if (each->key->reached) model_reach(each->value.target);
}

static size_t count_by_iterating(lull_thread *self, record *table) {
    size_t found = 0;
    for (lull_cursor cursor = {0}; table->shape->reach ? lull_weak_map_next(self, table->object, &cursor, NULL, NULL)
                                                       : lull_intern_set_next(self, table->object, &cursor) != NULL;)
        found++;
    return found;
}

static void settle(lull_thread *self, record *table) {
    bool is_map = table->shape->reach;
    unsigned live = 0;
    for (size_t i = 0; i < CELLS; i++) {
        for (entry **link = &cells_of(table)[i].entries; *link;) {
            record *key = (*link)->key;
            if (!key->reached) {
                drop_entry(link);
                continue;
            }
            if (is_map) check_lookup(self, table, key->object, *link);
            REQUIRE(is_map || lull_intern_set_find(self, table->object, &key->stamp) == key->object,
                    "an intern set has lost its reachable member %p", key->object);
            live++;
            link = &(*link)->next;
        }
    }
    size_t has = is_map ? lull_weak_map_count(self, table->object) : lull_intern_set_count(self, table->object);
    REQUIRE(has == live, "after a quiet full cycle, the %s has %zu entries, not %u", table->shape->name, has, live);
    REQUIRE(count_by_iterating(self, table) == live, "an iteration of the %s missed an entry", table->shape->name);
    table->inner_objects = is_map ? OBJECTS_PER_ENTRY * live : 0;
}

static void release(lull_thread *self, record *table) {
    (void)self;
    for (cell *each = cells_of(table); each < cells_of(table) + CELLS; each++) {
        while (each->entries) drop_entry(&each->entries);
        pthread_mutex_destroy(&each->lock);
    }
}

static const shape map_shape = {"weak map",        true, .use = use_map, .reach = reach_values, .settle = settle,
                                .release = release},
                   set_shape = {"intern set", true, .use = use_set, .settle = settle, .release = release};

// The table that it replaces lives on in the graph for a while.
static void replace_table(mutator *m, size_t slot) {
    static const lull_intern_options by_stamp = {hash_stamp, equal_stamps, NULL};
    void *table = slot % 2 ? (void *)lull_intern_set_new(m->self, &by_stamp) : (void *)lull_weak_map_new(m->self);
    if (!TRY(table)) return;
    record *made = record_new(m, slot % 2 ? &set_shape : &map_shape, table, lull_object_size(run.heap, table), NULL, 0);
    made->extra = must_allocate(CELLS * sizeof(cell));
    for (size_t i = 0; i < CELLS; i++) pthread_mutex_init(&cells_of(made)[i].lock, NULL);
    publish(m, slot_replace(m->self, shelf, slot, value_of(made)));
}

// Other threads and whole cycles change the table meanwhile. The one key that this thread holds must come once.
static void iterate(mutator *m, record *map) {
    record *key = new_any(m);
    if (!key) return;
    hold(m, SCRATCH_2, value_of(key));
    cell *locked = lock_cell(m, map, key->stamp);
    bool is_put = TRY(lull_weak_map_put(m->self, map->object, key->object, NULL) == LULL_OK);
    if (is_put) add_entry(locked, key, (value){0});
    unsigned times = 0;
    void *met;
    for (lull_cursor cursor = {0}; lull_weak_map_next(m->self, map->object, &cursor, &met, NULL);) {
        REQUIRE(lull_object_start(run.heap, met), "an iteration gave the freed key %p", met);
        times += met == key->object;
        lull_safepoint(m->self);
    }
    REQUIRE(times == is_put, "an iteration gave a key %u times", times);
    pthread_mutex_unlock(&locked->lock);
}

static void step(mutator *m) {
    size_t slot = below(m, SHELF_SLOTS);
    value table = slot_get(m->self, shelf, slot);
    hold(m, SCRATCH, table);
    if (!table.target || one_in(m, 8192))
        replace_table(m, slot);
    else if (table.target->shape == &map_shape && one_in(m, 512))
        iterate(m, table.target);
    else
        table.target->shape->use(m, table.target);
}

static void begin_run(mutator *main) { shelf = new_root_array(main, SHELF_SLOTS, &shelf_handle); }

static void end_run(mutator *main) {
    shelf->is_root = false;
    lull_handle_free(main->self, shelf_handle);
}

SCENARIO(.name = "tables", .summary = "weak maps and intern sets that grow and shrink", .step = step, .period = 3,
         .at = {[RUN_BEGINS] = begin_run, [RUN_ENDS] = end_run})
