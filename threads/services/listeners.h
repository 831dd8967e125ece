// The program's listeners. Only one thread reads the table, so RCU would gain nothing, and a mutator would wait
// for a grace period.
#ifndef LULL_THREADS_SERVICES_LISTENERS_H
#define LULL_THREADS_SERVICES_LISTENERS_H

#include <lull/events.h>

#include "base/lock.h"

enum { LULL_MAX_LISTENERS = 32 };

typedef struct {
    lull_listener fn; // NULL for none
    void *data;
} lull_listener_entry;

typedef struct {
    // Called under the lock with whether there are any. If it fails, so does the addition. Both are fixed.
    lull_result (*changed)(void *owner, bool any);
    void *owner;

    lull_mutex lock; // guards the rest; it is not held while a listener runs
    lull_listener_entry entries[LULL_MAX_LISTENERS], running;
    pthread_t runner;
    lull_condition returned;
} lull_listeners;

void lull_listeners_init(lull_listeners *listeners, lull_result (*changed)(void *owner, bool any), void *owner);
void lull_listeners_after_fork(lull_listeners *listeners);
lull_result lull_listeners_add(lull_listeners *listeners, lull_listener fn, void *data);

// It waits only while another thread is running that very listener.
lull_result lull_listeners_remove(lull_listeners *listeners, lull_listener fn, void *data);

// A lull_listener that tells them all.
void lull_listeners_tell(const lull_event *event, void *data); // data is the lull_listeners

#endif
