#include "stress/driver/audit.h"

#include <inttypes.h>
#include <string.h>

// Above this the audit cuts edges, so that it stays quick.
enum { MOST_LIVE_BYTES = 2 << 20 };

static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static record *records; // guard: records_lock while there are mutators

// Guard: the main thread.
static record *unscanned;

void audit_adopt(record *list) {
    if (!list) return;
    record *last = list;
    while (last->next) last = last->next;
    pthread_mutex_lock(&records_lock);
    last->next = records;
    records = list;
    pthread_mutex_unlock(&records_lock);
}

void model_reach(record *object) {
    if (!object || object->reached) return;
    object->reached = true;
    object->next_reached = unscanned;
    unscanned = object;
}

static void reach_all(void) {
    for (record *each = records; each; each = each->next) each->reached = false;
    for (record *each = records; each; each = each->next)
        if (each->is_root) model_reach(each);
    record *conditional = NULL; // those with a reach function
    while (unscanned) {
        while (unscanned) {
            record *each = unscanned;
            unscanned = each->next_reached;
            check_alive(each);
            for (size_t i = 0; i < each->count; i++) model_reach(each->edges[i].target);
            if (!each->shape->reach) continue;
            each->next_reached = conditional;
            conditional = each;
        }
        for (record *each = conditional; each; each = each->next_reached) each->shape->reach(each);
    }
}

static lull_cycle_info last_cycle(void) {
    lull_cycle_info info;
    REQUIRE(lull_last_cycle(run.heap, &info), "lull_last_cycle knows of no cycle");
    return info;
}

// Until no cycle or finalizer is running or due. Finalizers from the round may still ask for cycles.
static void quieten(lull_thread *self) {
    lull_disable(self);
    for (uint64_t epoch = 0; !epoch || epoch != last_cycle().epoch;) epoch = lull_collect_young(self);
}

static void check_cleared_and_finalized(lull_thread *self) {
    for (record *each = records; each; each = each->next) {
        if (each->reached) {
            check_alive(each);
            check_contents(self, each);
            if (each->shape->settle) each->shape->settle(self, each);
        } else {
            REQUIRE(!each->finalizers_due, "an unreachable %s at %p was not finalized by a quiet full cycle",
                    each->shape->name, each->object);
        }
    }
}

static void check_freed(const record *dead) {
    if (dead->shape->opaque || lull_object_start(run.heap, dead->object) != dead->object) return;
    REQUIRE(*(const uint64_t *)dead->object != dead->stamp, "an unreachable %s at %p survived a quiet full cycle",
            dead->shape->name, dead->object);
}

// The model does not know how many nodes a weak table has, and a cycle keeps those that its own pruning drops.
static void check_counts(lull_thread *self, uint64_t reachable) {
    lull_census *census;
    INSIST(lull_census_take(self, &census) == LULL_OK);
    for (const lull_census_entry *each = census->types; each < census->types + census->count; each++) {
        if (!strcmp(each->name, "lull_table_node")) reachable += each->objects;
        if (!strcmp(each->name, "lull_table")) lull_collect(self);
    }
    uint64_t kept = last_cycle().kept_count;
    REQUIRE(kept == reachable && census->objects == reachable,
            "%" PRIu64 " objects are reachable, but a quiet full cycle kept %" PRIu64 " and the census has %" PRIu64,
            reachable, kept, census->objects);
    lull_census_free(census);
}

// Returns the bytes that are live.
static size_t sweep_records(lull_thread *self) {
    uint64_t objects = 0;
    size_t bytes = 0;
    for (record **link = &records, *each; (each = *link);) {
        if (each->reached) {
            objects += (each->object != NULL) + each->inner_objects + each->note_objects;
            bytes += each->bytes;
            link = &each->next;
        } else {
            check_freed(each);
            *link = each->next;
            record_free(self, each);
        }
    }
    check_counts(self, objects);
    return bytes;
}

static void prune(mutator *main) {
    for (record *each = records; each; each = each->next)
        for (size_t i = 0; !each->is_root && i < each->count; i++)
            if (each->edges[i].target && one_in(main, 2)) slot_replace(main->self, each, i, (value){0});
}

void audit(mutator *main) {
    lull_thread *self = main->self;
    atomic_store_explicit(&run.auditing, true, memory_order_relaxed);
    quieten(self);
    uint64_t finalized;
    do {
        finalized = counted(&board->done.finalizers);
        reach_all();
        lull_collect(self);
        check_cleared_and_finalized(self);
    } while (finalized != counted(&board->done.finalizers));
    if (sweep_records(self) > MOST_LIVE_BYTES) prune(main);
    lull_enable(self);
    atomic_store_explicit(&run.auditing, false, memory_order_relaxed);
}
