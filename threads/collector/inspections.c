#include "threads/collector/inspections.h"

#include "threads/mutator/mutators.h"

// It lives on the stack of the thread that asked.
typedef struct lull_inspection {
    struct lull_inspection *next; // these two: guard: the lock
    bool done;
    lull_inspections *inspections;
    const lull_leader *leader;
    void (*fn)(void *data);
    void *data;
} inspection;

void lull_inspections_init(lull_inspections *inspections, lull_service *collector, lull_world *world) {
    *inspections = (lull_inspections){.collector = collector, .world = world, .lock = LULL_MUTEX};
}

static void *ask_and_wait(void *data) {
    inspection *asked = data;
    lull_inspections *inspections = asked->inspections;
    lull_lock(&inspections->lock);
    asked->next = inspections->waiting;
    inspections->waiting = asked;
    lull_service_wake(inspections->collector);
    if (asked->leader) {
        lull_unlock(&inspections->lock);
        asked->leader->lead();
        lull_lock(&inspections->lock);
    }
    lull_counter_add(&inspections->world->watchdog.waiters, 1);
    while (!asked->done) lull_condition_wait(&inspections->served, &inspections->lock, LULL_NEVER);
    lull_counter_add(&inspections->world->watchdog.waiters, -1);
    lull_unlock(&inspections->lock);
    return NULL;
}

void lull_inspect(lull_inspections *inspections, lull_thread *self, void (*fn)(void *), void *data) {
    lull_call_native(
        self, ask_and_wait,
        &(inspection){.inspections = inspections, .leader = self->mutators->leader, .fn = fn, .data = data});
}

void lull_inspections_serve(lull_inspections *inspections, lull_track *track) {
    lull_lock(&inspections->lock);
    inspection *waiting = inspections->waiting;
    inspections->waiting = NULL;
    lull_unlock(&inspections->lock);
    if (!waiting) return;

    lull_world *world = inspections->world;
    lull_world_stop(world);
    lull_world_handshake(world, lull_thread_retire_runs);
    lull_section_enter(); // a walk borrows the links of ephemerons, which a child of fork must find clear
    for (inspection *each = waiting; each; each = each->next) each->fn(each->data);
    lull_section_leave();
    lull_world_resume(world);
    lull_record_stop(track, 0, world->stop.request_ns, world->stop.start_ns, world->stop.end_ns,
                     world->stop.last_thread);

    lull_lock(&inspections->lock);
    for (inspection *each = waiting; each; each = each->next) each->done = true;
    lull_condition_announce(&inspections->served);
    lull_unlock(&inspections->lock);
}
