#include "threads/mutator/root_set.h"

#include "threads/mutator/thread.h"

void lull_root_set_init(lull_root_set *roots, lull_world *world, lull_handles *finalizer_handles) {
    roots->world = world;
    roots->finalizer_handles = finalizer_handles;
    lull_root_ranges_init(&roots->ranges);
    lull_handles_init(&roots->handles);
    lull_fiber_lists_init(&roots->fibers);
}

void lull_root_set_destroy(lull_root_set *roots) {
    lull_fiber_lists_destroy(&roots->fibers);
    lull_handles_destroy(&roots->handles);
    lull_root_ranges_destroy(&roots->ranges);
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_kind kind) {
    return visitor->tracer_for(visitor, (lull_root_origin){.kind = kind, .owner = ""});
}

static void visit_ranges(lull_root_set *roots, lull_root_visitor *visitor) {
    lull_tracer *tracer = tracer_for(visitor, LULL_ROOT_RANGE);
    if (tracer) lull_root_ranges_visit(&roots->ranges, tracer);
}

static void visit_handles(lull_root_set *roots, lull_root_visitor *visitor) {
    lull_tracer *tracer = tracer_for(visitor, LULL_ROOT_HANDLE);
    if (tracer) lull_handles_visit(&roots->handles, tracer);
    tracer = tracer_for(visitor, LULL_ROOT_FINALIZER);
    if (tracer) lull_handles_visit(roots->finalizer_handles, tracer);
}

static void visit_thread(lull_member *member, void *visitor) {
    lull_thread_visit_roots(lull_thread_of(member), visitor);
}

static void visit_threads(lull_root_set *roots, lull_root_visitor *visitor) {
    lull_world_each(roots->world, visit_thread, visitor);
}

static void visit_fibers(lull_root_set *roots, lull_root_visitor *visitor) {
    lull_fiber_lists_visit(&roots->fibers, visitor);
}

static void log_ranges(lull_root_set *roots, lull_root_logger *logger) { visit_ranges(roots, &logger->visitor); }

// A young cycle finds the handles that matter in the remembered set.
static void log_handles(lull_root_set *roots, lull_root_logger *logger) {
    if (logger->log->marking->from_scratch) visit_handles(roots, &logger->visitor);
}

static void flip_fibers(lull_root_set *roots, lull_root_logger *logger) {
    lull_fiber_lists_flip(&roots->fibers, logger->log->marking->from_scratch);
}

static void log_fibers(lull_root_set *roots, lull_root_logger *logger) {
    lull_fiber_lists_log_due(&roots->fibers, logger->log);
}

typedef enum { AT_FLIP, WHILE_MARKING, READING_TIMES } reading_time;

// What is written with no barrier must be read before its writer runs on. The rest can wait.
static const struct {
    void (*visit)(lull_root_set *roots, lull_root_visitor *visitor);
    void (*log[READING_TIMES])(lull_root_set *roots, lull_root_logger *logger);
} SOURCES[] = {
    {visit_ranges, {[AT_FLIP] = log_ranges}},
    {visit_handles, {[WHILE_MARKING] = log_handles}},
    {visit_threads, {NULL}}, // each is read in its own duty
    {visit_fibers, {[AT_FLIP] = flip_fibers, [WHILE_MARKING] = log_fibers}},
};
enum { SOURCE_COUNT = sizeof SOURCES / sizeof SOURCES[0] };

void lull_root_set_visit(lull_root_set *roots, lull_root_visitor *visitor) {
    for (size_t i = 0; i < SOURCE_COUNT; i++) SOURCES[i].visit(roots, visitor);
}

static void add_references(lull_root_set *roots, const lull_root_logger *logger) {
    for (size_t kind = 0; kind < LULL_ROOT_KINDS; kind++)
        lull_counter_add(&roots->references[kind], (int64_t)logger->references[kind]);
}

static void log_sources(lull_root_set *roots, lull_snapshot_log *log, reading_time time) {
    lull_root_logger logger = lull_root_logger_for(log);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (SOURCES[i].log[time]) SOURCES[i].log[time](roots, &logger);
    add_references(roots, &logger);
}

void lull_root_set_log_at_flip(lull_root_set *roots, lull_snapshot_log *log) {
    for (size_t kind = 0; kind < LULL_ROOT_KINDS; kind++) lull_counter_set(&roots->references[kind], 0);
    log_sources(roots, log, AT_FLIP);
}

void lull_root_set_log_thread(lull_root_set *roots, lull_thread *thread) {
    lull_root_logger logger = lull_root_logger_for(&thread->barrier.snapshot);
    lull_thread_visit_roots(thread, &logger.visitor);
    lull_snapshot_flush(&thread->barrier.snapshot);
    add_references(roots, &logger);
}

void lull_root_set_log_rest(lull_root_set *roots, lull_snapshot_log *log) {
    log_sources(roots, log, WHILE_MARKING);
    lull_snapshot_flush(log);
}

void lull_root_set_count(const lull_root_set *roots, lull_cycle_info *info) {
    const _Atomic int64_t *found = roots->references;
    info->roots.global = (uint64_t)lull_counter(&found[LULL_ROOT_RANGE]);
    info->roots.stable = (uint64_t)lull_counter(&found[LULL_ROOT_HANDLE]);
    info->roots.stack = (uint64_t)(lull_counter(&found[LULL_ROOT_STACK]) + lull_counter(&found[LULL_ROOT_FRAME]));
    info->roots.thread_local_ = (uint64_t)lull_counter(&found[LULL_ROOT_CALLBACK]);
}
