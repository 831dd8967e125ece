// The graph's roots: handles, a range of each kind, a frame of the main thread, and arrays at the end of a long chain.
//
// The marker comes to those arrays late, while the mutators know their addresses and need not root them. That
// keeps open the window in which a faulty barrier loses an object.
#include "stress/driver/graph.h"

enum { ROOT_SLOTS = 64, ANCHORS = 5, ROOT_TABLES = 4, TABLES = ROOT_TABLES + ANCHORS, CHAIN_LINKS = 20000 };

// Fixed while there are mutators. Each table's record guards its slots.
static record *tables[TABLES], *rack;
static lull_handle *handles[ROOT_SLOTS], *chain;
static lull_slot range_slots[ROOT_SLOTS], barriered_slots[ROOT_SLOTS], frame_slots[ROOT_SLOTS];
static lull_frame frame;

static uintptr_t load_handle(lull_thread *self, const record *table, size_t index) {
    (void)table;
    return (uintptr_t)lull_handle_get(self, handles[index]);
}

// Half of the time, by the word's bits, it replaces the handle itself.
static void store_handle(lull_thread *self, record *table, size_t index, uintptr_t word) {
    lull_handle *fresh = scramble(word ^ table->edges[index].word) % 2 ? lull_handle_new(self, (void *)word) : NULL;
    if (fresh) {
        lull_handle_free(self, handles[index]);
        handles[index] = fresh;
    } else {
        lull_handle_set(self, handles[index], (void *)word);
    }
}

static void store_plainly(lull_thread *self, record *table, size_t index, uintptr_t word) {
    (void)self;
    table->slots[index] = word;
}

static const shape handle_table = {"table of handles", true, .load = load_handle, .store = store_handle},
                   range_table = {"root range", true, .store = store_plainly},
                   barriered_table = {.name = "barriered root range", .opaque = true},
                   frame_table = {.name = "frame of the main thread", .opaque = true};

static void hang_anchors(mutator *main) {
    rack = new_root_array(main, ANCHORS, &chain);
    for (size_t i = 0; i < ANCHORS; i++) {
        do tables[ROOT_TABLES + i] = new_array(main, ROOT_SLOTS);
        while (!tables[ROOT_TABLES + i]);
        slot_replace(main->self, rack, i, value_of(tables[ROOT_TABLES + i]));
    }
    lull_type link_type = define_type((lull_layout){.name = "link", .ref_words = 1});
    for (rack->inner_objects = 0; rack->inner_objects < CHAIN_LINKS;) {
        void **link = allocate(main->self, link_type, sizeof *link);
        if (!link) continue;
        *link = lull_handle_get(main->self, chain);
        lull_handle_set(main->self, chain, link);
        rack->inner_objects++;
    }
}

void roots_begin(mutator *main) {
    for (size_t i = 0; i < ROOT_SLOTS; i++) INSIST((handles[i] = lull_handle_new(main->self, NULL)) != NULL);
    INSIST(lull_roots_add(run.heap, range_slots, ROOT_SLOTS) == LULL_OK);
    lull_frame_push(main->self, &frame, frame_slots, ROOT_SLOTS);
    tables[0] = record_new(main, &handle_table, NULL, 0, NULL, ROOT_SLOTS);
    tables[1] = record_new(main, &range_table, NULL, 0, range_slots, ROOT_SLOTS);
    tables[2] = record_new(main, &frame_table, NULL, 0, frame_slots, ROOT_SLOTS);
    INSIST(lull_roots_add_barriered(main->self, barriered_slots, ROOT_SLOTS) == LULL_OK);
    tables[3] = record_new(main, &barriered_table, NULL, 0, barriered_slots, ROOT_SLOTS);
    for (size_t i = 0; i < ROOT_TABLES; i++) tables[i]->is_root = true;
    hang_anchors(main);
}

void roots_end(mutator *main) {
    for (size_t i = 0; i < ROOT_SLOTS; i++) lull_handle_free(main->self, handles[i]);
    lull_handle_free(main->self, chain);
    REQUIRE(lull_roots_remove(run.heap, range_slots) == LULL_OK, "%s", lull_last_error());
    REQUIRE(lull_roots_remove(run.heap, barriered_slots) == LULL_OK, "%s", lull_last_error());
    lull_frame_pop(main->self, &frame);
    rack->is_root = false;
    for (size_t i = 0; i < TABLES; i++) tables[i]->is_root = false;
}

bool root_table_is_on_a_stack(const record *table) { return table->shape == &frame_table; }

record *root_table(uint64_t choice) { return tables[choice % TABLES]; }
