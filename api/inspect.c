// The census and "why is this alive?": shows a heap's roots to a walk, while the world is stopped.
#include "api/heap.h"
#include "base/error.h"
#include "core/inspect/census.h"
#include "threads/collector/inspections.h"

typedef struct {
    lull_thread *caller;
    const void *address; // on the caller's stack, so no root unless that is scanned
    lull_reach reach;
    bool is_object;
    lull_census *census;
    lull_path *path;
} inquiry;

static void ignore(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    (void)tracer, (void)slots, (void)count;
}

static void show_precise_roots(lull_member *member, void *data) {
    inquiry *asked = data;
    lull_reach_source frames = lull_reach_roots(&asked->reach, LULL_ROOT_FRAME, member->name);
    lull_reach_source callback = lull_reach_roots(&asked->reach, LULL_ROOT_CALLBACK, member->name);
    lull_thread_visit_roots(lull_thread_of(member), &(lull_tracer){ignore}, &frames.tracer, &callback.tracer);
}

static void show_stack(inquiry *asked, const lull_thread *thread) {
    lull_reach_source stack = lull_reach_roots(&asked->reach, LULL_ROOT_STACK, thread->member.name);
    lull_thread_visit_roots(thread, &stack.tracer, &(lull_tracer){ignore}, &(lull_tracer){ignore});
}

static void show_other_stack(lull_member *member, void *data) {
    inquiry *asked = data;
    if (member != &asked->caller->member) show_stack(asked, lull_thread_of(member));
}

// All but the caller's stack. Among paths of equal length the first root wins, so exact roots go first.
static void show_roots(lull_heap *heap, inquiry *asked) {
    lull_reach_source ranges = lull_reach_roots(&asked->reach, LULL_ROOT_RANGE, "");
    lull_reach_source handles = lull_reach_roots(&asked->reach, LULL_ROOT_HANDLE, "");
    lull_reach_source finalizers = lull_reach_roots(&asked->reach, LULL_ROOT_FINALIZER, "");
    lull_root_ranges_visit(&heap->ranges, &ranges.tracer);
    lull_handles_visit(&heap->handles, &handles.tracer);
    lull_handles_visit(&heap->finalizer_table.kept, &finalizers.tracer);
    lull_world_each(&heap->world, show_precise_roots, asked);
    lull_world_each(&heap->world, show_other_stack, asked);
    lull_reach_source stack = lull_reach_roots(&asked->reach, LULL_ROOT_STACK, "parked fiber");
    lull_reach_source frames = lull_reach_roots(&asked->reach, LULL_ROOT_FRAME, "parked fiber");
    lull_reach_source callback = lull_reach_roots(&asked->reach, LULL_ROOT_CALLBACK, "parked fiber");
    lull_fibers_visit(&heap->fibers, &stack.tracer, &frames.tracer, &callback.tracer);
}

static void take_census(lull_heap *heap, void *data) {
    inquiry *asked = data;
    lull_reach_begin(&asked->reach, &heap->core, false);
    show_roots(heap, asked);
    show_stack(asked, asked->caller);
    asked->census = lull_reach_census(&asked->reach);
    lull_reach_end(&asked->reach);
}

lull_result lull_census_take(lull_thread *self, lull_census **out) {
    lull_check_caller(self, __func__);
    if (!out) return lull_fail(LULL_INVALID, "lull_census_take: out is NULL");
    inquiry asked = {.caller = self};
    lull_heap_inspect(self, take_census, &asked);
    *out = asked.census;
    return *out ? LULL_OK : lull_fail(LULL_NO_MEMORY, "lull_census_take: no memory to walk the heap");
}

static void find_path(lull_heap *heap, void *data) {
    inquiry *asked = data;
    size_t object = lull_arena_resolve(&heap->core.arena, (uintptr_t)asked->address);
    asked->is_object = object != LULL_NO_OBJECT;
    if (!asked->is_object) return;
    lull_reach_begin(&asked->reach, &heap->core, true);
    show_roots(heap, asked);
    if (!lull_reach_search(&asked->reach, object)) {
        show_stack(asked, asked->caller);
        lull_reach_search(&asked->reach, object);
    }
    asked->path = lull_reach_path(&asked->reach, object);
    lull_reach_end(&asked->reach);
}

lull_result lull_why_alive(lull_thread *self, const void *address, lull_path **out) {
    lull_check_caller(self, __func__);
    if (!out) return lull_fail(LULL_INVALID, "lull_why_alive: out is NULL");
    inquiry asked = {.caller = self, .address = address};
    lull_heap_inspect(self, find_path, &asked);
    *out = asked.path;
    if (!asked.is_object) return lull_fail(LULL_INVALID, "lull_why_alive: %p lies in no object of this heap", address);
    return *out ? LULL_OK : lull_fail(LULL_NO_MEMORY, "lull_why_alive: no memory to walk the heap");
}
