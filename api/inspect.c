// The census and "why is this alive?": shows a heap's roots to a walk, while the world is stopped.
#include "api/heap.h"
#include "core/inspect/census.h"

// Among paths of equal length the first root wins, so the roots are shown from the surest to the least sure.
typedef enum { EXACT_ROOTS, OTHER_STACKS, CALLERS_STACK } root_pass;

typedef struct {
    lull_root_visitor visitor;
    root_pass pass;
    lull_reach_source source;
    lull_tracer sieve; // in front of source
    lull_thread *caller;
    // The address is inverted, or this copy on the stack would be a shorter path than any that the caller wants to know
    // of. A frame keeps the object alive instead, unless the caller's roots are precise, and is looked at last.
    volatile uintptr_t inverted_address;
    lull_reach reach;
    bool is_object;
    lull_page_list draft;
} inquiry;

static void skip_argument(lull_tracer *sieve, const lull_slot *slots, size_t count) {
    inquiry *asked = caa_container_of(sieve, inquiry, sieve);
    if (slots != &asked->caller->asked_about) asked->source.tracer.visit(&asked->source.tracer, slots, count);
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin) {
    inquiry *asked = (inquiry *)visitor;
    root_pass pass = origin.thread == asked->caller ? CALLERS_STACK : OTHER_STACKS;
    if (asked->pass != (origin.kind == LULL_ROOT_STACK ? pass : EXACT_ROOTS)) return NULL;
    asked->source = lull_reach_roots(&asked->reach, origin);
    asked->sieve.visit = skip_argument;
    return &asked->sieve;
}

static void show_roots(inquiry *asked, root_pass pass) {
    asked->visitor = (lull_root_visitor){tracer_for, &asked->caller->allocator.memory->arena, 0};
    asked->pass = pass;
    lull_root_set_visit(asked->caller->mutators->roots, &asked->visitor);
}

static void begin_walk(inquiry *asked, bool keeps_paths) {
    lull_reach_begin(&asked->reach, asked->caller->allocator.memory, keeps_paths);
    show_roots(asked, EXACT_ROOTS);
    show_roots(asked, OTHER_STACKS);
}

static void inspect(inquiry *asked, void (*fn)(void *)) {
    lull_control_hurry(asked->caller->mutators->control);
    lull_inspect(&asked->caller->mutators->heap->collector.inspections, asked->caller, fn, asked);
}

static void take_census(void *data) {
    inquiry *asked = data;
    begin_walk(asked, false);
    show_roots(asked, CALLERS_STACK);
    lull_census_draft(&asked->reach, &asked->draft);
    lull_reach_end(&asked->reach);
}

lull_result lull_census_take(lull_thread *self, lull_census **out) {
    lull_check_caller(self, __func__);
    if (!out) return lull_fail(LULL_INVALID, "lull_census_take: out is NULL");
    LULL_STALL(LULL_DELAY_INSPECT, __func__, 0);
    inquiry asked = {.caller = self};
    inspect(&asked, take_census);
    *out = lull_census_finish(&asked.draft, &self->allocator.memory->types);
    if (*out) (*out)->heap_name = self->mutators->heap->name;
    return *out ? LULL_OK : lull_fail(LULL_NO_MEMORY, "lull_census_take: no memory to walk the heap");
}

static void find_path(void *data) {
    inquiry *asked = data;
    size_t object = lull_arena_resolve(&asked->caller->allocator.memory->arena, ~asked->inverted_address);
    asked->is_object = object != LULL_NO_OBJECT;
    if (!asked->is_object) return;
    begin_walk(asked, true);
    bool found = lull_reach_search(&asked->reach, object);
    if (!found) show_roots(asked, CALLERS_STACK);
    if (!found && !lull_reach_search(&asked->reach, object)) {
        lull_root_origin origin = {LULL_ROOT_STACK, asked->caller->member.name, asked->caller};
        asked->source = lull_reach_roots(&asked->reach, origin);
        asked->source.tracer.visit(&asked->source.tracer, &asked->caller->asked_about, 1);
    }
    lull_path_draft(&asked->reach, object, &asked->draft);
    lull_reach_end(&asked->reach);
}

__attribute__((noinline)) static lull_result explain(lull_thread *self, uintptr_t inverted_address, lull_path **out) {
    static const char CALL[] = "lull_why_alive";
    inquiry asked = {.caller = self, .inverted_address = inverted_address};
    lull_check_caller(self, CALL);
    if (!out) return lull_fail(LULL_INVALID, "%s: out is NULL", CALL);
    LULL_STALL(LULL_DELAY_INSPECT, CALL, 0);
    lull_frame frame;
    lull_frame_push(self, &frame, &self->asked_about, 1);
    self->asked_about = self->roots.precise ? 0 : ~asked.inverted_address;
    inspect(&asked, find_path);
    lull_frame_pop(self, &frame);
    *out = lull_path_finish(&asked.draft);
    if (!asked.is_object)
        return lull_fail(LULL_INVALID, "%s: %p lies in no object of this heap", CALL, (void *)~asked.inverted_address);
    return *out ? LULL_OK : lull_fail(LULL_NO_MEMORY, "%s: no memory to walk the heap", CALL);
}

lull_result lull_why_alive(lull_thread *self, const void *address, lull_path **out) {
    return explain(self, ~(uintptr_t)address, out);
}

lull_result lull_snapshot_write(lull_thread *self, const char *path) {
    lull_check_caller(self, __func__);
    if (!path) return lull_fail(LULL_INVALID, "lull_snapshot_write: path is NULL");
    return lull_heap_files_write_snapshot(&self->mutators->heap->files, self, __func__, path);
}
