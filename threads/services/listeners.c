#include "threads/services/listeners.h"

#include "base/error.h"
#include "base/section.h"

void lull_listeners_init(lull_listeners *listeners, lull_result (*changed)(void *, bool), void *owner) {
    *listeners = (lull_listeners){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .changed = changed, .owner = owner};
}

// Its lock is held while the program's code runs, so it is no section, and a fork does not wait for it.
void lull_listeners_after_fork(lull_listeners *listeners) {
    listeners->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

// The entry that holds a listener, or LULL_MAX_LISTENERS.
static size_t find(const lull_listeners *listeners, lull_listener fn, const void *data) {
    size_t i = 0;
    while (i < LULL_MAX_LISTENERS && (listeners->entries[i].fn != fn || listeners->entries[i].data != data)) i++;
    return i;
}

static lull_result set(lull_listeners *listeners, size_t index, lull_listener fn, void *data) {
    LULL_SECTION();
    listeners->entries[index].fn = fn;
    listeners->entries[index].data = data;
    bool any = false;
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++) any |= listeners->entries[i].fn != NULL;
    return listeners->changed(listeners->owner, any);
}

lull_result lull_listeners_add(lull_listeners *listeners, lull_listener fn, void *data) {
    pthread_mutex_lock(&listeners->lock);
    size_t index = find(listeners, NULL, NULL);
    lull_result result;
    if (index == LULL_MAX_LISTENERS) {
        result = lull_fail(LULL_NO_MEMORY, "lull_listener_add: a heap has at most %d listeners", LULL_MAX_LISTENERS);
    } else {
        result = set(listeners, index, fn, data);
        if (result != LULL_OK) set(listeners, index, NULL, NULL);
    }
    pthread_mutex_unlock(&listeners->lock);
    return result;
}

lull_result lull_listeners_remove(lull_listeners *listeners, lull_listener fn, void *data) {
    pthread_mutex_lock(&listeners->lock);
    size_t index = find(listeners, fn, data);
    lull_result result = index < LULL_MAX_LISTENERS
                             ? set(listeners, index, NULL, NULL)
                             : lull_fail(LULL_INVALID, "lull_listener_remove: no such listener has the data %p", data);
    pthread_mutex_unlock(&listeners->lock);
    return result;
}

void lull_listeners_tell(const lull_event *event, void *data) {
    lull_listeners *listeners = data;
    pthread_mutex_lock(&listeners->lock);
    for (size_t i = 0; i < LULL_MAX_LISTENERS; i++)
        if (listeners->entries[i].fn) listeners->entries[i].fn(event, listeners->entries[i].data);
    pthread_mutex_unlock(&listeners->lock);
}
