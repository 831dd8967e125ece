#include "core/weak/striped_table.h"

#include "base/race_window.h"
#include "core/verify/verifier.h"

enum {
    NODE_CHILDREN = 1 << LULL_TABLE_NODE_BITS,
    SPARE_ENTRIES = 3,    // over one a bucket, so that a small table needs no node
    STEPS_PER_CHANGE = 2, // splits or merges; enough to keep between one and two buckets an entry
};

lull_result lull_table_types_add(lull_types *types) {
    const lull_layout layouts[] = {
        {.name = "lull_table", .flags = LULL_ALL_REFS, .first_ref = offsetof(lull_table, roots) / sizeof(void *)},
        {.name = "lull_table_node", .flags = LULL_ALL_REFS},
        {.name = "lull_table_entry",
         .ref_words =
             LULL_REF(lull_table_entry, next) | LULL_REF(lull_table_entry, table) | LULL_REF(lull_table_entry, pair)},
    };
    lull_result result = LULL_OK;
    lull_type type;
    for (size_t i = 0; result == LULL_OK && i < sizeof layouts / sizeof *layouts; i++)
        result = lull_types_add(types, &layouts[i], &type);
    return result;
}

void lull_table_init(lull_table *table, bool is_late) {
    table->is_late = is_late;
    for (size_t i = 0; i < LULL_STRIPES; i++) table->stripes[i] = (lull_stripe){.lock = LULL_MUTEX, .buckets = 1};
}

size_t lull_table_count(lull_table *table) {
    size_t count = 0;
    for (lull_stripe *stripe = table->stripes; stripe < table->stripes + LULL_STRIPES; stripe++) {
        lull_lock(&stripe->lock);
        count += stripe->count;
        lull_unlock(&stripe->lock);
    }
    return count;
}

static void store(const lull_table_place *place, void *value) {
    lull_verifier *verifier = place->barrier->marking->verifier;
    uintptr_t old = lull_slot_read(place->slot);
    if (verifier) lull_verifier_store(verifier, "lull_table", place->holder, place->slot, NULL, (uintptr_t)value);
    lull_barrier_record(place->barrier, place->holder, place->slot, old, (uintptr_t)value);
    __atomic_store_n((lull_slot *)place->slot, (uintptr_t)value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

static lull_table_place slot_of(const lull_table_place *place, void *holder, void *slot) {
    return (lull_table_place){place->barrier, place->table, place->stripe, holder, slot};
}

static lull_table_place root_of(const lull_table_place *place) {
    return slot_of(place, place->table, &place->table->roots[place->stripe - place->table->stripes]);
}

static size_t buckets_under(unsigned height) { return (size_t)1 << height * LULL_TABLE_NODE_BITS; }

// Goes down towards a bucket until the slot covers a subtree of that height. False, at an empty slot, if a node
// is missing on the way.
static bool descend(lull_table_place *place, size_t bucket, unsigned to_height) {
    *place = root_of(place);
    for (unsigned height = place->stripe->height; height > to_height; height--) {
        lull_table_node *node = lull_load(place->slot);
        if (!node) return false;
        place->holder = node;
        place->slot = &node->children[(bucket >> (height - 1) * LULL_TABLE_NODE_BITS) % NODE_CHILDREN];
    }
    return true;
}

static lull_table_place bucket_at(lull_table_place place, size_t bucket) {
    descend(&place, bucket, 0);
    return place;
}

lull_table_place lull_table_lock(lull_barrier *barrier, lull_table *table, uint64_t hash) {
    lull_stripe *stripe = &table->stripes[lull_stripe_of(hash)];
    lull_lock(&stripe->lock);
    return bucket_at((lull_table_place){.barrier = barrier, .table = table, .stripe = stripe},
                     lull_bucket_of(hash, stripe->buckets));
}

static void link_at(const lull_table_place *place, lull_table_entry *entry) {
    lull_table_place next = slot_of(place, entry, &entry->next);
    store(&next, lull_table_entry_at(place));
    store(place, entry);
}

static lull_table_entry *unlink_at(const lull_table_place *place) {
    lull_table_entry *entry = lull_table_entry_at(place);
    store(place, lull_load(&entry->next));
    return entry;
}

static void set_table(const lull_table_place *place, lull_table_entry *entry, lull_table *table) {
    lull_table_place slot = slot_of(place, entry, &entry->table);
    store(&slot, table);
}

void lull_table_insert(lull_table_place *place, lull_table_entry *entry) {
    set_table(place, entry, place->table);
    link_at(place, entry);
    place->stripe->count++;
}

static void split(const lull_table_place *to) {
    size_t bucket = to->stripe->buckets++, bit = lull_top_bit(bucket);
    for (lull_table_place from = bucket_at(*to, bucket - bit); lull_table_entry_at(&from);) {
        if (lull_table_entry_at(&from)->hash & bit)
            link_at(to, unlink_at(&from));
        else
            lull_table_advance(&from);
    }
}

static void raise_root(const lull_table_place *place, lull_table_node *node) {
    lull_table_place root = root_of(place), first = slot_of(place, node, node->children);
    store(&first, lull_load(root.slot));
    store(&root, node);
    place->stripe->height++;
}

bool lull_table_grow(lull_table_place *place, lull_table_node *spare) {
    lull_stripe *stripe = place->stripe;
    for (int splits = 0; splits < STEPS_PER_CHANGE && stripe->count > stripe->buckets + SPARE_ENTRIES;) {
        bool tree_is_full = stripe->buckets == buckets_under(stripe->height);
        if (!tree_is_full && descend(place, stripe->buckets, 0)) {
            split(place);
            splits++;
            continue;
        }
        if (!spare) return true;
        if (tree_is_full)
            raise_root(place, spare);
        else
            store(place, spare);
        spare = NULL;
    }
    return false;
}

// Lets go of the nodes that are no longer needed, now that the last bucket has gone.
static void drop_nodes(lull_table_place place) {
    lull_stripe *stripe = place.stripe;
    unsigned empty_height = (unsigned)__builtin_ctzl(stripe->buckets) / LULL_TABLE_NODE_BITS;
    if (empty_height && descend(&place, stripe->buckets, empty_height)) store(&place, NULL);
    for (; stripe->height && stripe->buckets <= buckets_under(stripe->height - 1); stripe->height--) {
        lull_table_place root = root_of(&place);
        lull_table_node *node = lull_load(root.slot);
        lull_table_place first = slot_of(&place, node, node->children);
        store(&root, lull_load(first.slot));
        store(&first, NULL); // TABLE-PRIVATE
    }
}

static void merge(const lull_table_place *place) {
    size_t bucket = --place->stripe->buckets;
    lull_table_place from = bucket_at(*place, bucket), to = bucket_at(*place, bucket - lull_top_bit(bucket));
    while (lull_table_entry_at(&from)) link_at(&to, unlink_at(&from));
    drop_nodes(from);
}

void lull_table_remove(lull_table_place *place) {
    lull_table_entry *entry = unlink_at(place);
    lull_table_place next = slot_of(place, entry, &entry->next);
    store(&next, NULL); // TABLE-PRIVATE
    set_table(place, entry, NULL);
    lull_stripe *stripe = place->stripe;
    stripe->count--;
    for (int merges = 0; merges < STEPS_PER_CHANGE && stripe->buckets > 2 * stripe->count + 1; merges++) merge(place);
}

static void condemn(const lull_memory *memory, const void *object) {
    uint8_t *side = lull_side_at(&memory->arena, lull_offset_of(memory, object));
    lull_side_set(side, (lull_side_get(side) & LULL_SIDE_TRAITS) | (memory->colours.condemned & LULL_YOUNG_COLOURS));
}

// Mutators remove only entries whose key they hold, so a dead one stays in its table until this runs.
static void prune_entry(lull_barrier *barrier, lull_table_entry *entry) {
    lull_table *table = lull_load(&entry->table);
    if (!table || lull_weak_referent(&entry->pair->key) != LULL_CLEARED) return;
    LULL_RACE_WINDOW("pruning");
    lull_table_place place = lull_table_lock(barrier, table, entry->hash);
    for (; lull_table_entry_at(&place) != entry; lull_table_advance(&place))
        LULL_CHECK_RULE("TABLE-PRIVATE", lull_table_entry_at(&place));
    lull_table_remove(&place);
    lull_table_unlock(&place);
    condemn(barrier->memory, entry->pair);
    condemn(barrier->memory, entry);
}

// An entry is no older than its key, so by WEAK-NOT-OLDER it lies in a condemned block. One that is not marked
// goes with its whole table.
void lull_tables_prune(lull_marking *marking) {
    const lull_memory *memory = marking->memory;
    lull_thread_head unused;
    lull_barrier barrier = {0};
    lull_barrier_init(&barrier, marking, &unused);
    lull_barrier_refresh(&barrier);
    uint32_t end = memory->flip_frontier;
    for (uint32_t index = 0; (index = lull_next_condemned_block(memory, index, end)) < end; index++) {
        if (lull_block_shape(&memory->arena, index)->type->id != LULL_TABLE_ENTRY_TYPE) continue;
        lull_cells cells = lull_block_cells(&memory->arena, index);
        for (size_t at = cells.first; at < cells.end; at += cells.bytes)
            if (lull_is_old(memory, at)) prune_entry(&barrier, (lull_table_entry *)(memory->arena.base + at));
    }
    lull_barrier_hand_over(&barrier);
}
