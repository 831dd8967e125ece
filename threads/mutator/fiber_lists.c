#include "threads/mutator/fiber_lists.h"

#include <stdlib.h>

#include "base/race_window.h"

void lull_fiber_lists_init(lull_fiber_lists *lists) {
    lists->lock = LULL_MUTEX;
    CDS_INIT_LIST_HEAD(&lists->ran);
    CDS_INIT_LIST_HEAD(&lists->due);
    CDS_INIT_LIST_HEAD(&lists->idle);
}

void lull_fiber_lists_destroy(lull_fiber_lists *lists) {
    lull_fiber_lists_flip(lists, true);
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &lists->due, link) {
        free(fiber->tie.release);
        free(fiber);
    }
}

void lull_fiber_lists_flip(lull_fiber_lists *lists, bool all) {
    lull_lock(&lists->lock);
    LULL_CHECK_RULE("FIBER-SCANNED", all || cds_list_empty(&lists->due));
    lull_list_move_all(&lists->ran, &lists->due);
    if (all) lull_list_move_all(&lists->idle, &lists->due);
    lull_unlock(&lists->lock);
}

void lull_fiber_visit(const lull_fiber *fiber, lull_root_visitor *visitor) {
    lull_stack_roots_visit(&fiber->roots, fiber->frames, (lull_root_origin){.owner = "parked fiber"}, visitor);
}

static size_t log_roots(lull_fiber *fiber, lull_snapshot_log *log) {
    lull_root_logger logger = lull_root_logger_for(log);
    lull_fiber_visit(fiber, &logger.visitor);
    fiber->snapshot = log->marking->remset.seals;
    return logger.words + logger.visitor.stack_words;
}

void lull_fiber_log_if_due(lull_fiber *fiber, lull_snapshot_log *log) {
    if (fiber->snapshot != log->marking->remset.seals && lull_grey_takes_logs(&log->marking->grey))
        log_roots(fiber, log);
}

size_t lull_fiber_lists_log_due(lull_fiber_lists *lists, lull_snapshot_log *log) {
    enum { WORDS_PER_FIBER = 64 }; // what its cache misses cost, and those of a tied one's anchor
    size_t words = 0;
    lull_lock(&lists->lock);
    while (!cds_list_empty(&lists->due)) {
        lull_fiber *fiber = cds_list_first_entry(&lists->due, lull_fiber, link);
        LULL_ASSERT_RULE("FIBER-SCANNED", !fiber->runner);
        // One that was tied since the flip may have an anchor that was traced too early, and a log that is held back.
        if (!fiber->tie.anchor || !log->marking->from_scratch || fiber->snapshot == log->marking->remset.seals)
            words += log_roots(fiber, log);
        words += WORDS_PER_FIBER;
        cds_list_move(&fiber->link, &lists->idle);
        lull_unlock(&lists->lock);
        LULL_RACE_WINDOW("fiber scanned");
        lull_lock(&lists->lock);
    }
    lull_unlock(&lists->lock);
    return words;
}

void lull_fiber_lists_visit(lull_fiber_lists *lists, lull_root_visitor *visitor) {
    struct cds_list_head *each[] = {&lists->ran, &lists->due, &lists->idle};
    lull_fiber *fiber;
    lull_lock(&lists->lock);
    for (size_t i = 0; i < sizeof each / sizeof each[0]; i++)
        cds_list_for_each_entry (fiber, each[i], link)
            if (!fiber->tie.anchor) lull_fiber_visit(fiber, visitor);
    lull_unlock(&lists->lock);
}
