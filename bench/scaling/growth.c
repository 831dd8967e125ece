// Whether a call's cost grows with the job: each row does its job at 1, 10 and 100 times a usual size.
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "parts.h"

// One measurement's heap. kept is an array of count slots, and items has as many words of malloc's.
typedef struct {
    mutator *m;
    size_t count;
    void **kept, **items;
} job;

static void must(lull_result result) {
    if (result != LULL_OK) die("%s", lull_last_error());
}

#define EACH_ITEM(i) for (size_t i = 0; (i) < j->count; (i)++)

static void *keep(const job *j, size_t index, void *object) {
    gc_store(j->m, j->kept, &j->kept[index], or_die(object));
    return object;
}

static void *keep_new(const job *j, size_t index) { return keep(j, index, gc_refs(j->m, 16)); }

static void drop_all(const job *j) {
    gc_collect(j->m);
    lull_fill(j->m, j->kept, j->kept, NULL, j->count);
    gc_collect(j->m);
}

static void objects(const job *j) {
    EACH_ITEM(i) keep_new(j, i);
    EACH_ITEM(i)
    if (lull_object_start(gc_heap, j->kept[i]) != j->kept[i] || !lull_object_size(gc_heap, j->kept[i]))
        die("an object is lost");
    drop_all(j);
}

// Every other one is dropped, and those that follow are too large for the gaps.
static void large_objects(const job *j) {
    EACH_ITEM(i) keep(j, i, gc_bytes(j->m, 33000));
    EACH_ITEM(i) if (i % 2) gc_store(j->m, j->kept, &j->kept[i], NULL);
    gc_collect(j->m);
    EACH_ITEM(i) if (i % 2) keep(j, i, gc_bytes(j->m, 40000));
    drop_all(j);
    lull_trim(j->m);
}

static void copies(const job *j) {
    lull_fill(j->m, j->kept, j->kept, gc_refs(j->m, 16), j->count);
    lull_schedule(gc_heap);
    lull_copy(j->m, j->kept, j->kept + 1, j->kept, j->count - 1);
}

static void exchanges(const job *j) {
    EACH_ITEM(i) lull_exchange(j->m, j->kept, &j->kept[i], gc_refs(j->m, 16));
    EACH_ITEM(i) lull_compare_exchange(j->m, j->kept, &j->kept[i], j->kept[i], NULL);
}

static void types(const job *j) {
    EACH_ITEM(i) {
        lull_type type;
        must(lull_type_define(gc_heap, &(lull_layout){.name = "class", .ref_words = 1}, &type));
        keep(j, i, lull_alloc(j->m, type, 32));
    }
    drop_all(j);
}

static void ranges(const job *j) {
    EACH_ITEM(i)
    must(i % 2 ? lull_roots_add(gc_heap, &j->items[i], 1) : lull_roots_add_barriered(j->m, &j->items[i], 1));
    gc_collect(j->m);
    EACH_ITEM(i) must(lull_roots_remove(gc_heap, &j->items[i]));
}

static void frames(const job *j) {
    lull_frame *stack = allocate(j->count, sizeof *stack);
    EACH_ITEM(i) {
        lull_frame_push(j->m, &stack[i], &j->items[i], 1);
        j->items[i] = gc_refs(j->m, 64);
    }
    EACH_ITEM(i) lull_frame_pop(j->m, &stack[j->count - 1 - i]);
    free(stack);
}

static void handles(const job *j) {
    EACH_ITEM(i) j->items[i] = or_die(lull_handle_new(j->m, gc_refs(j->m, 16)));
    gc_collect(j->m);
    EACH_ITEM(i) lull_handle_set(j->m, j->items[i], lull_handle_get(j->m, j->items[0]));
    EACH_ITEM(i) lull_handle_free(j->m, j->items[i]);
}

static void weak_references(const job *j) {
    EACH_ITEM(i) lull_weak_get(j->m, keep(j, i, lull_weak_new(j->m, gc_refs(j->m, 16))));
    drop_all(j);
}

// Each one's value is the key of the one before it, which is the worst order.
static void ephemeron_chain(const job *j) {
    void *key = NULL;
    EACH_ITEM(i) {
        void *value = key;
        keep(j, i, lull_ephemeron_new(j->m, key = gc_refs(j->m, 16), value));
    }
    gc_collect(j->m);
    lull_keep_alive(key);
}

static void weak_map(const job *j) {
    lull_weak_map *map = or_die(lull_weak_map_new(j->m));
    EACH_ITEM(i) must(lull_weak_map_put(j->m, map, keep_new(j, i), NULL));
    EACH_ITEM(i)
    if (i % 2 ? !lull_weak_map_get(j->m, map, j->kept[i], NULL) : !lull_weak_map_remove(j->m, map, j->kept[i]))
        die("an entry is lost");
    drop_all(j);
    lull_keep_alive(map);
}

static uint64_t hash_address(const void *key, void *data) { return (void)data, (uintptr_t)key; }
static bool is_same(const void *member, const void *key, void *data) { return (void)data, member == key; }

static void intern_set(const job *j) {
    lull_intern_set *set =
        or_die(lull_intern_set_new(j->m, &(lull_intern_options){.hash = hash_address, .equal = is_same}));
    EACH_ITEM(i) {
        void *member = keep_new(j, i);
        or_die(lull_intern_set_add(j->m, set, member, member));
    }
    EACH_ITEM(i) or_die(lull_intern_set_find(j->m, set, j->kept[i]));
    drop_all(j);
    lull_keep_alive(set);
}

static void finalize(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

static void finalizers(const job *j) {
    must(lull_finalizers_designate(j->m));
    EACH_ITEM(i) must(lull_finalizer_add(j->m, keep_new(j, i), finalize, NULL, 0));
    EACH_ITEM(i) if (i % 2) lull_finalizer_cancel(j->m, j->kept[i]);
    drop_all(j);
    lull_finalizers_drain(j->m);
}

static void outside_memory(const job *j) {
    EACH_ITEM(i) lull_external_bytes_add(j->m, 100);
    lull_schedule(gc_heap);
    EACH_ITEM(i) {
        lull_defer_free(j->m, allocate(1, 100), free);
        lull_external_bytes_add(j->m, -100);
    }
    gc_collect(j->m);
}

static void fibers(const job *j) {
    EACH_ITEM(i) {
        lull_fiber *fiber;
        must(lull_fiber_new(j->m, &(lull_fiber_options){.flags = LULL_PRECISE_ROOTS}, &fiber));
        if (i % 2) must(lull_fiber_tie(j->m, fiber, keep_new(j, i), NULL, NULL));
        j->items[i] = fiber;
    }
    drop_all(j);
    EACH_ITEM(i) if (i % 2 == 0) lull_fiber_destroy(j->m, j->items[i]);
}

static void *attach_and_read(void *data) {
    const job *j = data;
    lull_stats stats;
    EACH_ITEM(i) {
        mutator *m = gc_attach();
        lull_span_end(m, lull_span_begin(m, "request"));
        lull_heap_stats(gc_heap, &stats);
        must(lull_set_min_heap_bytes(gc_heap, 5 * MIB));
        gc_detach(m);
    }
    return NULL;
}

static void attaches(const job *j) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, attach_and_read, (void *)(uintptr_t)j) || lull_join(j->m, thread, NULL))
        die("cannot start a thread");
}

static void inspections(const job *j) {
    EACH_ITEM(i) keep_new(j, i);
    lull_census *census;
    lull_path *path;
    must(lull_census_take(j->m, &census));
    must(lull_why_alive(j->m, j->kept[j->count - 1], &path));
    must(lull_snapshot_write(j->m, "/dev/null"));
    lull_census_free(census);
    lull_path_free(path);
}

static const struct {
    const char *name;
    void (*run)(const job *);
    size_t usual_count;
} rows[] = {
    {"objects", objects, 50000},
    {"large objects", large_objects, 300},
    {"fill and copy", copies, 200000},
    {"exchanges", exchanges, 50000},
    {"types", types, 600},
    {"root ranges", ranges, 3000},
    {"frames", frames, 30000},
    {"handles", handles, 30000},
    {"weak references", weak_references, 20000},
    {"ephemeron chain", ephemeron_chain, 10000},
    {"weak map", weak_map, 5000},
    {"intern set", intern_set, 5000},
    {"finalizers", finalizers, 10000},
    {"outside memory", outside_memory, 10000},
    {"fibers", fibers, 2000},
    {"attach, span, stats", attaches, 1000},
    {"inspections", inspections, 10000},
};

static double ns_per_item(void (*run)(const job *), size_t count) {
    gc_start();
    job j = {gc_attach(), count, NULL, allocate(count, sizeof(void *))};
    j.kept = gc_refs(j.m, count * sizeof *j.kept);
    int64_t start_ns = lull_now_ns();
    run(&j);
    int64_t ns = lull_now_ns() - start_ns;
    gc_detach(j.m);
    heap_end();
    free(j.items);
    return (double)ns / (double)count;
}

void scale_growth(void) {
    printf(
        "ns for each item, with its cycles, the least of two. Cost that only follows the job gives a growth near 1.\n");
    printf("%-20s %8s %9s %9s %9s %7s\n", "", "usual", "x 1", "x 10", "x 100", "growth");
    for (size_t row = 0; row < LENGTH(rows); row++) {
        double ns[3];
        for (size_t i = 0, count = rows[row].usual_count; i < LENGTH(ns); i++, count *= 10)
            ns[i] = fmin(ns_per_item(rows[row].run, count), ns_per_item(rows[row].run, count));
        printf("%-20s %8zu %9.1f %9.1f %9.1f %7.2f\n", rows[row].name, rows[row].usual_count, ns[0], ns[1], ns[2],
               ns[2] / ns[1]);
    }
}

// The pause that a plain root range costs, beside a copy of it.
void scale_roots(void) {
    enum { SLOTS = 4 * MIB / sizeof(void *), ROUNDS = 21 };
    gc_start();
    mutator *m = gc_attach();
    void **slots = allocate(SLOTS, sizeof *slots), **copy = allocate(SLOTS, sizeof *copy);
    must(lull_roots_add(gc_heap, slots, SLOTS));
    for (size_t i = 0; i < SLOTS; i++) slots[i] = gc_refs(m, 16);
    double pauses[ROUNDS], copies_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        gc_collect(m);
        pauses[round] = (double)(last_cycle().pauses[0].end_ns - last_cycle().pauses[0].start_ns);
        int64_t start_ns = lull_now_ns();
        lull_keep_alive(memcpy(copy, slots, SLOTS * sizeof *slots));
        copies_ns[round] = (double)(lull_now_ns() - start_ns);
    }
    printf("4 MiB of roots pause a full cycle for %s, and copying them takes %s, medians of %d.\n",
           TIME(spread_of(pauses, ROUNDS).median), TIME(spread_of(copies_ns, ROUNDS).median), ROUNDS);
    gc_detach(m);
    heap_end();
    free(slots);
    free(copy);
}
