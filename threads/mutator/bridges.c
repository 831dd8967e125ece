#include "threads/mutator/bridges.h"

#include "core/marking/handles.h"
#include "core/marking/marker.h"
#include "counted/suspects.h"

enum { RECORDS_PER_LOCK = 64 }; // keeps a hold of the lock near a microsecond

void lull_bridges_init(lull_bridges *bridges, lull_memory *memory) {
    *bridges = (lull_bridges){.memory = memory, .lock = LULL_MUTEX};
    CDS_INIT_LIST_HEAD(&bridges->all);
    CDS_INIT_LIST_HEAD(&bridges->young);
    CDS_INIT_LIST_HEAD(&bridges->old);
    CDS_INIT_LIST_HEAD(&bridges->unseen);
}

void lull_bridges_destroy(lull_bridges *bridges) {
    lull_bridge *bridge;
    cds_list_for_each_entry (bridge, &bridges->all, link) bridge->bridges = NULL;
}

// It reports each handle once in a trial, so only a marker may have it.
static void trace_proxy(const void *object, lull_tracer *tracer) {
    const lull_rc_proxy *proxy = object;
    if (!lull_tracer_is_marker(tracer) || !proxy->bridges) return;
    lull_bridge *bridge = proxy->bridges->tried;
    while (bridge && bridge->id != proxy->bridge_id) bridge = bridge->next_tried;
    if (!bridge) return;
    lull_lock(&bridge->lock);
    lull_rc_suspects_acquit(LULL_RC_HEAD(proxy->counted), tracer);
    lull_unlock(&bridge->lock);
}

// ---- The space's thread ----

lull_result lull_bridge_join(lull_bridge *bridge, lull_bridges *bridges) {
    static const lull_layout layout = {.name = "lull_rc_proxy", .flags = LULL_PRIVATE_SLOTS, .trace = trace_proxy};
    lull_lock(&bridges->lock);
    lull_result result =
        bridges->proxy_type.id ? LULL_OK : lull_types_add(&bridges->memory->types, &layout, &bridges->proxy_type);
    if (result == LULL_OK) {
        *bridge = (lull_bridge){
            .bridges = bridges, .id = ++bridges->last_id, .proxy_type = bridges->proxy_type, .lock = LULL_MUTEX};
        CDS_INIT_LIST_HEAD(&bridge->dead);
        CDS_INIT_LIST_HEAD(&bridge->holds);
        cds_list_add(&bridge->link, &bridges->all);
    }
    lull_unlock(&bridges->lock);
    return result;
}

static void let_others_in(lull_bridges *bridges) {
    lull_unlock(&bridges->lock);
    lull_lock(&bridges->lock);
}

void lull_bridge_leave(lull_bridge *bridge) {
    lull_bridges *bridges = bridge->bridges;
    size_t seen = 0;
    lull_proxy_record *record;
    lull_lock(&bridges->lock);
    cds_list_for_each_entry (record, &bridge->holds, hold.link) {
        cds_list_del(&record->link);
        if (++seen % RECORDS_PER_LOCK == 0) let_others_in(bridges);
    }
    cds_list_del(&bridge->link);
    lull_unlock(&bridges->lock);
}

void lull_bridge_add_proxy(lull_bridge *bridge, lull_proxy_record *record, lull_rc_proxy *proxy, void *counted) {
    lull_bridges *bridges = bridge->bridges;
    *proxy = (lull_rc_proxy){counted, bridges, bridge->id};
    *record = (lull_proxy_record){
        .hold.head = LULL_RC_HEAD(counted), .bridge = bridge, .proxy = lull_offset_of(bridges->memory, proxy)};
    cds_list_add_tail(&record->hold.link, &bridge->holds);
    lull_lock(&bridges->lock);
    cds_list_add_tail(&record->link, &bridges->young);
    lull_unlock(&bridges->lock);
}

lull_proxy_record *lull_bridge_take_dead(lull_bridge *bridge) {
    lull_proxy_record *record = NULL;
    lull_lock(&bridge->bridges->lock);
    if (!cds_list_empty(&bridge->dead)) {
        record = cds_list_first_entry(&bridge->dead, lull_proxy_record, link);
        cds_list_del(&record->link);
        cds_list_del(&record->hold.link);
    }
    lull_unlock(&bridge->bridges->lock);
    return record;
}

void lull_bridge_post_trial(lull_bridge *bridge) {
    bridge->suspects = lull_rc_suspects_select(&bridge->holds);
    lull_lock(&bridge->bridges->lock);
    bridge->state = LULL_TRIAL_POSTED;
    lull_unlock(&bridge->bridges->lock);
}

bool lull_bridge_is_on_trial(lull_bridge *bridge) {
    lull_lock(&bridge->bridges->lock);
    bool is_on_trial = bridge->state != LULL_TRIAL_NONE;
    lull_unlock(&bridge->bridges->lock);
    return is_on_trial;
}

// ---- The collector ----

// No barrier: no cycle is marking, or the word's object is old. Relaxed: the flip or the lock orders it.
static void set_root(const lull_rc_handle *handle, uintptr_t word) {
    __atomic_store_n(&handle->root->word, word, __ATOMIC_RELAXED);
}

// One section, so that a child of fork finds each trial wholly open or not at all.
void lull_bridges_open_trials(lull_bridges *bridges) {
    LULL_SECTION();
    const lull_bridge *already_open = bridges->tried;
    lull_bridge *bridge;
    lull_lock(&bridges->lock);
    cds_list_for_each_entry (bridge, &bridges->all, link) {
        if (bridge->state != LULL_TRIAL_POSTED) continue;
        bridge->state = LULL_TRIAL_OPEN;
        bridge->next_tried = bridges->tried;
        bridges->tried = bridge;
    }
    lull_unlock(&bridges->lock);
    for (bridge = bridges->tried; bridge != already_open; bridge = bridge->next_tried) {
        for (lull_rc_handle *handle = bridge->suspects; handle; handle = handle->next) {
            handle->word = lull_slot_read(&handle->root->word);
            set_root(handle, 0);
        }
    }
}

void lull_bridges_spare(lull_bridges *bridges, lull_tracer *marker) {
    for (lull_bridge *bridge = bridges->tried; bridge; bridge = bridge->next_tried) {
        lull_lock(&bridge->lock);
        bridge->spared = lull_rc_suspects_spare(&bridge->holds, marker);
        lull_unlock(&bridge->lock);
    }
}

static void find_dead_proxies(lull_bridges *bridges) {
    const lull_memory *memory = bridges->memory;
    lull_lock(&bridges->lock);
    lull_list_move_all(&bridges->young, &bridges->unseen);
    if (memory->full) lull_list_move_all(&bridges->old, &bridges->unseen);
    for (size_t seen = 1; !cds_list_empty(&bridges->unseen); seen++) {
        lull_proxy_record *record = cds_list_first_entry(&bridges->unseen, lull_proxy_record, link);
        struct cds_list_head *living = lull_is_newborn(memory, record->proxy) ? &bridges->young : &bridges->old;
        cds_list_del(&record->link);
        cds_list_add_tail(&record->link, lull_is_condemned(memory, record->proxy) ? &record->bridge->dead : living);
        if (seen % RECORDS_PER_LOCK == 0) let_others_in(bridges);
    }
    lull_unlock(&bridges->lock);
}

static void close_first_trial(lull_bridges *bridges) {
    LULL_SECTION();
    const lull_memory *memory = bridges->memory;
    lull_bridge *bridge = bridges->tried;
    bridges->tried = bridge->next_tried;
    for (const lull_rc_handle *handle = bridge->suspects; handle; handle = handle->next)
        if (!lull_is_condemned(memory, lull_arena_resolve(&memory->arena, handle->word)))
            set_root(handle, handle->word);
    lull_lock(&bridges->lock);
    bridge->state = LULL_TRIAL_NONE;
    lull_unlock(&bridges->lock);
}

void lull_bridges_judge(lull_bridges *bridges) {
    find_dead_proxies(bridges);
    while (bridges->tried) close_first_trial(bridges);
}
