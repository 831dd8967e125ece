#include "api/fork.h"

#include <errno.h>

#include "api/heap.h"
#include "threads/mutator/after_fork.h"

static lull_mutex lock;
// Aligned as a heap's link is, since a loop over the list takes its head for one.
static LULL_OWN_LINE CDS_LIST_HEAD(heaps); // guard: lock

// False for a fork from inside Lull, whose own thread is in the middle of something.
static _Thread_local bool repairable;

void lull_fork_enrol(lull_heap *heap) {
    lull_lock(&lock);
    cds_list_add(&heap->link, &heaps);
    lull_unlock(&lock);
}

void lull_fork_withdraw(lull_heap *heap) {
    lull_lock(&lock);
    cds_list_del(&heap->link);
    lull_unlock(&lock);
}

void lull_each_heap(void (*visit)(lull_heap *)) {
    lull_heap *heap;
    lull_lock(&lock);
    cds_list_for_each_entry (heap, &heaps, link) visit(heap);
    lull_unlock(&lock);
}

static void before_fork(void) {
    repairable = !lull_in_section() && (!lull_own_service() || lull_own_service()->may_fork);
    if (!repairable) return;
    lull_sections_hold_off();
    lull_heap *heap;
    cds_list_for_each_entry (heap, &heaps, link) // the child has no witness to say what the operator has done
        if (lull_service_is_running(&heap->witness)) lull_witness_cores(&heap->witness);
}

static void in_parent(void) {
    int fork_errno = errno;
    if (repairable) lull_sections_admit();
    errno = fork_errno;
}

static void repair(lull_heap *heap) {
    lull_intern_sets_after_fork(&heap->intern_sets);
    lull_collector_after_fork(&heap->collector);
    lull_mutators_after_fork(&heap->mutators, lull_current(heap));
    lull_reporter_after_fork(&heap->reporter);
    lull_heap_files_after_fork(&heap->files);
}

static void in_child(void) {
    lull_heap *heap, *next;
    bool is_whole = lull_sections_after_fork(repairable);
    if (!is_whole) { // their locks may be held for good, so nothing visits them again
        lock = LULL_MUTEX;
        cds_list_for_each_entry_safe (heap, next, &heaps, link) cds_list_del_init(&heap->link);
    }
    cds_list_for_each_entry (heap, &heaps, link) repair(heap);
    lull_reporters_after_fork();
    lull_services_after_fork(is_whole);
    if (repairable) lull_sections_admit();
}

// Handlers that the program registers later run outside these, so they may use a heap. Unloading the library
// removes them.
__attribute__((constructor(102))) static void handle_forks(void) {
    if (pthread_atfork(before_fork, in_parent, in_child) != 0) lull_fatal("no memory to register the fork handlers");
}
