#include "threads/services/reporter.h"

#include "api/heap.h"
#include "base/error.h"
#include "base/service.h"

// Between deliveries while events keep coming. It is the most that a killed program loses.
#define PERIOD_NS (50 * LULL_MS)
// How long exit waits for a stuck listener or file.
#define EXIT_WAIT_NS LULL_SECOND

// Process-wide because exit is: most programs never destroy their heap, and still expect a whole log.
static pthread_mutex_t running_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(running);

static _Thread_local bool on_reporter;

void lull_reporter_init(lull_reporter *reporter) {
    reporter->listeners_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    reporter->lock = LULL_MUTEX;
    lull_cond_init(&reporter->progressed);
}

static void tell_listeners(const lull_event *event, void *data) {
    lull_reporter *reporter = data;
    pthread_mutex_lock(&reporter->listeners_lock);
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++)
        if (reporter->listeners[i].fn) reporter->listeners[i].fn(event, reporter->listeners[i].data);
    pthread_mutex_unlock(&reporter->listeners_lock);
}

// Cycles give the heap's size only at their ends. This adds a point with each delivery.
static void write_trace(lull_heap *heap, bool ending) {
    lull_trace_writer *trace = lull_recorder_trace(heap->recorder);
    if (!trace) return;
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    lull_trace_writer_heap(trace, heap->created_ns + stats.application_ns, &stats);
    if (ending) lull_trace_writer_end(trace);
    lull_trace_writer_flush(trace, lull_recorder_dropped(heap->recorder));
}

static void *reporter_main(void *data) {
    lull_heap *heap = data;
    lull_reporter *reporter = &heap->reporter;
    lull_queue *queue = lull_recorder_queue(heap->recorder);
    on_reporter = true;
    write_trace(heap, false);
    for (;;) {
        pthread_mutex_lock(&reporter->lock);
        bool quitting = reporter->quitting, exiting = reporter->exiting && !reporter->exited;
        pthread_mutex_unlock(&reporter->lock);

        size_t count = lull_recorder_deliver(heap->recorder, tell_listeners, reporter);
        if (count || exiting || quitting) write_trace(heap, exiting);

        pthread_mutex_lock(&reporter->lock);
        reporter->written = lull_queue_popped(queue);
        reporter->exited |= exiting;
        pthread_cond_broadcast(&reporter->progressed);
        pthread_mutex_unlock(&reporter->lock);

        if (quitting) return NULL;
        if (count || lull_queue_claimed(queue) != lull_queue_popped(queue))
            lull_queue_doze(queue, PERIOD_NS);
        else
            lull_queue_sleep(queue);
    }
}

// The recorder has its queue.
static lull_result start(lull_heap *heap) {
    lull_reporter *reporter = &heap->reporter;
    pthread_mutex_lock(&reporter->lock);
    bool starting = !reporter->started;
    lull_result result =
        starting ? lull_service_start(&reporter->thread, "lull-reporter", reporter_main, heap) : LULL_OK;
    reporter->started = result == LULL_OK;
    pthread_mutex_unlock(&reporter->lock);
    if (!starting || result != LULL_OK) return result;
    reporter->heap = heap;
    reporter->process = getpid();
    pthread_mutex_lock(&running_lock);
    cds_list_add(&reporter->link, &running);
    pthread_mutex_unlock(&running_lock);
    return LULL_OK;
}

lull_result lull_reporter_open(lull_heap *heap) {
    const lull_settings *settings = &heap->settings;
    lull_trace_setup setup = {settings->stop_the_world, settings->generational, settings->pacing, settings->workers};
    lull_trace_writer *trace = lull_recorder_trace(heap->recorder);
    if (trace) lull_trace_writer_setup(trace, &setup);
    return lull_recorder_queue(heap->recorder) ? start(heap) : LULL_OK;
}

void lull_reporter_stop(lull_heap *heap) {
    lull_reporter *reporter = &heap->reporter;
    pthread_mutex_lock(&reporter->lock);
    bool started = reporter->quitting = reporter->started;
    pthread_mutex_unlock(&reporter->lock);
    if (!started) return;
    pthread_mutex_lock(&running_lock);
    cds_list_del(&reporter->link);
    pthread_mutex_unlock(&running_lock);
    lull_queue_wake(lull_recorder_queue(heap->recorder));
    pthread_join(reporter->thread, NULL);
}

static void await_exit(lull_reporter *reporter, int64_t deadline_ns) {
    pthread_mutex_lock(&reporter->lock);
    reporter->exiting = true;
    lull_queue_wake(lull_recorder_queue(reporter->heap->recorder));
    while (!reporter->exited && lull_now_ns() < deadline_ns)
        lull_cond_wait_until(&reporter->progressed, &reporter->lock, deadline_ns);
    pthread_mutex_unlock(&reporter->lock);
}

// A child of fork has the list but not the threads, and perhaps a lock that nobody will release.
__attribute__((destructor)) static void finish_at_exit(void) {
    if (on_reporter || pthread_mutex_trylock(&running_lock) != 0) return;
    int64_t deadline_ns = lull_now_ns() + EXIT_WAIT_NS;
    lull_reporter *reporter;
    cds_list_for_each_entry (reporter, &running, link)
        if (reporter->process == getpid()) await_exit(reporter, deadline_ns);
    pthread_mutex_unlock(&running_lock);
}

// The entry that holds a listener, or LULL_MAX_LISTENERS.
static size_t find_listener(const lull_reporter *reporter, lull_listener fn, const void *data) {
    size_t i = 0;
    while (i < LULL_MAX_LISTENERS && (reporter->listeners[i].fn != fn || reporter->listeners[i].data != data)) i++;
    return i;
}

// Queues events only while there is somewhere for them to go.
static lull_result set_listener(lull_heap *heap, size_t index, lull_listener fn, void *data) {
    lull_reporter *reporter = &heap->reporter;
    reporter->listeners[index].fn = fn;
    reporter->listeners[index].data = data;
    bool any = false;
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++) any |= reporter->listeners[i].fn != NULL;
    return lull_recorder_listen(heap->recorder, any);
}

lull_result lull_listener_add(lull_heap *heap, lull_listener listener, void *data) {
    if (!heap || !listener) return lull_fail(LULL_INVALID, "lull_listener_add: %s is NULL", heap ? "listener" : "heap");
    pthread_mutex_lock(&heap->reporter.listeners_lock);
    size_t index = find_listener(&heap->reporter, NULL, NULL);
    lull_result result;
    if (index == LULL_MAX_LISTENERS) {
        result = lull_fail(LULL_NO_MEMORY, "lull_listener_add: a heap has at most %d listeners", LULL_MAX_LISTENERS);
    } else {
        result = set_listener(heap, index, listener, data);
        if (result == LULL_OK) result = start(heap);
        if (result != LULL_OK) set_listener(heap, index, NULL, NULL);
    }
    pthread_mutex_unlock(&heap->reporter.listeners_lock);
    return result;
}

lull_result lull_listener_remove(lull_heap *heap, lull_listener listener, void *data) {
    if (!heap || !listener)
        return lull_fail(LULL_INVALID, "lull_listener_remove: %s is NULL", heap ? "listener" : "heap");
    pthread_mutex_lock(&heap->reporter.listeners_lock);
    size_t index = find_listener(&heap->reporter, listener, data);
    lull_result result = index < LULL_MAX_LISTENERS
                             ? set_listener(heap, index, NULL, NULL)
                             : lull_fail(LULL_INVALID, "lull_listener_remove: no such listener has the data %p", data);
    pthread_mutex_unlock(&heap->reporter.listeners_lock);
    return result;
}

static void *await_written(void *data) {
    lull_heap *heap = data;
    lull_reporter *reporter = &heap->reporter;
    pthread_mutex_lock(&reporter->lock);
    if (reporter->started) {
        lull_queue *queue = lull_recorder_queue(heap->recorder);
        for (uint64_t wanted = lull_queue_claimed(queue); reporter->written < wanted;) {
            lull_queue_wake(queue);
            lull_cond_wait_uncancelled(&reporter->progressed, &reporter->lock);
        }
    }
    pthread_mutex_unlock(&reporter->lock);
    return NULL;
}

lull_result lull_events_flush(lull_heap *heap) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_events_flush: heap is NULL");
    if (on_reporter) return lull_fail(LULL_WRONG_STATE, "lull_events_flush: a listener would wait for itself");
    lull_thread *self = lull_current(heap);
    if (self && !lull_member_is_native(&self->member))
        lull_call_native(self, await_written, heap);
    else
        await_written(heap);
    return LULL_OK;
}
