// A heap's bridges to counted spaces, as its collector sees them: which proxies have died, and mixed trials.
//
// In a mixed trial the space's thread selects the suspects, and waits for a full cycle. For that cycle their handles
// are no roots. A marker that scans a proxy acquits the suspects that it leads to, and marks from their handles. So one
// cycle finds the dead of both kinds, and the space, which nobody is using, needs no barrier.
//
// BRIDGE-KEPT: a proxy is dead only when it is about to be swept. So it is intact for any finalizer or destructor that
// can reach it, and stays so if they revive it.
#ifndef LULL_THREADS_MUTATOR_BRIDGES_H
#define LULL_THREADS_MUTATOR_BRIDGES_H

#include "base/list.h"
#include "core/marking/marking.h"
#include "counted/bridge.h"

typedef struct {
    lull_memory *memory; // fixed
    // The bridges on trial. Guard: the collector writes it before the flip and after all marking, and markers read it.
    struct lull_bridge *tried;

    lull_mutex lock;                         // guards the rest
    struct cds_list_head all;                // bridges
    struct cds_list_head young, old, unseen; // proxy records, as in a shard of the finalizer table
    uint64_t last_id;
    lull_type proxy_type;
} lull_bridges;

typedef enum { LULL_TRIAL_NONE, LULL_TRIAL_POSTED, LULL_TRIAL_OPEN } lull_trial_state;

typedef struct lull_bridge {
    // These three are fixed, but that the first is NULL once the heap is destroyed.
    lull_bridges *bridges;
    uint64_t id;
    lull_type proxy_type;

    // Guard, these three: the lock of the bridges.
    struct cds_list_head link;
    struct cds_list_head dead; // proxy records
    lull_trial_state state;

    // Guard, the rest and the space: its thread; but while a trial is open the collector, and among markers this lock.
    lull_mutex lock;
    struct cds_list_head holds; // of all its proxy records
    lull_rc_handle *suspects;
    lull_rc_head *spared;
    struct lull_bridge *next_tried;
} lull_bridge;

// It may outlast its space, so it names the bridge by an id. All is fixed before its first safepoint.
struct lull_rc_proxy {
    void *counted;
    const lull_bridges *bridges;
    uint64_t bridge_id;
};

typedef struct {
    lull_rc_hold hold;
    struct cds_list_head link; // guard: the lock of the bridges
    lull_bridge *bridge;       // these two are fixed
    size_t proxy;
} lull_proxy_record;

void lull_bridges_init(lull_bridges *bridges, lull_memory *memory);
// Once the collector has stopped. The spaces may be destroyed later.
void lull_bridges_destroy(lull_bridges *bridges);

// ---- The space's thread ----

// bridge starts zeroed.
lull_result lull_bridge_join(lull_bridge *bridge, lull_bridges *bridges);
// The collector forgets it, and the records in its holds.
void lull_bridge_leave(lull_bridge *bridge);

// The proxy is newborn.
void lull_bridge_add_proxy(lull_bridge *bridge, lull_proxy_record *record, lull_rc_proxy *proxy, void *counted);
// The record is the caller's to free. NULL if there is none.
lull_proxy_record *lull_bridge_take_dead(lull_bridge *bridge);

// The next full cycle to start judges the suspects. Until then and meanwhile, the space must not be used.
void lull_bridge_post_trial(lull_bridge *bridge);
bool lull_bridge_is_on_trial(lull_bridge *bridge);

// ---- The collector ----

// Before the flip of a full cycle.
void lull_bridges_open_trials(lull_bridges *bridges);
// If there are trials, once all that finalizers need is marked: shows an active marker what destructors need.
void lull_bridges_spare(lull_bridges *bridges, lull_tracer *marker);
// In every cycle, when nothing more will be marked.
void lull_bridges_judge(lull_bridges *bridges);

#endif
