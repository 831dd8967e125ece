#include "threads/services/listeners.h"

#include "base/error.h"

void lull_listeners_init(lull_listeners *listeners, lull_result (*changed)(void *, bool), void *owner) {
    *listeners = (lull_listeners){.lock = LULL_MUTEX, .changed = changed, .owner = owner};
}

void lull_listeners_after_fork(lull_listeners *listeners) { listeners->running.fn = NULL; }

static bool is_entry_of(const lull_listener_entry *entry, lull_listener fn, const void *data) {
    return entry->fn == fn && entry->data == data;
}

// The entry that holds a listener, or LULL_MAX_LISTENERS.
static size_t find(const lull_listeners *listeners, lull_listener fn, const void *data) {
    size_t i = 0;
    while (i < LULL_MAX_LISTENERS && !is_entry_of(&listeners->entries[i], fn, data)) i++;
    return i;
}

static lull_result set(lull_listeners *listeners, size_t index, lull_listener fn, void *data) {
    listeners->entries[index] = (lull_listener_entry){fn, data};
    bool any = false;
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++) any |= listeners->entries[i].fn != NULL;
    return listeners->changed(listeners->owner, any);
}

lull_result lull_listeners_add(lull_listeners *listeners, lull_listener fn, void *data) {
    lull_lock(&listeners->lock);
    size_t index = find(listeners, NULL, NULL);
    lull_result result;
    if (index == LULL_MAX_LISTENERS) {
        result = lull_fail(LULL_NO_MEMORY, "lull_listener_add: a heap has at most %d listeners", LULL_MAX_LISTENERS);
    } else {
        result = set(listeners, index, fn, data);
        if (result != LULL_OK) set(listeners, index, NULL, NULL);
    }
    lull_unlock(&listeners->lock);
    return result;
}

lull_result lull_listeners_remove(lull_listeners *listeners, lull_listener fn, void *data) {
    lull_lock(&listeners->lock);
    size_t index = find(listeners, fn, data);
    lull_result result = index < LULL_MAX_LISTENERS
                             ? set(listeners, index, NULL, NULL)
                             : lull_fail(LULL_INVALID, "lull_listener_remove: no such listener has the data %p", data);
    while (is_entry_of(&listeners->running, fn, data) && !pthread_equal(listeners->runner, pthread_self()))
        lull_condition_wait(&listeners->returned, &listeners->lock, LULL_NEVER);
    lull_unlock(&listeners->lock);
    return result;
}

void lull_listeners_tell(const lull_event *event, void *data) {
    lull_listeners *listeners = data;
    lull_lock(&listeners->lock);
    listeners->runner = pthread_self();
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++) {
        lull_listener_entry entry = listeners->running = listeners->entries[i];
        if (!entry.fn) continue;
        lull_unlock(&listeners->lock);
        entry.fn(event, entry.data);
        lull_lock(&listeners->lock);
        listeners->running.fn = NULL;
        lull_condition_announce(&listeners->returned);
    }
    lull_unlock(&listeners->lock);
}
