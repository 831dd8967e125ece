// The public calls that link counted and traced objects. bridges.h has the collector's part.
#include "counted/suspects.h"
#include "policy/mixed_growth.h"
#include "threads/mutator/mutators.h"

enum { RECORD_BYTES = sizeof(lull_proxy_record) + 2 * sizeof(void *) }; // with malloc's word and rounding

// Guard: the space's thread.
typedef struct {
    lull_rc_bridge calls;
    lull_bridge shared;
    lull_rc *space;
    const lull_mutators *mutators;
    int64_t proxies;       // how many records it has
    lull_mixed_sizes base; // see lull_mixed_trial_is_due
    // What the heap said after that cycle, so that most proxies cost no reading of its statistics.
    uint64_t read_epoch;
    int64_t live_bytes;
} bridge;

static const lull_rc_class handle_class = {.layout.name = "lull_rc_handle"};

static lull_ledger *ledger_of(const bridge *link) { return &link->shared.bridges->memory->ledger; }

// ---- What the space calls ----

static void free_root(lull_rc_bridge *calls, lull_handle *root) {
    const bridge *link = (bridge *)calls;
    if (!link->shared.bridges) return;
    if (!lull_attached || lull_attached->mutators != link->mutators)
        lull_fatal("a counted handle was freed by a thread that is not attached to its heap");
    lull_handle_free(lull_attached, root);
}

static void free_record(bridge *link, lull_proxy_record *record) {
    free(record);
    link->proxies--;
    if (link->shared.bridges) lull_ledger_add_record(ledger_of(link), -(int64_t)RECORD_BYTES);
}

static size_t drain(lull_rc_bridge *calls) {
    bridge *link = (bridge *)calls;
    size_t count = 0;
    for (lull_proxy_record *record; link->shared.bridges && (record = lull_bridge_take_dead(&link->shared)); count++) {
        void *counted = lull_rc_object(record->hold.head);
        free_record(link, record);
        lull_rc_release(link->space, counted);
    }
    return count;
}

static void destroy(lull_rc_bridge *calls) {
    bridge *link = (bridge *)calls;
    if (link->shared.bridges) lull_bridge_leave(&link->shared);
    lull_proxy_record *record, *next;
    cds_list_for_each_entry_safe (record, next, &link->shared.holds, hold.link) free_record(link, record);
    free(link);
}

// ---- Trials ----

static lull_mixed_sizes sizes_of(bridge *link) {
    lull_control *control = link->mutators->control;
    uint64_t epoch = lull_control_epochs(control).finished;
    if (epoch != link->read_epoch) {
        lull_stats stats;
        lull_control_read(control, &stats);
        link->read_epoch = epoch;
        link->live_bytes = stats.live_bytes;
    }
    int64_t space_bytes = (int64_t)link->space->cells.used_bytes;
    return (lull_mixed_sizes){lull_add_saturating(link->live_bytes, space_bytes + link->proxies * RECORD_BYTES),
                              lull_ledger_footprint_bytes(ledger_of(link)), space_bytes};
}

// Native, so that the walk of the space holds up no stop. A cycle that has already started may serve a request, but
// does not take the trial.
static void *stand_trial(void *data) {
    bridge *link = data;
    lull_control *control = link->mutators->control;
    lull_bridge_post_trial(&link->shared);
    while (lull_bridge_is_on_trial(&link->shared)) lull_control_await(control, lull_control_request(control, true));
    return NULL;
}

// Returns whether it called destructors, whose objects only another trial can free.
static bool try_suspects(lull_thread *self, bridge *link) {
    lull_rc *space = link->space;
    if (!link->proxies) return false;
    space->running = true;
    lull_call_native(self, stand_trial, link);
    bool destructed = lull_rc_suspects_dismiss(space, &link->shared.holds, link->shared.spared);
    space->running = false;
    return destructed;
}

// A dead counted cycle would pass for an outside holder of all that it refers to.
static size_t free_counted_garbage(bridge *link) {
    size_t released = drain(&link->calls);
    lull_rc_collect_cycles(link->space);
    return released;
}

static size_t collect(lull_thread *self, bridge *link) {
    LULL_STALL(LULL_DELAY_COUNTED, "a mixed collection", 0);
    size_t released = free_counted_garbage(link);
    for (int trials = 0, again = true; again && trials < 2; trials++) {
        again = try_suspects(self, link);
        released += free_counted_garbage(link);
    }
    link->base = sizes_of(link);
    return released;
}

static bool is_in_destructor(const lull_rc *space) { return space->running || space->disposal.depth; }

static bool may_collect_unasked(const bridge *link) { return link->space->enabled && !is_in_destructor(link->space); }

// New mixed garbage needs new proxies, so this is the one place that has to look for it.
static void keep_up(lull_thread *self, bridge *link) {
    if (is_in_destructor(link->space)) return;
    drain(&link->calls);
    if (!may_collect_unasked(link) ||
        !lull_mixed_trial_is_due(&link->base, sizes_of(link), lull_counter(&ledger_of(link)->limit_bytes),
                                 (int64_t)link->space->budget.limit_bytes))
        return;
    lull_stats stats;
    lull_control_read(link->mutators->control, &stats);
    if (stats.enabled) collect(self, link);
}

// ---- The public calls ----

static bridge *new_bridge(const lull_thread *self, lull_rc *space) {
    bridge *link = malloc(sizeof *link);
    if (!link) {
        lull_fail(LULL_NO_MEMORY, "no memory to link a counted space with a heap");
        return NULL;
    }
    *link = (bridge){.calls = {free_root, drain, destroy}, .space = space, .mutators = self->mutators};
    if (lull_bridge_join(&link->shared, self->mutators->bridges) != LULL_OK) {
        free(link);
        return NULL;
    }
    link->base = sizes_of(link);
    space->bridge = &link->calls;
    return link;
}

// NULL, with a last error, if it cannot be made or leads to another heap.
static bridge *bridge_of(lull_thread *self, lull_rc *space, const char *call) {
    lull_check_caller(self, call);
    bridge *link = (bridge *)space->bridge;
    if (!link) return new_bridge(self, space);
    if (link->shared.bridges == self->mutators->bridges) return link;
    lull_fail(LULL_INVALID, "%s: this counted space is linked with another heap", call);
    return NULL;
}

lull_rc_handle *lull_rc_handle_new(lull_thread *self, lull_rc *space, void *traced) {
    // The root comes first, since an allocation at the space's limit runs destructors, which may reach safepoints.
    lull_handle *root = bridge_of(self, space, __func__) ? lull_handle_new(self, traced) : NULL;
    if (!root) return NULL;
    lull_rc_handle *handle = lull_rc_new(space, &handle_class, sizeof *handle);
    if (!handle) {
        lull_handle_free(self, root);
        return NULL;
    }
    handle->root = root;
    lull_rc_set_flags(LULL_RC_HEAD(handle), LULL_RC_IS_HANDLE);
    return handle;
}

void *lull_rc_handle_get(lull_thread *self, const lull_rc_handle *handle) {
    return handle ? lull_handle_get(self, handle->root) : NULL;
}

static lull_rc_proxy *new_proxy(lull_thread *self, bridge *link, void *counted) {
    lull_rc_proxy *proxy = lull_alloc(self, link->shared.proxy_type, sizeof *proxy);
    if (!proxy) return NULL;
    lull_proxy_record *record = malloc(sizeof *record);
    if (!record || !lull_ledger_charge_record(ledger_of(link), RECORD_BYTES)) {
        free(record);
        lull_fail(LULL_NO_MEMORY, "no memory for a proxy, from the system or under heap_limit_bytes");
        return NULL;
    }
    link->proxies++;
    lull_bridge_add_proxy(&link->shared, record, proxy, counted);
    lull_thread_note_overdraft(self);
    return proxy;
}

lull_rc_proxy *lull_rc_proxy_new(lull_thread *self, lull_rc *space, void *counted) {
    bridge *link = bridge_of(self, space, __func__);
    if (!link) return NULL;
    if (!counted) {
        lull_fail(LULL_INVALID, "lull_rc_proxy_new: counted is NULL");
        return NULL;
    }
    if (LULL_RC_HEAD(counted)->flags & LULL_RC_DEAD) lull_rc_misuse("proxy of a freed object", LULL_RC_HEAD(counted));
    lull_rc_retain(counted);
    keep_up(self, link);
    lull_rc_proxy *proxy = new_proxy(self, link, counted);
    if (!proxy && may_collect_unasked(link)) {
        collect(self, link);
        proxy = new_proxy(self, link, counted);
    }
    if (!proxy) lull_rc_release(space, counted);
    return proxy;
}

void *lull_rc_proxy_retain(const lull_rc_proxy *proxy) { return proxy ? lull_rc_retain(proxy->counted) : NULL; }

size_t lull_rc_proxies_drain(lull_thread *self, lull_rc *space) {
    bridge *link = bridge_of(self, space, __func__);
    return link && !is_in_destructor(space) ? drain(&link->calls) : 0;
}

// A cycle queues its finalizers just after it ends. This wait gives up on one that is stuck, as for the space's lock.
static void *await_finalizers(void *data) {
    const lull_mutators *mutators = data;
    lull_finalizer_queues_await_room(mutators->finalizer_queues, lull_control_epochs(mutators->control).finished);
    return NULL;
}

size_t lull_rc_collect_mixed(lull_thread *self, lull_rc *space) {
    bridge *link = bridge_of(self, space, __func__);
    if (!link || is_in_destructor(space)) return 0;
    LULL_STALL(LULL_DELAY_COUNTED, __func__, 0);
    size_t released = collect(self, link);
    if (!self->finalizing) lull_call_native(self, await_finalizers, self->mutators);
    return released;
}
