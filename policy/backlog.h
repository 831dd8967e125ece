// How far the threads that register finalizers may run ahead of those that are queued. Pure arithmetic.
//
// From the time that a cycle fills an empty queue until it is empty again, they may add a quarter of that first batch,
// and then one for every two that run. So the queue drains before a next batch of the same size is made.
#ifndef LULL_POLICY_BACKLOG_H
#define LULL_POLICY_BACKLOG_H

#include <stdint.h>

#include "base/arithmetic.h"
#include "base/clock.h"

enum { LULL_BACKLOG_GRACE = 256 }; // that many may be added in any case, while the finalizer thread wakes

typedef struct {
    int64_t added, run; // ever
    int64_t queued;
} lull_backlog_counts;

typedef struct {
    lull_backlog_counts first;
    int64_t stuck_with; // how many were queued when a wait last saw none run; else 0
} lull_backlog;

static inline void lull_backlog_begin(lull_backlog *backlog, lull_backlog_counts now) {
    *backlog = (lull_backlog){.first = now};
}

// The count of those added at which a thread must wait.
static inline int64_t lull_backlog_allows(const lull_backlog *backlog, lull_backlog_counts now) {
    if (!now.queued || now.queued < 2 * backlog->stuck_with) return INT64_MAX;
    return backlog->first.added + lull_most(backlog->first.queued / 4, LULL_BACKLOG_GRACE) +
           (now.run - backlog->first.run) / 2;
}

// How long to wait for the next one to run. A finalizer may need a lock of the waiter's, so a wait can be in vain. Then
// none follows until the queue has doubled, and such waits cost a few microseconds for each finalizer in all. A queue
// of slow finalizers grows only until the patience covers one.
static inline int64_t lull_backlog_patience_ns(lull_backlog_counts now) { return LULL_MS + now.queued * 2 * LULL_US; }

static inline void lull_backlog_note_stuck(lull_backlog *backlog, lull_backlog_counts now) {
    *backlog = (lull_backlog){.first = now, .stuck_with = now.queued};
}

#endif
