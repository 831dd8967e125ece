// All time inside Lull is recorded, and none of it twice.
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/mutators.h"
#include "tests/support/plants.h"

static int64_t delayed_ns(const lull_heap *heap, lull_delay_kind kind) {
    lull_summary summary;
    lull_delays(heap, kind, &summary);
    return summary.total_ns;
}

// No call may ever record more than it took. A call that is preempted at its very edge records less, so each is
// repeated until it once comes close; one that is never recorded runs into the timeout.
PRECISE_TEST(delays, a_call_records_the_time_that_it_took, "") {
    garden in;
    garden_open(&in, heap, self);
    uint64_t random = random_seed();
    size_t count = 0;
    while (PLANTS[count].name) count++;
    for (uint64_t unmatched = (UINT64_C(1) << count) - 1; unmatched;) {
        size_t which = random_below(&random, count);
        if (!(unmatched >> which & 1)) continue;
        const plant *each = &PLANTS[which];
        if (each->prepare) each->prepare(&in);
        int64_t before_ns = delayed_ns(heap, LULL_DELAY_ANY), of_kind_ns = delayed_ns(heap, each->kind);
        int64_t start_ns = lull_now_ns();
        each->call(&in);
        int64_t took_ns = lull_now_ns() - start_ns, recorded_ns = delayed_ns(heap, LULL_DELAY_ANY) - before_ns;
        cr_assert_leq(recorded_ns, took_ns, "%s", each->name);
        if (recorded_ns >= took_ns / 10 * 9 && delayed_ns(heap, each->kind) > of_kind_ns)
            unmatched &= ~(UINT64_C(1) << which);
    }
    garden_close(&in);
}

typedef struct {
    int64_t end_ns[8]; // by thread
    size_t at_limit;
} timeline;

static void check_apart(const lull_event *event, void *data) {
    timeline *seen = data;
    if (event->kind != LULL_EVENT_DELAY) return;
    CHECK(event->thread_id < 8 && event->start_ns >= seen->end_ns[event->thread_id]);
    seen->end_ns[event->thread_id] = event->end_ns;
    seen->at_limit += event->delay == LULL_DELAY_OVERFLOW && strcmp(event->cause, "limit") == 0;
}

static void press_on_the_limit(lull_thread *self, mutator *own) {
    lull_type type = bytes_type(own->heap);
    for (int i = 0; i < 150; i++) {
        lull_alloc(self, type, i % 2 ? MIB : 20 * KIB);
        if (i % 16 == 0) lull_collect_young(self);
    }
}

PRECISE_TEST(delays, never_overlap_even_at_the_limit,
             "heap_limit_bytes=6M target_heap_bytes=1G autotune=off pacing=off") {
    timeline seen = {0};
    cr_assert_eq(lull_listener_add(heap, check_apart, &seen), LULL_OK);
    mutator other = {.heap = heap, .body = press_on_the_limit, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    press_on_the_limit(self, &other);
    mutator_join(self, &other);
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 6); // young cycles may have spared the threads so far
    for (size_t i = 0; i < 6; i++) kept[i] = lull_alloc(self, type, MIB);
    lull_events_flush(heap);
    cr_assert_eq(lull_listener_remove(heap, check_apart, &seen), LULL_OK);
    cr_assert_gt(seen.at_limit, 0);
}

// -1 if the kernel does not say.
static int64_t kernel_core_wait_ns(void) {
    char line[96] = "", *rest = line;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    bool known = file && fgets(line, sizeof line, file) && strtoll(line, &rest, 10);
    if (file) fclose(file);
    return known ? strtoll(rest, NULL, 10) : -1;
}

static void *hog(void *stop) {
    while (!atomic_load((atomic_bool *)stop)) continue;
    return NULL;
}

static void keep_core_wait(const lull_event *event, void *ns) {
    if (event->kind == LULL_EVENT_SPAN) *(int64_t *)ns = event->core_wait_ns;
}

static void share_a_core(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    int64_t heard_ns = -2, wanted_ns = 10 * LULL_MS;
    atomic_bool stop = false;
    pthread_t rival;
    CHECK(lull_listener_add(heap, keep_core_wait, &heard_ns) == LULL_OK);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && pthread_create(&rival, NULL, hog, &stop) == 0);
    int64_t before_ns = kernel_core_wait_ns();
    lull_span span = lull_span_begin(self, "crowded");
    for (int64_t from_ns = kernel_core_wait_ns(); from_ns >= 0 && kernel_core_wait_ns() < from_ns + wanted_ns;)
        sched_yield();
    lull_span_end(self, span);
    int64_t most_ns = kernel_core_wait_ns() - before_ns;
    stop = true;
    pthread_join(rival, NULL);
    lull_events_flush(heap);
    CHECK(lull_listener_remove(heap, keep_core_wait, &heard_ns) == LULL_OK);
    if (before_ns < 0)
        cr_assert_eq(heard_ns, -1);
    else
        cr_assert(heard_ns >= wanted_ns - 100 * LULL_US && heard_ns <= most_ns + LULL_US, "%ld ns", (long)heard_ns);
}

Test(delays, a_span_knows_how_long_its_thread_waited_for_a_core, .timeout = TEST_TIMEOUT_S) {
    collector_run(share_a_core, (collector_kind){true, true}, 0, (lull_options){0});
}
