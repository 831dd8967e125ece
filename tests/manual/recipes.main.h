// Follows the code of docs/recipes.md, and runs each recipe through some cycles.
#include <assert.h>

enum { THREADS = 3, MESSAGES = 500, NAMES = 50 };

lull_heap *heap;
lull_thread *self;
static lull_type cell_type, vector_type, table_type;

static void must(lull_result result) {
    if (result != LULL_OK) fprintf(stderr, "%s\n", lull_last_error());
    assert(result == LULL_OK);
}

static void open_heap(const lull_options *options, unsigned flags) {
    must(lull_heap_create(options, &heap));
    must(lull_attach(heap, &(lull_thread_options){.flags = flags}, &self));
    must(lull_type_define(heap, &cell_layout, &cell_type));
    must(lull_type_define(heap, &vector_layout, &vector_type));
    must(lull_type_define(heap, &items_layout, &items_type));
    must(lull_type_define(heap, &table_layout, &table_type));
    must(lull_type_define(heap, &(lull_layout){.name = "symbol"}, &symbol_type));
}

static void close_heap(void) {
    lull_detach(self);
    must(lull_heap_destroy(heap));
}

static cell *new_cell(value content) {
    cell *made = lull_alloc(self, cell_type, sizeof *made);
    made->content = content;
    return made;
}

static uint64_t survivors(void) {
    lull_cycle_info info;
    lull_collect(self);
    lull_last_cycle(heap, &info);
    return info.kept_count;
}

static void boxed_words_alone_keep_objects(void) {
    open_heap(&boxing, LULL_PRECISE_ROOTS);
    value root = 0;
    must(lull_roots_add(heap, &root, 1));
    root = box_object(new_cell(0));
    cell *inner = new_cell(box_double(-NAN));
    cell_set(self, unbox_object(root), box_object(inner));
    assert(survivors() == 2 && cell_get(inner) == CANONICAL_NAN);
    cell_set(self, unbox_object(root), box_double(1.5));
    assert(survivors() == 1);
    close_heap();
}

static void a_vector_keeps_its_items(void) {
    open_heap(NULL, 0);
    vector *list = lull_alloc(self, vector_type, sizeof *list);
    for (value i = 0; i < 20000; i++) assert(vector_push(self, list, new_cell(i)));
    assert(survivors() >= 20002);
    for (value i = 20000; i--;) assert(cell_get(vector_pop(self, list)) == i);
    assert(survivors() < 100);
    lull_keep_alive(list);
    close_heap();
}

static void a_table_keeps_its_items_and_frees_its_buffer(void) {
    open_heap(NULL, LULL_PRECISE_ROOTS);
    table *root = NULL;
    must(lull_roots_add(heap, &root, 1));
    root = lull_alloc(self, table_type, sizeof *root);
    must(lull_finalizer_add(self, root, finalize_table, NULL, LULL_FINALIZE_WITH_OBJECT));
    for (value i = 0; i < 20000; i++) {
        if (i % 100 == 0) assert(table_grow(self, root, i + 100));
        lull_store(self, root, &atomic_load(&root->outside)->slots[i], new_cell(i));
    }
    assert(survivors() == 20001);
    for (value i = 0; i < 20000; i++) assert(cell_get(atomic_load(&root->outside)->slots[i]) == i);
    root = NULL;
    survivors();
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    assert(stats.finalizers_run == 1 && stats.external_bytes == 0 && survivors() == 0);
    close_heap();
}

static void payloads_and_embedded_slots_keep_objects(void) {
    open_heap(NULL, LULL_PRECISE_ROOTS);
    lull_type type;
    must(lull_type_define(heap, &tagged_layout, &type));
    static cell fixed_cell;
    must(lull_roots_add_barriered(self, &fixed_cell, 1));
    tagged *values = lull_alloc(self, type, 100 * sizeof *values);
    embedded_set(heap, self, &fixed_cell, values);
    assert(survivors() == 1);
    tagged_set(self, values, &values[99], (tagged){(uintptr_t)new_cell(1), 1});
    embedded_set(heap, self, (cell *)&values[50], new_cell(2));
    lull_collect_young(self);
    assert(survivors() == 3 && cell_get((cell *)values[99].payload) == 1);
    embedded_set(heap, self, &fixed_cell, NULL);
    close_heap();
}

static void a_property_lives_as_long_as_its_key(void) {
    open_heap(NULL, LULL_PRECISE_ROOTS);
    lull_type type;
    must(lull_type_define(heap, &properties_layout, &type));
    void *roots[2] = {0};
    must(lull_roots_add(heap, roots, 2));
    properties *own = roots[0] = lull_alloc(self, type, sizeof *own + sizeof *own->entries);
    LULL_SET(self, own, entries[0].key, roots[1] = new_cell(0));
    LULL_SET(self, own, entries[0].value, new_cell((value)roots[1]));
    assert(survivors() == 3 && cell_get(property_get(self, own->entries, roots[1])) == (value)roots[1]);
    roots[1] = NULL;
    assert(survivors() == 1 && own->deaths == 1 && !own->entries[0].value);
    close_heap();
}

static void an_open_upvalue_keeps_its_parked_stack(void) {
    open_heap(NULL, LULL_PRECISE_ROOTS);
    lull_type type, upvalue_type;
    must(lull_type_define(heap, &coroutine_layout, &type));
    lull_layout layout = {.name = "upvalue", .ref_words = LULL_REF(upvalue, owner) | LULL_REF(upvalue, closed)};
    must(lull_type_define(heap, &layout, &upvalue_type));
    upvalue *open = NULL;
    must(lull_roots_add(heap, &open, 1));
    coroutine *running = lull_alloc(self, type, sizeof *running);
    lull_value_stack_switch(self, running);
    running->slots = lull_alloc(self, symbol_type, sizeof(void *));
    open = lull_alloc(self, upvalue_type, sizeof *open);
    open->owner = running;
    for (; running->depth < 5000; running->depth++) {
        running->slots = lull_realloc(self, running->slots, (running->depth + 1) * sizeof(void *));
        running->slots[running->depth] = new_cell(running->depth);
    }
    upvalue_set(self, open, new_cell(6));
    lull_value_stack_switch(self, NULL);
    assert(survivors() == 5003 && cell_get(running->slots[0]) == 6);
    upvalue_set(self, open, new_cell(7));
    lull_collect_young(self);
    assert(survivors() == 5003 && cell_get(running->slots[0]) == 7);
    open = NULL;
    assert(survivors() == 0);
    close_heap();
}

static void *send_messages(void *to) {
    for (int i = 0; i < MESSAGES; i++) {
        char name[20];
        snprintf(name, sizeof name, "name %d", i % NAMES);
        assert(on_message(to, name));
        if (i % 100 == 0) lull_schedule(heap);
    }
    return NULL;
}

static void any_thread_delivers_interned_messages(void) {
    open_heap(NULL, 0);
    assert(symbols_create(heap, self));
    vector *inbox = lull_alloc(self, vector_type, sizeof *inbox);
    subscription to = {heap, lull_handle_new(self, inbox)};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, send_messages, &to));
    send_messages(&to);
    lull_call_native(self, send_messages, &to);
    for (int i = 0; i < THREADS; i++) lull_join(self, threads[i], NULL);
    assert(inbox->length == (THREADS + 2) * MESSAGES && lull_intern_set_count(self, symbols) == NAMES);
    for (size_t i = 0; i < inbox->length; i++) assert(intern(self, inbox->items[i]) == inbox->items[i]);
    close_heap();
}

// Each collects while it holds the lock, which a managed waiter would turn into a deadlock.
static void *collect_under_lock(void *lock) {
    lull_thread *own;
    must(lull_attach(heap, NULL, &own));
    for (int i = 0; i < 50; i++) {
        assert(!write_lock(own, lock));
        lull_collect(own);
        pthread_rwlock_unlock(lock);
    }
    lull_detach(own);
    return NULL;
}

static void a_waiter_holds_up_no_cycle(void) {
    open_heap(NULL, 0);
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_t other;
    assert(!pthread_create(&other, NULL, collect_under_lock, &lock));
    collect_under_lock(&lock);
    lull_join(self, other, NULL);
    close_heap();
}

static void fill_the_heap(lull_thread *own) {
    void *chain = NULL;
    lull_frame frame;
    lull_frame_push(own, &frame, &chain, 1);
    for (;;) {
        void **link = allocate_or_throw(own, items_type, 4096);
        *link = chain;
        chain = link;
    }
}

static void allocate_once(lull_thread *own) { allocate_or_throw(own, items_type, 1 << 20); }

static void a_full_heap_throws_and_recovers(void) {
    open_heap(&fixed, LULL_PRECISE_ROOTS);
    assert(!try_call(self, fill_the_heap) && strstr(lull_last_error(), "heap_limit_bytes=16777216"));
    assert(survivors() == 0 && try_call(self, allocate_once));
    close_heap();
}

int main(void) {
    boxed_words_alone_keep_objects();
    a_vector_keeps_its_items();
    a_table_keeps_its_items_and_frees_its_buffer();
    payloads_and_embedded_slots_keep_objects();
    a_property_lives_as_long_as_its_key();
    an_open_upvalue_keeps_its_parked_stack();
    any_thread_delivers_interned_messages();
    a_waiter_holds_up_no_cycle();
    a_full_heap_throws_and_recovers();
}
