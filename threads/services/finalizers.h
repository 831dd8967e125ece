// The two finalizer queues: one for the designated thread, and one for the background thread.
#ifndef LULL_THREADS_SERVICES_FINALIZERS_H
#define LULL_THREADS_SERVICES_FINALIZERS_H

#include "core/weak/finalizer_table.h"
#include "settings/settings.h"

typedef struct {
    pthread_mutex_t lock; // guards all but the counters; taken after heap->lock, never before
    bool closing;         // the heap is being destroyed: what cycles find now is dropped
    struct cds_list_head dropped;

    struct cds_list_head background;
    pthread_t thread;
    bool thread_started, thread_busy;
    pthread_cond_t background_work, progress;
    uint64_t handed_epoch, finalized_epoch; // the last that was queued, and whose background ones have run
    int64_t finalized_ns;
    int64_t stalled_at_count; // run_count when a wait for room last gave up, or -1

    struct cds_list_head main;
    lull_thread *designated;
    int64_t batch_size, max_time_in_task_ns, min_time_between_tasks_ns; // copies of the settings
    bool in_task;
    int64_t last_task_end_ns; // 0 before the first
    int timer_fd;             // -1 until it is asked for
    int64_t armed_ns;

    _Atomic int64_t queued_count, run_count, run_ns; // relaxed counters
} lull_finalizers;

// finalizers.c
void lull_finalizers_init(lull_finalizers *finalizers);
// Runs what is queued and ends the background thread. The collector must still be running.
void lull_finalizers_close(lull_heap *heap);
void lull_finalizers_destroy(lull_finalizers *finalizers);
void lull_finalizers_hand_over(lull_heap *heap, uint64_t epoch, struct cds_list_head *dead);
// Until that cycle's background finalizers have run. The caller is native.
void lull_finalizers_await(lull_finalizers *finalizers, uint64_t epoch);
// For an allocation at the hard limit: waits for the finished cycles' background finalizers, which free their
// records and let go of their objects, unless one of them is stuck.
void lull_finalizers_await_room(lull_thread *self);
void lull_finalizers_wake_background(lull_heap *heap); // needs the lock
// Runs and frees every record of a list that the caller owns, polling after each.
size_t lull_finalizers_run_list(lull_thread *self, struct cds_list_head *records);

// main_finalizers.c
void lull_finalizers_apply_settings(lull_finalizers *finalizers, const lull_settings *settings);
void lull_finalizers_update_fd(lull_finalizers *finalizers); // needs the lock
// If self is designated, its queue moves to the background.
void lull_finalizers_resign(lull_thread *self);

#endif
