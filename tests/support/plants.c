#include "plants.h"

#include <string.h>

enum { LARGE_BYTES = SCALED(48, 8) << 20, SLOTS = SCALED(1000000, 100000), CHAIN = SCALED(100000, 20000) };

static void spin(void) {
    for (int64_t until = lull_now_ns() + PLANTED_NS; lull_now_ns() < until;) continue;
}

static void trace_slowly(const void *object, lull_tracer *tracer) {
    (void)object, (void)tracer;
    spin();
}

void garden_open(garden *out, lull_heap *heap, lull_thread *self) {
    *out = (garden){.heap = heap, .self = self, .bytes = bytes_type(heap), .array = array_type(heap)};
    out->slow = define(heap, (lull_layout){.name = "slow", .trace = trace_slowly});
    out->slow_object = lull_handle_new(self, lull_alloc(self, out->slow, 16));
    out->subject = lull_handle_new(self, NULL);
    CHECK(lull_finalizers_designate(self) == LULL_OK && lull_rc_create(0, &out->space) == LULL_OK);
    lull_rc_set_enabled(out->space, false); // or a run could come before the planted one
    CHECK(lull_configure(heap, "min_heap_bytes=256M target_heap_bytes=256M finalizer_min_time_between_tasks=0") ==
          LULL_OK);
}

void garden_close(garden *open) {
    lull_handle_free(open->self, open->slow_object);
    lull_handle_free(open->self, open->subject);
    lull_rc_destroy(open->space);
}

static void collect(garden *in) { lull_collect(in->self); }

// The cycle cannot pass its stop before this thread's next safepoint, which is inside the call.
static void schedule(garden *in) { lull_schedule(in->heap); }

static void disable(garden *in) {
    lull_disable(in->self);
    lull_enable(in->self);
}

static void take_census(garden *in) {
    lull_census *census;
    CHECK(lull_census_take(in->self, &census) == LULL_OK);
    lull_census_free(census);
}

static void finalize_slowly(lull_thread *self, void *object, void *data) {
    (void)object, (void)data;
    spin();
    lull_collect(self); // a wait inside work
}

static void queue_finalizer(garden *in) {
    CHECK(lull_finalizer_add(in->self, lull_alloc(in->self, in->bytes, 16), finalize_slowly, NULL, 0) == LULL_OK);
    lull_collect(in->self);
}

static void run_finalizers(garden *in) { CHECK(lull_finalizers_run(in->self) == 1); }

// Pages that have never been used need no zeroing.
static void dirty_pages(garden *in) {
    memset(lull_alloc(in->self, in->bytes, LARGE_BYTES), 1, LARGE_BYTES);
    lull_collect(in->self);
}

static void allocate_large(garden *in) { CHECK(lull_alloc(in->self, in->bytes, LARGE_BYTES)); }

static void make_array(garden *in) {
    lull_handle_set(in->self, in->subject, lull_alloc(in->self, in->array, SLOTS * sizeof(void *)));
}

static void fill(garden *in) {
    void *array = lull_handle_get(in->self, in->subject);
    lull_fill(in->self, array, array, array, SLOTS);
}

static void make_chain(garden *in) {
    static const lull_rc_class link = {.layout = {.name = "link", .ref_words = 1}};
    in->counted = NULL;
    for (int i = 0; i < CHAIN; i++) {
        void *head = lull_rc_new(in->space, &link, sizeof(void *));
        lull_rc_move(in->space, head, in->counted);
        in->counted = head;
    }
}

static void release_chain(garden *in) { lull_rc_release(in->space, in->counted); }

static void make_dead_ring(garden *in) {
    make_chain(in);
    void **last = in->counted;
    while (*last) last = *last;
    lull_rc_store(in->space, last, in->counted);
    release_chain(in);
}

static void collect_cycles(garden *in) { CHECK(lull_rc_collect_cycles(in->space) == CHAIN); }

const plant PLANTS[] = {
    {"collect", "lull_collect", LULL_DELAY_WAIT, NULL, collect},
    {"disable", "lull_disable", LULL_DELAY_WAIT, schedule, disable},
    {"census", "lull_census_take", LULL_DELAY_INSPECT, NULL, take_census},
    {"finalizers", "lull_finalizers_run", LULL_DELAY_FINALIZE, queue_finalizer, run_finalizers},
    {"large object", "lull_alloc", LULL_DELAY_ALLOCATE, dirty_pages, allocate_large},
    {"fill", "lull_fill", LULL_DELAY_OTHER, make_array, fill},
    {"release", "lull_rc_release", LULL_DELAY_COUNTED, make_chain, release_chain},
    {"cycles", "a full run", LULL_DELAY_COUNTED, make_dead_ring, collect_cycles},
    {0},
};
