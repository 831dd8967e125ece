#include "boehm/cycles.h"

#include <link.h>
#include <string.h>

#include "api/leading.h"
#include "boehm/finalizers.h"
#include "boehm/links.h"
#include "boehm/roots.h"
#include "boehm/statistics.h"
#include "core/memory/strays.h"

static int never_stop(void) { return 0; }

static GC_start_callback_proc start_callback;
static GC_on_collection_event_proc on_collection_event;
static GC_on_thread_event_proc on_thread_event;
static GC_stop_func stop_func = never_stop;
static int forces_unmap, is_manual;

BOEHM_ACCESSORS(GC_start_callback_proc, start_callback, start_callback)
BOEHM_ACCESSORS(GC_on_collection_event_proc, on_collection_event, on_collection_event)
BOEHM_ACCESSORS(GC_on_thread_event_proc, on_thread_event, on_thread_event)
BOEHM_ACCESSORS(GC_stop_func, stop_func, stop_func)
BOEHM_ACCESSORS(int, force_unmap_on_gcollect, forces_unmap)
BOEHM_ACCESSORS(int, disable_automatic_collection, is_manual)

// The running cycle. Guard: the allocation lock.
static struct {
    bool keeps_all; // collection is disabled, so it frees only what GC_free has taken
    bool has_begun_marking;
} running;

// A thread that has allocated this much in all ends the last cycle itself. A relaxed hint.
static _Atomic int64_t finish_at_bytes = INT64_MAX;

// Relaxed hints: the largest object that GC_free has taken since the last cycle, and in the period before that.
static _Atomic int64_t freed_large_bytes, reused_large_bytes;

static void announce(GC_EventType event) {
    if (GC_get_on_collection_event() && !running.keeps_all) GC_get_on_collection_event()(event);
}

static void announce_thread(lull_member *member, void *event) {
    const boehm_thread *thread = boehm_thread_of(member);
    if (thread && thread != boehm_own.registered) GC_get_on_thread_event()(*(GC_EventType *)event, (void *)thread->id);
}

static void announce_threads(GC_EventType event) {
    if (GC_get_on_thread_event() && !running.keeps_all) lull_world_each(boehm.mutators->world, announce_thread, &event);
}

// The verifier and inspections read the roots too.
static void visit_roots(lull_root_visitor *visitor) {
    if (!running.has_begun_marking) {
        running.has_begun_marking = true;
        lull_strays_forget(&boehm.memory->pool);
        boehm.memory->arena.ignores_far_interiors =
            !GC_get_all_interior_pointers() && !boehm.mutators->marking->verifier;
        announce_threads(GC_EVENT_THREAD_SUSPENDED);
        announce(GC_EVENT_POST_STOP_WORLD);
        announce(GC_EVENT_MARK_START);
    }
    boehm_roots_visit(visitor, running.keeps_all);
    lull_tracer *tracer = visitor->tracer_for(visitor, (lull_root_origin){.kind = LULL_ROOT_FINALIZER, .owner = ""});
    if (tracer) boehm_finalizers_visit(tracer);
}

static void settle(lull_crew *crew) {
    boehm_links_clear_short();
    boehm_finalizers_choose(crew);
    boehm_links_clear_long();
    const lull_ledger *ledger = &boehm.memory->ledger;
    lull_counter_set(&finish_at_bytes, lull_counter(&ledger->allocated_bytes) + lull_ledger_heap_bytes(ledger) / 8);
    lull_counter_set(&reused_large_bytes, atomic_exchange_explicit(&freed_large_bytes, 0, memory_order_relaxed));
    if (running.keeps_all) return;
    BOEHM_SET(GC_gc_no, GC_get_gc_no() + 1);
    announce(GC_EVENT_MARK_END);
    announce(GC_EVENT_PRE_START_WORLD);
}

// After the rule that gc.h gives for GC_free_space_divisor. Boehm's heap grows in steps and so overshoots that rule.
// These weights give about the same peak on the programs that were measured. A buffer that is made and freed over and
// over needs room of its own, or each making would start a cycle.
static int64_t work_bytes(int64_t live_bytes, int64_t leaf_bytes) {
    int64_t work = 2 * (live_bytes - leaf_bytes) + leaf_bytes / 2 + 2 * boehm_root_bytes();
    int64_t room = work / lull_clamp((int64_t)GC_get_free_space_divisor(), 1, INT32_MAX) * 5 / 4;
    boehm_finalizers_note_room(room);
    return lull_most(room, INT64_C(1) << 20) + lull_counter(&reused_large_bytes);
}

void boehm_cycles_note_freed(size_t bytes) {
    lull_counter_set(&freed_large_bytes, lull_most(lull_counter(&freed_large_bytes), (int64_t)bytes));
}

// STOP-UNLOCKED: no stopped thread has the loader's lock, since the leader does. Nor can a library come or go.
static int lead_with_loader_held(struct dl_phdr_info *library, size_t size, void *collects) {
    (void)library, (void)size;
    lull_heap_lead(boehm.heap, *(bool *)collects);
    return 1;
}

// What a marker leaves on the stack would be a root in a later cycle.
__attribute__((noinline)) void *GC_clear_stack(void *result) {
    char below[16 << 10];
    explicit_bzero(below, sizeof below);
    return result;
}

static void before_cycle(void) {
    running.keeps_all = GC_is_disabled();
    running.has_begun_marking = false;
    announce(GC_EVENT_START);
    if (GC_get_start_callback() && !running.keeps_all) GC_get_start_callback()();
    announce(GC_EVENT_PRE_STOP_WORLD);
}

static void after_cycle(int64_t start_ns) {
    lull_strays_shun(&boehm.memory->pool);
    lull_heap_hand_over_sweep(boehm.heap);
    announce_threads(GC_EVENT_THREAD_UNSUSPENDED);
    announce(GC_EVENT_POST_START_WORLD);
    announce(GC_EVENT_RECLAIM_START);
    boehm_finalizers_report();
    boehm_statistics_note_cycle(lull_now_ns() - start_ns);
    announce(GC_EVENT_RECLAIM_END);
    announce(GC_EVENT_END);
    running.keeps_all = false;
}

// Until it is done, other threads find the sweep late and wait, rather than allocate with no cycle in sight.
static void finish_cycle(void) {
    lull_heap_finish_cycle(boehm.heap);
    lull_counter_set(&finish_at_bytes, INT64_MAX);
}

static void lead(void) {
    BOEHM_LOCKED();
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    finish_cycle();
    bool collects = lull_control_has_pending_cycle(boehm.mutators->control);
    int64_t start_ns = lull_now_ns();
    if (collects) before_cycle();
    lull_heap_prepare_to_lead(boehm.heap);
    dl_iterate_phdr(lead_with_loader_held, &collects);
    if (collects) after_cycle(start_ns);
    GC_clear_stack(NULL);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

const lull_leader boehm_leader = {lead, visit_roots, settle, work_bytes};

// Most cells that GC_free takes can be reused only after a sweep. A cycle that keeps all else gives them one.
static bool has_much_freed(void) {
    return boehm_statistics_idle_bytes() > lull_most(lull_ledger_heap_bytes(&boehm.memory->ledger) / 2, 1 << 20);
}

static bool cycle_is_due(void) {
    return lull_control_has_pending_cycle(boehm.mutators->control) && (!GC_is_disabled() || has_much_freed()) &&
           !GC_get_disable_automatic_collection();
}

// The collector may have had no core to sweep on.
static bool sweep_is_late(void) {
    return lull_counter(&boehm.memory->ledger.allocated_bytes) >= lull_counter(&finish_at_bytes);
}

// Another thread may have led it meanwhile.
static void *lead_if_due(void *unused) {
    BOEHM_LOCKED();
    if (sweep_is_late()) finish_cycle();
    if (cycle_is_due() && !GC_get_stop_func()()) lead();
    return unused;
}

void boehm_collect_if_due(boehm_thread *own, size_t bytes) {
    if (bytes > LULL_SMALL_MAX_BYTES)
        lull_control_report(boehm.mutators->control, (int64_t)lull_least(bytes, SIZE_MAX / 4));
    if (!cycle_is_due() && !sweep_is_late()) return;
    LULL_STALL(cycle_is_due() ? LULL_DELAY_PAUSE : LULL_DELAY_ASSIST, "", boehm.memory->epoch + cycle_is_due());
    lull_call_native(own->self, lead_if_due, NULL);
}

// ---- The interface ----

static void *collect(void *self) {
    lull_collect(self);
    return NULL;
}

static void *trim(void *self) {
    lull_trim(self);
    return NULL;
}

static bool collect_unless_stopped(boehm_thread *own, GC_stop_func stop) {
    BOEHM_LOCKED();
    if (GC_is_disabled() || stop()) return false;
    boehm_run_errand(own, collect, own->self);
    return true;
}

static bool collect_and_finalize(GC_stop_func stop, bool unmaps) {
    boehm_thread *own = boehm_own_thread();
    bool collected = collect_unless_stopped(own, stop);
    if (unmaps) boehm_run_errand(own, trim, own->self);
    boehm_finalizers_heed();
    return collected;
}

void GC_gcollect(void) { collect_and_finalize(GC_get_stop_func(), GC_get_force_unmap_on_gcollect()); }
void GC_gcollect_and_unmap(void) { collect_and_finalize(never_stop, true); }
int GC_try_to_collect(GC_stop_func stop) { return collect_and_finalize(stop, GC_get_force_unmap_on_gcollect()); }

static void *collect_a_little(void *own) {
    boehm_collect_if_due(own, 0);
    return NULL;
}

int GC_collect_a_little(void) {
    boehm_run_errand(boehm_own_thread(), collect_a_little, boehm_own_thread());
    boehm_finalizers_heed();
    return 0;
}

static void count_disabling(int change) {
    BOEHM_LOCKED();
    BOEHM_SET(GC_dont_gc, GC_dont_gc + change);
}

void GC_disable(void) { count_disabling(1); }
void GC_enable(void) { count_disabling(-1); }
int GC_is_disabled(void) { return BOEHM_GET(GC_dont_gc) != 0; }

int GC_is_marked(const void *object) { return lull_is_old(boehm.memory, boehm_object_at(object)); }

// The caller has the lock, so marks hold still. Only the sweep must end first.
void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc show, void *data) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    finish_cycle();
    const lull_memory *memory = boehm.memory;
    uint32_t end = memory->flip_frontier;
    for (uint32_t block = 0; (block = lull_next_watched(memory, block, end, LULL_WATCH_SWEPT)) < end; block++) {
        lull_cells cells = lull_block_cells(&memory->arena, block);
        for (size_t object = cells.first; object < cells.end; object += cells.bytes)
            if (lull_is_old(memory, object) && !boehm_is_freed(memory->arena.base + object))
                show(memory->arena.base + object, lull_object_bytes(&memory->arena, object), data);
    }
}
