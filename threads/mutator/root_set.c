#include "threads/mutator/root_set.h"

#include "threads/mutator/thread.h"

void lull_root_set_init(lull_root_set *roots, lull_marking *marking, lull_world *world,
                        lull_handles *finalizer_handles) {
    roots->marking = marking;
    roots->world = world;
    roots->finalizer_handles = finalizer_handles;
    lull_root_ranges_init(&roots->ranges, marking);
    lull_handles_init(&roots->handles, &marking->memory->ledger);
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

static void flip_ranges(lull_root_set *roots, lull_root_copier *copier) {
    lull_root_ranges_flip(&roots->ranges, tracer_for(&copier->visitor, LULL_ROOT_RANGE));
}

static void log_ranges(lull_root_set *roots, lull_root_logger *logger) {
    lull_root_ranges_visit_due(&roots->ranges, tracer_for(&logger->visitor, LULL_ROOT_RANGE));
}

// A young cycle finds the handles that matter in the remembered set.
static void log_handles(lull_root_set *roots, lull_root_logger *logger) {
    if (roots->marking->from_scratch) visit_handles(roots, &logger->visitor);
}

static void flip_fibers(lull_root_set *roots, lull_root_copier *copier) {
    lull_fiber_lists_flip(&roots->fibers, copier->marking->from_scratch);
}

static void log_fibers(lull_root_set *roots, lull_root_logger *logger) {
    logger->words += lull_fiber_lists_log_due(&roots->fibers, logger->log);
}

static void visit_leaders(lull_root_set *roots, lull_root_visitor *visitor) {
    if (roots->leader) roots->leader->visit_roots(visitor);
}

// The world is waiting, so the words are only copied, and workers mark from them meanwhile.
static void log_leaders(lull_root_set *roots, lull_root_logger *logger) {
    lull_root_copier copier = lull_root_copier_for(roots->marking);
    visit_leaders(roots, &copier.visitor);
    lull_root_copier_finish(&copier);
    logger->words += copier.words;
}

// What is written with no barrier must be read before its writer runs on. The rest can wait.
static const struct {
    void (*visit)(lull_root_set *roots, lull_root_visitor *visitor);
    void (*at_flip)(lull_root_set *roots, lull_root_copier *copier);
    void (*while_marking)(lull_root_set *roots, lull_root_logger *logger);
} SOURCES[] = {
    {visit_ranges, flip_ranges, log_ranges},
    {visit_handles, NULL, log_handles},
    {visit_threads, NULL, NULL}, // each is read in its own duty
    {visit_fibers, flip_fibers, log_fibers},
    {visit_leaders, NULL, log_leaders}, // a led heap marks inside the stop
};
enum { SOURCE_COUNT = sizeof SOURCES / sizeof SOURCES[0] };

void lull_root_set_visit(lull_root_set *roots, lull_root_visitor *visitor) {
    for (size_t i = 0; i < SOURCE_COUNT; i++) SOURCES[i].visit(roots, visitor);
}

void lull_root_set_copy_at_flip(lull_root_set *roots) {
    lull_root_copier copier = lull_root_copier_for(roots->marking);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (SOURCES[i].at_flip) SOURCES[i].at_flip(roots, &copier);
    lull_root_copier_finish(&copier);
    lull_counter_set(&roots->copied_words, (int64_t)copier.words);
}

void lull_root_set_copy_thread(lull_root_set *roots, lull_thread *thread) {
    lull_root_copier copier = lull_root_copier_for(roots->marking);
    lull_thread_visit_roots(thread, &copier.visitor);
    lull_root_copier_finish(&copier);
    lull_counter_add(&roots->copied_words, (int64_t)copier.words);
}

void lull_root_set_log_rest(lull_root_set *roots, lull_snapshot_log *log) {
    lull_root_logger logger = lull_root_logger_for(log);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (SOURCES[i].while_marking) SOURCES[i].while_marking(roots, &logger);
    lull_snapshot_flush(log);
    for (size_t kind = 0; kind < LULL_ROOT_KINDS; kind++)
        lull_counter_add(&roots->marking->references[kind], (int64_t)logger.references[kind]);
    lull_counter_set(&roots->logged_words, (int64_t)logger.words);
}

void lull_root_set_trim(lull_root_set *roots) {
    lull_handles_trim(&roots->handles);
    lull_handles_trim(roots->finalizer_handles);
}

void lull_root_set_count(const lull_root_set *roots, lull_cycle_info *info, lull_cycle_outcome *outcome) {
    outcome->pause_root_bytes = lull_counter(&roots->copied_words) * (int64_t)sizeof(lull_slot);
    outcome->root_bytes = outcome->pause_root_bytes + lull_counter(&roots->logged_words) * (int64_t)sizeof(lull_slot);
    const _Atomic int64_t *found = roots->marking->references;
    info->roots.global = (uint64_t)lull_counter(&found[LULL_ROOT_RANGE]);
    info->roots.stable = (uint64_t)lull_counter(&found[LULL_ROOT_HANDLE]);
    info->roots.stack = (uint64_t)(lull_counter(&found[LULL_ROOT_STACK]) + lull_counter(&found[LULL_ROOT_FRAME]));
    info->roots.thread_local_ = (uint64_t)lull_counter(&found[LULL_ROOT_CALLBACK]);
}
