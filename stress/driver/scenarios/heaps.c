// Threads that are attached to a second heap too, and turn from one to the other while both collect.
#include "stress/driver/scenario.h"

typedef struct link {
    struct link *next;
    uint64_t rank;
} link;

static lull_heap *second; // fixed while there are mutators
static lull_type link_type;

static void *step_in_first(lull_thread *self, void *data) {
    (void)self;
    graph_step(data);
    return NULL;
}

static void *turn_to_first(void *data) { return lull_call_managed(((mutator *)data)->self, step_in_first, data); }

static void build_list(mutator *m, lull_thread *guest, void **list) {
    uint64_t length = 0;
    for (size_t turns = below(m, 64); turns; turns--) {
        for (size_t left = below(m, 64); left; left--) {
            link *made = lull_alloc(guest, link_type, sizeof *made);
            REQUIRE(made, "the second heap has no memory");
            *made = (link){*list, length++};
            *list = made;
        }
        lull_call_native(guest, turn_to_first, m);
    }
    for (const link *each = *list; length--; each = each->next)
        REQUIRE(lull_object_start(second, each) == each && each->rank == length, "the second heap has lost a link");
}

static void *visit_second(void *data) {
    mutator *m = data;
    lull_thread *guest;
    unsigned flags = one_in(m, 2) ? LULL_PRECISE_ROOTS : 0;
    INSIST(lull_attach(second, &(lull_thread_options){.flags = flags}, &guest) == LULL_OK);
    void *list = NULL;
    lull_frame frame;
    lull_frame_push(guest, &frame, &list, 1);
    build_list(m, guest, &list);
    lull_frame_pop(guest, &frame);
    lull_detach(guest);
    return NULL;
}

static void step(mutator *m) { lull_call_native(m->self, visit_second, m); }

static void begin_run(mutator *main) {
    (void)main;
    INSIST(lull_heap_create(&(lull_options){.settings = "min_heap_bytes=1M stress=1000"}, &second) == LULL_OK);
    lull_layout layout = {.name = "link", .ref_words = LULL_REF(link, next)};
    INSIST(lull_type_define(second, &layout, &link_type) == LULL_OK);
}

static void *destroy_second(void *data) {
    REQUIRE(lull_heap_destroy(second) == LULL_OK, "lull_heap_destroy: %s", lull_last_error());
    return data;
}

static void end_run(mutator *main) { lull_call_native(main->self, destroy_second, NULL); }

SCENARIO(.name = "heaps", .summary = "threads that turn between two heaps", .step = step, .period = 64,
         .at = {[RUN_BEGINS] = begin_run, [RUN_ENDS] = end_run}, .alone = true)
