// Four ways of storing young objects into old ones.
#include "workload.h"

static cell **holders_new(mutator *m, size_t count) {
    cell **holders = gc_refs(m, count * sizeof *holders);
    for (size_t i = 0; i < count; i++) gc_store(m, holders, &holders[i], cons(m, 0, NULL));
    gc_collect(m);
    return holders;
}

// An interpreter's variables: each step assigns the latest value, and one step in a period makes a new one.
__attribute__((always_inline)) static inline int64_t assign(mutator *m, size_t count, int steps, int period) {
    cell **holders = holders_new(m, count), *latest = NULL;
    uint64_t random = 11;
    int64_t sum = 0;
    for (int i = 0; i < steps; i++) {
        if (i % period == 0) latest = cons(m, i & 7, NULL);
        cell *holder = holders[next_random(&random) % count];
        if (holder->next) sum += holder->next->number;
        gc_store(m, holder, &holder->next, latest);
    }
    return sum;
}

static int64_t assign_few(mutator *m) { return assign(m, 1 << 12, 80000000, 6); }
static int64_t assign_many(mutator *m) { return assign(m, 1 << 19, 15000000, 1); }

static int64_t assign_beside_live_data(mutator *m) {
    cell *kept = NULL;
    for (int i = 0; i < 4000000; i++) kept = cons(m, 1, kept);
    int64_t sum = assign_few(m);
    for (; kept; kept = kept->next) sum += kept->number;
    return sum;
}

// One array is shuffled for ever, and now and then an element is replaced.
static int64_t shuffle(mutator *m) {
    enum { COUNT = 1 << 16 };
    cell **array = holders_new(m, COUNT);
    uint64_t random = 5;
    int64_t sum = 0;
    for (int i = 0; i < 40000000; i++) {
        cell **a = &array[i % COUNT], **b = &array[next_random(&random) % COUNT];
        cell *moved = i % 10 ? *a : cons(m, i & 7, NULL);
        gc_store(m, array, a, *b);
        gc_store(m, array, b, moved);
        sum += moved->number;
    }
    return sum;
}

static void time_it(int64_t (*run)(mutator *)) {
    mutator *m = gc_attach();
    int64_t start_ns = lull_now_ns(), sum = run(m);
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

static void few(void) { time_it(assign_few); }
static void beside(void) { time_it(assign_beside_live_data); }
static void array(void) { time_it(shuffle); }
static void many(void) { time_it(assign_many); }

const workload store_workloads[] = {{"few", few}, {"beside", beside}, {"array", array}, {"many", many}, {0}};
