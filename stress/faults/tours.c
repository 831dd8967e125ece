#include "stress/faults/tours.h"

#include <inttypes.h>

#include <sys/resource.h>

#include "stress/driver/graph.h"

enum { LINKS = 3000, RINGS = 30000 };

typedef struct link {
    struct link *next;
    void *other;
} link;

// A list of ephemerons. Each one's value is the next key, and only the first key is rooted.
static link *build_chain(lull_thread *self, lull_type type, void **roots) {
    enum { LIST, FIRST_KEY, KEY, VALUE };
    INSIST((roots[FIRST_KEY] = roots[KEY] = lull_alloc(self, type, sizeof(link))) != NULL);
    for (size_t i = 0; i < LINKS; i++) {
        link *fresh;
        INSIST((fresh = lull_alloc(self, type, sizeof(link))) != NULL);
        fresh->next = roots[LIST];
        roots[LIST] = fresh;
        INSIST((roots[VALUE] = lull_alloc(self, type, sizeof(link))) != NULL);
        lull_ephemeron *ephemeron;
        INSIST((ephemeron = lull_ephemeron_new(self, roots[KEY], roots[VALUE])) != NULL);
        LULL_SET(self, fresh, other, ephemeron);
        roots[KEY] = roots[VALUE];
    }
    link *last = roots[KEY];
    roots[KEY] = roots[VALUE] = NULL;
    return last;
}

static void inspect(lull_thread *self, const link *last, FILE *sink) {
    lull_census *census;
    INSIST(lull_census_take(self, &census) == LULL_OK);
    REQUIRE(census->objects == 3 * LINKS + 1, "the census counts %" PRIu64 " objects", census->objects);
    for (lull_format format = LULL_FORMAT_TEXT; format <= LULL_FORMAT_PROMETHEUS; format++) {
        INSIST(lull_census_write(census, format, sink) == LULL_OK);
        INSIST(lull_stats_write(run.heap, format, sink) == LULL_OK);
    }
    lull_census_free(census);
    INSIST(lull_metrics_write((const lull_heap *[]){run.heap}, 1, sink) == LULL_OK);
    lull_path *path;
    INSIST(lull_why_alive(self, last, &path) == LULL_OK);
    REQUIRE(path->length && path->steps[path->length - 1].object == last, "a path does not lead to its object");
    INSIST(lull_path_write(path, LULL_FORMAT_JSON, sink) == LULL_OK);
    lull_path_free(path);
    INSIST(lull_snapshot_write(self, "/dev/null") == LULL_OK);
    INSIST(lull_profile_write(run.heap, "/dev/null") == LULL_OK);
}

static void count_cycle(const lull_event *event, void *data) {
    (void)data;
    count(&board->done.cycles, event->kind == LULL_EVENT_CYCLE);
}

void tour_reports(void) {
    FILE *sink = fopen("/dev/null", "w");
    REQUIRE(sink, "cannot open /dev/null");
    INSIST(lull_heap_create(&(lull_options){.settings = run.plan.settings}, &run.heap) == LULL_OK);
    INSIST(lull_listener_add(run.heap, count_cycle, NULL) == LULL_OK);
    lull_thread *self;
    INSIST(lull_attach(run.heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    void *roots[4] = {0};
    lull_frame frame;
    lull_frame_push(self, &frame, roots, 4);
    REQUIRE(lull_profile_start(run.heap) == LULL_OK, "%s", lull_last_error());
    lull_span span = lull_span_begin(self, "tour");
    link *last = build_chain(self, define_type((lull_layout){.name = "link", .flags = LULL_ALL_REFS}), roots);
    lull_span_end(self, span);

    lull_collect(self);
    lull_cycle_info cycle = {0};
    lull_last_cycle(run.heap, &cycle);
    REQUIRE(cycle.kept_count == 3 * LINKS + 1, "a cycle kept %" PRIu64 " objects", cycle.kept_count);
    inspect(self, last, sink);
    INSIST(lull_events_flush(run.heap) == LULL_OK);

    lull_frame_pop(self, &frame);
    lull_detach(self);
    REQUIRE(lull_heap_destroy(run.heap) == LULL_OK, "lull_heap_destroy: %s", lull_last_error());
    fclose(sink);
}

static void count_destruction(lull_rc *space, void *object) {
    (void)space;
    (void)object;
    count(&board->done.finalizers, 1);
}

static link *new_counted(lull_rc *space, size_t bytes) {
    static const lull_rc_class class = {{.name = "link", .flags = LULL_ALL_REFS}, .destructor = count_destruction};
    link *object;
    INSIST((object = lull_rc_new(space, &class, bytes)) != NULL);
    count(&board->done.objects, 1);
    return object;
}

void tour_counted(void) {
    lull_rc *space;
    INSIST(lull_rc_create(LULL_RC_GENERATIONAL, &space) == LULL_OK);
    link **wide = (link **)new_counted(space, RINGS * sizeof(link *));
    for (size_t i = 0; i < RINGS; i++) {
        link *first = new_counted(space, sizeof(link)), *second = new_counted(space, sizeof(link));
        lull_rc_store(space, &second->next, first);
        lull_rc_move(space, &first->next, second);
        if (i % 64 == 0) INSIST((first->other = lull_rc_weak_new(space, second)) != NULL);
        if (i % 2) lull_rc_store(space, &wide[i], first);
        lull_rc_release(space, first);
    }
    lull_rc_store(space, &wide[0], wide);
    lull_rc_collect_cycles(space);
    REQUIRE(counted(&board->done.finalizers) <= RINGS, "a reachable counted object was destroyed");
    lull_rc_release(space, wide);
    lull_rc_collect_cycles(space);
    REQUIRE(counted(&board->done.finalizers) == counted(&board->done.objects), "a dead cycle was not collected");
    lull_rc_destroy(space);
}

// A counted object and a traced one hold each other, and are dropped.
static void link_both_kinds(lull_thread *self, lull_type type, void **root) {
    lull_rc *space;
    INSIST(lull_rc_create(0, &space) == LULL_OK);
    link *counted_link = new_counted(space, sizeof(link));
    INSIST((*root = lull_alloc(self, type, sizeof(link))) != NULL);
    INSIST((counted_link->other = lull_rc_handle_new(self, space, *root)) != NULL);
    lull_rc_proxy *proxy;
    INSIST((proxy = lull_rc_proxy_new(self, space, counted_link)) != NULL);
    LULL_SET(self, (link *)*root, other, proxy);
    lull_rc_release(space, counted_link);
    lull_rc_collect_mixed(self, space);
    REQUIRE(!counted(&board->done.finalizers), "a counted object was destroyed while a traced one held it");
    *root = NULL;
    lull_rc_collect_mixed(self, space);
    lull_rc_destroy(space);
}

// Under a limit on address space a heap reserves as it grows, and a trim closes what is wholly free.
void tour_address_space(void) {
    enum { BYTES = 12 << 20 };
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)16 << 30, RLIM_INFINITY}) == 0,
            "cannot limit the address space");
    INSIST(lull_heap_create(NULL, &run.heap) == LULL_OK);
    lull_thread *self;
    INSIST(lull_attach(run.heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    lull_type type = define_type((lull_layout){.name = "link", .ref_words = LULL_REF(link, other)});
    void *root = NULL;
    lull_frame frame;
    lull_frame_push(self, &frame, &root, 1);
    for (int round = 0; round < 2; round++) {
        char *large;
        INSIST((large = lull_alloc(self, type, BYTES)) != NULL);
        REQUIRE(!large[BYTES / 2], "an object is not zeroed");
        large[BYTES / 2] = 1;
        lull_collect(self);
        lull_trim(self);
    }
    link_both_kinds(self, type, &root);
    lull_frame_pop(self, &frame);
    lull_detach(self);
    REQUIRE(lull_heap_destroy(run.heap) == LULL_OK, "lull_heap_destroy: %s", lull_last_error());
}
