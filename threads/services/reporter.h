// The thread that takes a heap's events to its log, its trace and its listeners, so that no other thread
// waits for a file or for the program's code. It starts only when one of those exists.
#ifndef LULL_THREADS_SERVICES_REPORTER_H
#define LULL_THREADS_SERVICES_REPORTER_H

#include <lull/events.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <urcu/list.h>

enum { LULL_MAX_LISTENERS = 32 };

typedef struct {
    // Held while listeners run, which is how removing one waits for it. Recursive, for their own calls.
    // Only one thread reads the table, so RCU would gain nothing, and a mutator would wait for a grace period.
    pthread_mutex_t listeners_lock;
    struct {
        lull_listener fn; // NULL in a free entry
        void *data;
    } listeners[LULL_MAX_LISTENERS]; // guard: listeners_lock

    pthread_mutex_t lock; // taken after listeners_lock
    pthread_cond_t progressed;
    bool started, quitting; // guard: lock
    bool exiting, exited;   // guard: lock; the process is ending, and the trace has been told so
    uint64_t written;       // guard: lock; how many events have reached every destination
    pthread_t thread;       // fixed once started, like the next two
    lull_heap *heap;
    pid_t process;
    struct cds_list_head link; // guard: the lock of the list of running reporters
} lull_reporter;

void lull_reporter_init(lull_reporter *reporter);
// Starts the thread if the settings name a log or a trace.
lull_result lull_reporter_open(lull_heap *heap);
// Delivers what is left. Nothing may record beside it, and the heap's statistics must still be readable.
void lull_reporter_stop(lull_heap *heap);

#endif
