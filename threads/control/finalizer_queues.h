// The finalizers that are due: one queue for the designated thread, and one for the finalizer thread.
#ifndef LULL_THREADS_CONTROL_FINALIZER_QUEUES_H
#define LULL_THREADS_CONTROL_FINALIZER_QUEUES_H

#include <lull/stats.h>

#include "base/service.h"
#include "policy/backlog.h"
#include "threads/control/descriptors.h"
#include "threads/control/record_queue.h"
#include "threads/control/task_timer.h"

typedef struct {
    lull_service *service;                          // the finalizer thread; fixed
    _Atomic int64_t added_count, run_count, run_ns; // relaxed counters
    _Atomic int64_t ahead_at_count; // a relaxed hint: the backlog is looked at once added_count reaches this
    _Atomic int64_t chain_links[2]; // these two are relaxed hints: see threads/mutator/chains.h
    _Atomic bool was_collected;     // by request, since the last drain
    lull_descriptor_watch descriptors;

    lull_mutex lock; // guards the rest, but for taking from a queue
    lull_record_queue background, main, dropped;
    lull_backlog backlog;
    bool closing; // the heap is being destroyed, so what cycles find now is dropped, or is for its last round

    bool in_round; // the background queue has a consumer
    lull_condition progress;
    uint64_t handed_epoch, finalized_epoch; // the last that was queued, and the last whose background ones have run
    int64_t finalized_ns;
    int64_t stalled_at_count; // run_count when a wait for room last gave up, or -1

    const char *designated; // the name of that thread, or NULL
    uint8_t *due_flag;      // its own, for lull_finalizers_due; relaxed: it takes the lock before it runs any
    lull_task_timer timer;
} lull_finalizer_queues;

void lull_finalizer_queues_init(lull_finalizer_queues *queues, lull_service *service);
void lull_finalizer_queues_configure(lull_finalizer_queues *queues, const lull_settings *settings);
void lull_finalizer_queues_close(lull_finalizer_queues *queues);
void lull_finalizer_queues_destroy(lull_finalizer_queues *queues);

// In a child of fork, which may have kept the designated thread or the finalizer thread. What was queued stays
// queued, and the collector has it run with the second call.
void lull_finalizer_queues_after_fork(lull_finalizer_queues *queues, bool kept_designated, bool kept_service);
void lull_finalizer_queues_resume(lull_finalizer_queues *queues);

// For the collector, after every cycle.
void lull_finalizer_queues_hand_over(lull_finalizer_queues *queues, uint64_t epoch, struct cds_list_head *dead);

// Both wait for the background finalizers of the cycles up to epoch, and the caller is native. The second is for
// an allocation at the hard limit, and gives up if a finalizer is stuck.
void lull_finalizer_queues_await(lull_finalizer_queues *queues, uint64_t epoch);
void lull_finalizer_queues_await_room(lull_finalizer_queues *queues, uint64_t epoch);

// For the thread that destroys the heap: until that cycle's finalizers are queued.
void lull_finalizer_queues_await_hand_over(lull_finalizer_queues *queues, uint64_t epoch);
// A thread has registered that many more. If true, it should make the second call, in the native state. That waits
// until enough have run, or they are stuck. The designated thread never waits for its own queue.
bool lull_finalizer_queues_note_added(lull_finalizer_queues *queues, int64_t count);
void lull_finalizer_queues_await_backlog(lull_finalizer_queues *queues, bool is_designated);

bool lull_finalizer_queues_have_run(lull_finalizer_queues *queues,
                                    uint64_t epoch); // the background ones, up to that cycle's

// When that cycle's background finalizers had all run, or 0 if they have not.
int64_t lull_finalizer_queues_finalized_ns(lull_finalizer_queues *queues, uint64_t epoch);
// Fills in the three finalizer fields.
void lull_finalizer_queues_read(lull_finalizer_queues *queues, lull_stats *out);

// A round: what the background queue held at one moment.
typedef struct {
    size_t count;
    uint64_t epoch;
} lull_finalizer_round;

// False if there is nothing to run.
bool lull_finalizer_round_begin(lull_finalizer_queues *queues, lull_finalizer_round *out);
// If it could not be run, its records stay queued and nobody is kept waiting for them.
void lull_finalizer_round_end(lull_finalizer_queues *queues, const lull_finalizer_round *round, bool ran);

// name and due_flag must last until the thread resigns, which moves its queue to the background.
lull_result lull_finalizer_queues_designate(lull_finalizer_queues *queues, const char *name, uint8_t *due_flag);
void lull_finalizer_queues_resign(lull_finalizer_queues *queues);
bool lull_finalizer_queues_have_designated(lull_finalizer_queues *queues);
int lull_finalizer_queues_fd(lull_finalizer_queues *queues);

// A task: one turn of the designated thread at its queue.
typedef struct {
    bool drains; // it takes no heed of the settings; the caller sets this
    size_t batch_size;
    int64_t deadline_ns;
} lull_finalizer_task;

// False if none is due.
bool lull_finalizer_task_begin(lull_finalizer_queues *queues, lull_finalizer_task *task);
void lull_finalizer_task_end(lull_finalizer_queues *queues, const lull_finalizer_task *task);

#endif
