#include "threads/collector/flip.h"

#include "core/marking/restart.h"

// All that happens while every thread is stopped. Nothing here grows with the heap.
static void flip(void *data) {
    lull_cycle *cycle = data;
    const lull_mutators *mutators = cycle->mutators;
    LULL_SECTION();
    cycle->progress = LULL_CYCLE_FLIPPED;
    lull_marking_flip(mutators->marking, cycle->info.epoch, cycle->info.full);
    cycle->info.full = mutators->marking->memory->full;
    lull_control_flip(mutators->control, cycle->info.epoch, cycle->info.full);
    lull_root_set_copy_at_flip(mutators->roots);
}

// Each thread's part of the flip, before it runs on.
static void join_cycle(lull_member *member) {
    lull_thread *thread = lull_thread_of(member);
    LULL_CHECK_RULE("RUN-NEWBORN", lull_grey_stage(&thread->mutators->marking->grey) == LULL_STAGE_ROOTS);
    if (thread->verifier) lull_verifier_seal_newest(thread->verifier, &thread->newest);
    lull_allocator_retire(&thread->allocator);
    lull_barrier_flip(&thread->barrier);
    lull_root_set_copy_thread(thread->mutators->roots, thread);
}

void lull_cycle_flip_again(lull_cycle *cycle, bool after_fork) {
    const lull_mutators *mutators = cycle->mutators;
    lull_world_handshake(mutators->world, lull_thread_retire_runs);
    lull_section_enter();
    lull_marking_restart(mutators->marking, after_fork);
    lull_section_leave();
    lull_root_set_copy_at_flip(mutators->roots);
    lull_world_handshake(mutators->world, join_cycle);
    cycle->outcome.allocated_bytes = lull_counter(&cycle->log.memory->ledger.allocated_bytes);
}

void lull_cycle_flip(lull_cycle *cycle) {
    lull_world *world = cycle->mutators->world;
    LULL_CHECK(lull_cycle_stage(cycle) == LULL_STAGE_IDLE && !lull_sweep_pages_left(cycle->crew->sweep));
    lull_root_ranges_prepare(&cycle->mutators->roots->ranges);
    if (cycle->stop_the_world) {
        lull_world_stop(world);
        flip(cycle);
        if (cycle->info.full) lull_crew_rouse(cycle->crew);
        lull_world_handshake(world, join_cycle);
    } else {
        lull_world_pause(world, flip, cycle, join_cycle);
        lull_cycle_note_stop(cycle, 0);
    }
    const lull_ledger *ledger = &cycle->log.memory->ledger;
    cycle->outcome.allocated_bytes = lull_counter(&ledger->allocated_bytes);
    cycle->info.bytes_before = lull_ledger_heap_bytes(ledger);
    cycle->outcome.remembered_bytes = cycle->mutators->marking->remset.sealed_bytes;
    cycle->outcome.crowded_stop_ns = lull_world_was_crowded(world) ? world->stop.start_ns - world->stop.request_ns : 0;
    lull_cycle_end_phase(cycle, LULL_PHASE_ROOTS);
}
