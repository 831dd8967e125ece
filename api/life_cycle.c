// A heap's life cycle.
#include "api/heap.h"

#include <stdlib.h>
#include <string.h>

#include "api/fork.h"
#include "api/leading.h"
#include "api/verifying.h"
#include "base/cores.h"
#include "base/machine.h"
#include "core/weak/striped_table.h"
#include "threads/mutator/attach.h"

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *lull_version(void) { return VERSION_TEXT(LULL_VERSION_MAJOR, LULL_VERSION_MINOR, LULL_VERSION_PATCH); }

static int64_t read_stats(void *data, lull_stats *out) {
    const lull_heap *heap = data;
    lull_heap_stats(heap, out);
    return heap->created_ns + out->application_ns;
}

static void read_settings(void *data, lull_settings *out) {
    *out = lull_control_settings(((lull_heap *)data)->control);
}

static void snapshot_at_limit(lull_thread *self) { lull_heap_files_at_limit(&self->mutators->heap->files, self); }

// The parts that cannot fail, so that free_heap may be called at any later point.
static void init_parts(lull_heap *heap, const lull_settings *settings) {
    heap->created_ns = lull_now_ns();
    memcpy(heap->name, settings->name, sizeof heap->name);
    heap->profile.memory = &heap->memory;
    heap->files.profile = &heap->profile;
    heap->files.inspections = &heap->collector.inspections;
    heap->memory.generational = settings->generational;
    lull_ledger_add_record(&heap->memory.ledger, sizeof *heap);
    lull_marking_init(&heap->marking, &heap->memory, !settings->stop_the_world);
    lull_sweep_init(&heap->sweep, &heap->memory);
    lull_finalizer_table_init(&heap->finalizer_table, &heap->marking);
    lull_intern_sets_init(&heap->intern_sets, &heap->marking);
    lull_world_init(&heap->world, (unsigned)lull_least((int64_t)lull_cores_count(), lull_machine_quota_cores("")));
    lull_collector_init(&heap->collector);
    lull_finalizer_thread_init(&heap->finalizer_thread, &heap->mutators);
    lull_reporter_init(&heap->reporter, (lull_heap_reader){read_stats, read_settings, &heap->memory.types, heap});
    lull_scavenger_init(&heap->scavenger, &heap->marking, &heap->collector.service);
    lull_assists_init(&heap->assists, &heap->marking, &heap->sweep);
    lull_deferred_init(&heap->deferred, &heap->marking.grey);
    lull_finalizer_queues_init(&heap->finalizer_queues, &heap->finalizer_thread.service);
    lull_root_set_init(&heap->roots, &heap->marking, &heap->world, &heap->finalizer_table.kept);
    lull_bridges_init(&heap->bridges, &heap->memory);
    lull_witness_init(&heap->witness);
    heap->collector.service.witness = heap->finalizer_thread.service.witness = &heap->witness;
    heap->reporter.service.witness = heap->deferred.service.witness = &heap->witness;
}

static lull_result create_core(lull_heap *heap, const lull_options *options, const lull_settings *settings) {
    lull_result result = lull_memory_init(&heap->memory, options, settings->heap_limit_bytes, settings->verify);
    heap->memory.pool.spreads_faults = !settings->stop_the_world;
    if (result == LULL_OK) result = lull_table_types_add(&heap->memory.types);
    if (result == LULL_OK) result = lull_intern_set_type_add(&heap->memory.types);
    if (result != LULL_OK || !settings->verify) return result;
    heap->sweep.data = heap->marking.verifier = lull_verifier_create(&heap->marking);
    heap->sweep.freeing = lull_verifier_freed;
    return heap->marking.verifier ? LULL_OK : lull_fail(LULL_NO_MEMORY, "no memory for the verifier");
}

static lull_result connect_parts(lull_heap *heap, const lull_settings *settings) {
    lull_control_parts steered = {.marking = &heap->marking,
                                  .world = &heap->world,
                                  .assists = &heap->assists,
                                  .scavenger = &heap->scavenger,
                                  .finalizer_queues = &heap->finalizer_queues,
                                  .collector = &heap->collector.service,
                                  .leader = heap->roots.leader};
    heap->control = lull_control_create(&steered, settings);
    heap->mutators = (lull_mutators){.heap = heap,
                                     .stress = settings->stress,
                                     .leader = heap->roots.leader,
                                     .before_detach = settings->verify ? lull_verify_at_detach : NULL,
                                     .before_refusal = settings->heap_snapshot[0] ? snapshot_at_limit : NULL,
                                     .marking = &heap->marking,
                                     .world = &heap->world,
                                     .roots = &heap->roots,
                                     .control = heap->control,
                                     .assists = &heap->assists,
                                     .scavenger = &heap->scavenger,
                                     .deferred = &heap->deferred,
                                     .finalizer_table = &heap->finalizer_table,
                                     .finalizer_queues = &heap->finalizer_queues,
                                     .intern_sets = &heap->intern_sets,
                                     .bridges = &heap->bridges,
                                     .recorder = heap->reporter.recorder,
                                     .profile = &heap->profile};
    return heap->control ? LULL_OK : lull_fail(LULL_NO_MEMORY, "no memory for a heap");
}

static lull_result start(lull_heap *heap, const lull_options *options, const lull_settings *settings) {
    lull_result result = create_core(heap, options, settings);
    if (result == LULL_OK) result = lull_heap_files_open(&heap->files, settings);
    if (result == LULL_OK) result = lull_reporter_open(&heap->reporter, settings);
    if (result == LULL_OK) result = connect_parts(heap, settings);
    if (result == LULL_OK) result = lull_collector_start(&heap->collector, &heap->mutators, settings);
    return result == LULL_OK ? lull_reporter_start(&heap->reporter) : result;
}

static void free_heap(lull_heap *heap) {
    if (heap->control) lull_control_disable(heap->control); // or the timer could keep the collector busy
    lull_collector_stop(&heap->collector);
    lull_deferred_destroy(&heap->deferred);
    lull_reporter_close(&heap->reporter);
    lull_heap_files_close(&heap->files);
    lull_service_stop(&heap->witness);
    lull_control_destroy(heap->control);
    lull_finalizer_queues_destroy(&heap->finalizer_queues);
    lull_finalizer_table_destroy(&heap->finalizer_table);
    lull_intern_sets_destroy(&heap->intern_sets);
    lull_bridges_destroy(&heap->bridges);
    lull_root_set_destroy(&heap->roots);
    lull_verifier_destroy(heap->marking.verifier);
    lull_marking_destroy(&heap->marking);
    lull_memory_destroy(&heap->memory);
    free(heap);
    lull_exit_key_release();
}

static lull_result create(const lull_options *options, const lull_leader *leader, lull_heap **out) {
    lull_settings settings;
    lull_result result = lull_settings_create(&settings, options->settings, secure_getenv("LULL_SETTINGS"));
    if (result == LULL_OK) result = lull_exit_key_retain();
    if (result != LULL_OK) return result;
    lull_heap *heap = aligned_alloc(_Alignof(lull_heap), sizeof *heap);
    if (!heap) {
        lull_exit_key_release();
        return lull_fail(LULL_NO_MEMORY, "no memory for a heap");
    }
    memset(heap, 0, sizeof *heap);
    init_parts(heap, &settings);
    heap->roots.leader = leader;
    heap->reporter.is_boehm = leader;
    result = start(heap, options, &settings);
    if (result != LULL_OK) {
        free_heap(heap);
        return result;
    }
    lull_fork_enrol(heap);
    *out = heap;
    return LULL_OK;
}

// Creating and destroying open files and join threads. A cancellation there would leave half a heap.
static int set_cancel_state(int state) {
    pthread_setcancelstate(state, &state);
    return state;
}

lull_result lull_heap_create_led(const lull_options *options, const lull_leader *leader, lull_heap **out) {
    int cancel_state = set_cancel_state(PTHREAD_CANCEL_DISABLE);
    lull_result result = create(options, leader, out);
    set_cancel_state(cancel_state);
    return result;
}

lull_result lull_heap_create(const lull_options *options, lull_heap **out) {
    if (!out) return lull_fail(LULL_INVALID, "lull_heap_create: out is NULL");
    return lull_heap_create_led(options ? options : &(lull_options){0}, NULL, out);
}

lull_result lull_heap_destroy(lull_heap *heap) {
    if (!heap) return LULL_OK;
    unsigned attached = lull_control_threads(heap->control);
    if (!attached && lull_current(heap)) attached = 1; // a finalizer
    if (attached)
        return lull_fail(LULL_WRONG_STATE, "cannot destroy a heap with %u thread%s still attached", attached,
                         attached == 1 ? "" : "s");
    int cancel_state = set_cancel_state(PTHREAD_CANCEL_DISABLE);
    lull_control_disable(heap->control);
    lull_finalizer_thread_stop(&heap->finalizer_thread);
    lull_verify_at_end(heap);
    lull_fork_withdraw(heap);
    lull_heap_files_finish(&heap->files);
    free_heap(heap);
    set_cancel_state(cancel_state);
    return LULL_OK;
}
