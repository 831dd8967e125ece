// The hard limit, met while another cycle is running.
#include "api/heap.h"
#include "tests/support/mutators.h"

#include <unistd.h>

static void collect_young(lull_thread *self, mutator *own) {
    (void)own;
    lull_collect_young(self);
}

// A thread that opens a gate. It is not attached, so the limit neither suspends it nor counts it.
typedef struct {
    lull_heap *heap;
    gate *at;
    pthread_t thread;
} opener;

static void opener_start(opener *own, lull_heap *heap, gate *at, void *(*body)(void *)) {
    *own = (opener){.heap = heap, .at = at};
    cr_assert_eq(pthread_create(&own->thread, NULL, body, own), 0);
}

static void *opener_join(lull_thread *self, const opener *own) {
    void *result;
    cr_assert_eq(lull_join(self, own->thread, &result), 0);
    return result;
}

static void *open_at_the_limit(void *argument) {
    const opener *own = argument;
    while (!lull_control_suspension(own->heap->control)) usleep(100);
    gate_open(own->at);
    return NULL;
}

// Each time, the young cycle makes the room, so the limit needs no cycle of its own.
static void refill_during_young_cycles(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    lull_type type = bytes_type(heap);
    ROOTS(self, gate *, at, 1);
    lull_disable(self);
    cr_assert(lull_alloc(self, type, 5 * MIB));
    for (uint64_t round = 1; round <= 8; round++) {
        at[0] = gate_new(heap, self);
        at[0]->shut = true;
        mutator young = {.heap = heap, .body = collect_young, .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&young);
        AWAIT(self, at[0]->reached);
        opener helper;
        opener_start(&helper, heap, at[0], open_at_the_limit);
        cr_assert(lull_alloc(self, type, 5 * MIB), "round %ju: %s", (uintmax_t)round, lull_last_error());
        opener_join(self, &helper);
        mutator_join(self, &young);
        cr_assert_eq(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 0);
    }
}

Test(limit, room_that_a_young_cycle_made_is_not_refused) {
    collector_run(refill_during_young_cycles, (collector_kind){.concurrent = true, .generational = true},
                  LULL_PRECISE_ROOTS, (lull_options){.settings = "heap_limit_bytes=8M"});
}

// The thread is left holding a fresh block that the limit will not let it use, while the sweep lists others.
static void fill_holes_made_meanwhile(lull_heap *heap, lull_thread *self, collector_kind collector) {
    lull_type type = node_type(heap);
    ROOTS(self, void *, roots, 2);
    lull_disable(self);
    gate *at = roots[0] = gate_new(heap, self);
    for (int i = 0; i < 3 * MIB / NODE_BYTES / 10; i++) {
        litter(self, type, 9);
        node *kept = node_new(self, type, 0);
        LULL_SET(self, kept, next, (node *)roots[1]);
        roots[1] = kept;
    }
    gate_start_cycle(heap, self, at, collector);
    opener helper;
    opener_start(&helper, heap, at, open_at_the_limit);
    litter(self, type, 2 * MIB / NODE_BYTES);
    opener_join(self, &helper);
    cr_assert_eq(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 0);
}

Test(limit, holes_that_a_running_cycle_made_need_no_further_one) {
    collector_run(fill_holes_made_meanwhile, (collector_kind){.concurrent = true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=4M"});
}

// Meets the limit while a cycle is marking.
static void *alloc_during_cycle(lull_heap *heap, lull_thread *self, gate *at, lull_type type, size_t size) {
    gate_start_cycle(heap, self, at, (collector_kind){.concurrent = true});
    opener helper;
    opener_start(&helper, heap, at, open_at_the_limit);
    void *object = lull_alloc(self, type, size);
    opener_join(self, &helper);
    return object;
}

// There is room for one object, and each cycle frees just that one.
static void crawl_behind_running_cycles(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, roots, 2);
    lull_disable(self);
    roots[0] = gate_new(heap, self);
    roots[1] = lull_alloc(self, type, 7 * MIB);
    cr_assert(roots[1] && lull_alloc(self, type, 64 * KIB));
    char limit[64];
    snprintf(limit, sizeof limit, "heap_limit_bytes=%lld", (long long)stats_of(heap).footprint_bytes + 48 * KIB);
    cr_assert_eq(lull_configure(heap, limit), LULL_OK);
    int served = 0;
    while (served < 20 && alloc_during_cycle(heap, self, roots[0], type, 64 * KIB)) served++;
    cr_assert_eq(served, 3);
    cr_assert(lull_alloc(self, type, 64 * KIB), "the heap works on");
}

Test(limit, cycles_that_others_started_count_as_futile_too) {
    collector_run(crawl_behind_running_cycles, (collector_kind){.concurrent = true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=8M"});
}

typedef struct {
    _Atomic(void *) object;
    atomic_bool done;
} passing_use;

static void trace_in_one_cycle(void *data, lull_tracer *tracer) {
    void *object = atomic_exchange(&((passing_use *)data)->object, NULL);
    lull_trace_slot(tracer, &object);
}

static void use_three_mib(lull_thread *self, mutator *own) {
    passing_use *use = own->data;
    void *object = lull_alloc(self, bytes_type(own->heap), 3 * MIB);
    lull_allocator_report(&self->allocator); // now, and not at the flip
    use->object = object;
    AWAIT(self, use->done);
}

// The other thread allocates nothing after the first cycle, so no counter shows that a second is worth running.
PRECISE_TEST(limit, room_that_another_thread_held_for_one_cycle_is_not_refused, "heap_limit_bytes=4M") {
    lull_disable(self);
    passing_use use = {.object = NULL};
    mutator other = {.heap = heap, .body = use_three_mib, .data = &use};
    other.options = (lull_thread_options){.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_in_one_cycle, .data = &use};
    mutator_start(&other);
    AWAIT(self, use.object);
    cr_assert(lull_alloc(self, bytes_type(heap), 3 * MIB), "%s", lull_last_error());
    cr_assert_eq(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 2);
    use.done = true;
    mutator_join(self, &other);
}

static void *note_promise_and_open(void *argument) {
    const opener *own = argument;
    while (!own->at->reached) usleep(100);
    int64_t promised_bytes = lull_counter(&own->heap->memory.ledger.promised_bytes);
    gate_open(own->at);
    return (void *)promised_bytes;
}

// With less, the threads that wake first could leave it a part of a page short.
PRECISE_TEST(limit, a_waiting_large_request_is_promised_whole_pages, "heap_limit_bytes=8M") {
    lull_type type = bytes_type(heap);
    ROOTS(self, gate *, at, 1);
    lull_disable(self);
    at[0] = gate_new(heap, self);
    at[0]->shut = true;
    cr_assert(lull_alloc(self, type, 5 * MIB));
    opener helper;
    opener_start(&helper, heap, at[0], note_promise_and_open);
    cr_assert(lull_alloc(self, type, 5 * MIB + 1));
    cr_assert_geq((int64_t)opener_join(self, &helper), (5 * MIB + 4 * KIB) / 16 * 17);
}
