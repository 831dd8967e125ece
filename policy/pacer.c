#include "policy/pacer.h"

#include <math.h>

#include "base/arithmetic.h"
#include "base/clock.h"

// However cheap a heap is to mark, it gets this much of its room. With less, the sweep and the stops would tell.
#define LEAST_ROOM_SHARE 0.5
// The nursery of each thread. It should stay in the last-level cache, and dwarf a cycle's fixed cost.
#define NURSERY_BYTES (INT64_C(8) << 20)
// Below this a young cycle frees too little to pay for its stop.
#define LEAST_NURSERY_BYTES (INT64_C(256) << 10)
// A program that allocates slowly in a small heap gets a nursery as small as this, which keeps the process small.
#define SMALL_NURSERY_BYTES (INT64_C(1) << 20)
// It is still large enough to last this long, which is a hundred times the fixed cost of a cycle.
#define NURSERY_NS (2 * LULL_MS)
// The least target already leaves room for a burden of this much.
#define FREE_BURDEN_BYTES (INT64_C(512) << 10)
// What waiting for threads that have no core may add to it.
#define MOST_CROWDING_BYTES (INT64_C(32) << 20)
// A full cycle's length varies by about this much, so assists leave it that margin, and its start leaves twice that.
#define LENGTH_MARGIN 0.25

enum {
    // A young cycle that keeps more than this many bytes for each that it frees does most of a full one's marking
    // for little gain, so the pacer backs off.
    MOST_KEPT_PER_FREED = 2,
    // Each backoff doubles the wait for the next young cycle. After six, the wait is at most 512 MiB.
    MOST_BACKOFFS = 6,
    MOST_FORGOINGS = 5, // likewise; so a young cycle is tried again after at most 16 full ones

    // Costs, as bytes of objects to mark.
    REMEMBERED_WEIGHT = 16, // for each byte of an entry, which stands for a card
    OBJECT_BYTES = 16,      // finding and marking an object, beside reading its slots
    BLOCK_BYTES = 1024,     // sweeping a block, however small
    STOPS_APART = 20,       // crowded stops should be this many times their length apart
};

// A share of n is one part in n. The room is what lies between the live bytes and the ceiling.
enum {
    // Assists begin while this share of the room is left, so that they can end a late cycle below the ceiling.
    CATCH_UP_SHARE = 8,
    // A full cycle starts with at least this share of the room left, since a burst may outdo the measured rate.
    BURST_SHARE = 16,
    // The ceiling stays this share below the hard limit, which also counts the free cells of blocks in use.
    LIMIT_MARGIN_SHARE = 16,
    // With less room than this share of the hard limit, early cycles would run back to back and gain nothing.
    CRAMPED_SHARE = 16,
    // Once the nursery has shrunk below both of these shares, a full cycle frees more for its cost than a young one.
    NURSERY_SHARE_OF_ROOM = 8,
    NURSERY_SHARE_OF_WANTED = 4,
};

static void measure_burden(lull_pacer *pacer, const lull_cycle_measure *cycle) {
    pacer->young_burden_bytes = cycle->full ? cycle->pause_root_bytes : cycle->root_bytes;
    // Blocks that are well filled cost little beside their objects.
    if (cycle->full)
        pacer->full_burden_bytes = cycle->root_bytes - cycle->pause_root_bytes +
                                   lull_most(cycle->kept_blocks * BLOCK_BYTES - cycle->old_bytes / 2, 0);
    int64_t change_ns = cycle->crowded_stop_ns - pacer->crowded_stop_ns;
    pacer->crowded_stop_ns += change_ns / 8;
}

static int64_t crowding_bytes(const lull_pacer *pacer) {
    double bytes = pacer->bytes_per_ns * (double)pacer->crowded_stop_ns * STOPS_APART;
    return bytes < MOST_CROWDING_BYTES ? (int64_t)bytes : MOST_CROWDING_BYTES;
}

int64_t lull_pacer_burden_bytes(const lull_pacer *pacer) {
    return lull_most(pacer->young_burden_bytes + pacer->full_burden_bytes + crowding_bytes(pacer) - FREE_BURDEN_BYTES,
                     0);
}

// Whether the remembered set was much of a young cycle's work, and a full one would have freed more for the same.
static bool remembering_was_wasted(const lull_pacer *pacer, const lull_cycle_measure *cycle, int64_t promoted_bytes) {
    int64_t remembered_work = cycle->remembered_bytes * REMEMBERED_WEIGHT;
    double young_work = (double)(remembered_work + promoted_bytes),
           full_work = (double)(cycle->old_bytes + pacer->full_burden_bytes);
    double full_gain = (double)lull_most(cycle->trigger_bytes - cycle->old_bytes, cycle->trigger_bytes / 2);
    return remembered_work > promoted_bytes / 2 && young_work * full_gain > full_work * (double)cycle->swept_bytes;
}

void lull_pacer_measure(lull_pacer *pacer, const lull_cycle_measure *cycle) {
    measure_burden(pacer, cycle);
    double rate = (double)(cycle->allocated_bytes - pacer->flip_allocated_bytes) /
                  (double)lull_most(cycle->start_ns - pacer->flip_ns, 1);
    pacer->bytes_per_ns = rate > pacer->bytes_per_ns ? rate : (rate + pacer->bytes_per_ns) / 2;
    pacer->outside_per_ns = (double)cycle->outside_bytes / (double)lull_most(cycle->start_ns - pacer->flip_ns, 1);
    pacer->young_after_bytes = lull_most(pacer->young_after_bytes - cycle->outside_bytes, 0);
    pacer->flip_allocated_bytes = cycle->allocated_bytes;
    pacer->flip_ns = cycle->start_ns;

    int64_t promoted_bytes = cycle->old_bytes - pacer->old_bytes;
    pacer->old_bytes = cycle->old_bytes;
    pacer->old_leaf_bytes = cycle->old_leaf_bytes;
    pacer->old_count = cycle->old_count;
    if (cycle->full) {
        pacer->full_ns = cycle->end_ns - cycle->start_ns;
        pacer->forgone_cycles -= pacer->forgone_cycles > 0;
    } else if (cycle->is_automatic && remembering_was_wasted(pacer, cycle, promoted_bytes)) {
        pacer->forgoings += pacer->forgoings < MOST_FORGOINGS;
        pacer->forgone_cycles = 1U << pacer->forgoings >> 1;
    } else if (promoted_bytes > MOST_KEPT_PER_FREED * cycle->swept_bytes) {
        pacer->backoffs += pacer->backoffs < MOST_BACKOFFS;
        pacer->young_after_bytes =
            cycle->allocated_bytes + (lull_least(promoted_bytes, NURSERY_BYTES) << pacer->backoffs);
    } else {
        pacer->backoffs = pacer->forgoings = 0;
    }
}

static double bytes_during_full(const lull_pacer *pacer) { return pacer->bytes_per_ns * (double)pacer->full_ns; }

int64_t lull_pacer_unassisted_bytes(const lull_pacer *pacer, bool full, int64_t room_bytes) {
    double expected = bytes_during_full(pacer), allowed = expected * (1 + LENGTH_MARGIN);
    int64_t latest = room_bytes - room_bytes / CATCH_UP_SHARE;
    if (!full || expected >= (double)latest) return room_bytes / 2;
    return allowed < (double)latest ? lull_most((int64_t)allowed, room_bytes / 2) : latest;
}

// The heap size at which a full cycle starts. It leaves room for what will be allocated during the cycle.
static int64_t full_start(const lull_pacer *pacer, const lull_pacer_input *input, int64_t ceiling_bytes) {
    int64_t room = ceiling_bytes - input->live_bytes;
    bool cramped = ceiling_bytes < input->target_bytes && room < input->limit_bytes / CRAMPED_SHARE;
    if (!input->pacing || room <= 0 || cramped) return input->trigger_bytes;
    double runway = bytes_during_full(pacer) * (1 + 2 * LENGTH_MARGIN);
    // With a runway of more than half of the room, cycles would run back to back.
    int64_t runway_bytes = runway < (double)room / 2 ? lull_most((int64_t)runway, room / BURST_SHARE) : room / 2;
    return lull_least(input->trigger_bytes, ceiling_bytes - runway_bytes);
}

static int64_t wanted_nursery_bytes(const lull_pacer *pacer, const lull_pacer_input *input, int64_t room_bytes) {
    int64_t most = NURSERY_BYTES * lull_most(input->threads, 1);
    double lasting = (pacer->bytes_per_ns + pacer->outside_per_ns) * NURSERY_NS;
    int64_t for_size = lull_most(pacer->old_bytes / 2, room_bytes / NURSERY_SHARE_OF_ROOM);
    int64_t wanted =
        lasting < (double)most ? lull_clamp(lull_most((int64_t)lasting, for_size), SMALL_NURSERY_BYTES, most) : most;
    return lull_most(wanted, 4 * pacer->young_burden_bytes + crowding_bytes(pacer));
}

// Half of what is free is left for the allocation that goes on during the young cycle. 0 if old objects
// have taken so much of the room that a full cycle is due instead.
static int64_t nursery_bytes(const lull_pacer *pacer, const lull_pacer_input *input, const lull_plan *plan) {
    int64_t top = lull_least(input->trigger_bytes, plan->ceiling_bytes);
    int64_t old_bytes = lull_add_saturating(pacer->old_bytes, input->external_bytes);
    if (!input->generational || pacer->forgone_cycles || old_bytes >= lull_least(top, plan->full_at_heap_bytes))
        return 0;
    int64_t room = top - lull_least(input->live_bytes, top);
    int64_t wanted = wanted_nursery_bytes(pacer, input, room), nursery = lull_least((top - old_bytes) / 2, wanted);
    int64_t worthwhile = lull_least(room / NURSERY_SHARE_OF_ROOM, wanted / NURSERY_SHARE_OF_WANTED);
    return nursery < lull_most(worthwhile, LEAST_NURSERY_BYTES) ? 0 : nursery;
}

// Objects with no slots cost almost nothing to mark, so a heap of them needs less room to pay for a cycle.
static int64_t thrifty_trigger(const lull_pacer *pacer, const lull_pacer_input *input) {
    if (!input->pacing || !input->least_trigger_bytes || !pacer->old_bytes || input->trigger_bytes <= input->live_bytes)
        return input->trigger_bytes;
    double unscanned = (double)(pacer->old_leaf_bytes - pacer->old_count * OBJECT_BYTES) / (double)pacer->old_bytes;
    double spared = fmin(fmax(unscanned, 0), 1 - LEAST_ROOM_SHARE);
    // The share is of the room that the objects earned, and not that of a burden or of external bytes.
    int64_t room = lull_least(input->trigger_bytes - input->live_bytes, input->live_bytes - input->external_bytes);
    return lull_least(
        input->trigger_bytes,
        lull_most(input->trigger_bytes - (int64_t)((double)lull_most(room, 0) * spared), input->least_trigger_bytes));
}

lull_plan lull_pacer_plan(const lull_pacer *pacer, const lull_pacer_input *given) {
    lull_pacer_input thrifty = *given, *input = &thrifty;
    thrifty.trigger_bytes = thrifty_trigger(pacer, given);
    // The heap's size counts external bytes, and the hard limit does not.
    int64_t limit_bytes =
        lull_add_saturating(input->limit_bytes - input->limit_bytes / LIMIT_MARGIN_SHARE, input->external_bytes);
    lull_plan plan = {.ceiling_bytes = lull_least(input->target_bytes, limit_bytes),
                      .young_at_allocated_bytes = INT64_MAX};
    plan.full_at_heap_bytes = full_start(pacer, input, plan.ceiling_bytes);
    int64_t nursery = nursery_bytes(pacer, input, &plan), due_bytes = pacer->flip_allocated_bytes + nursery;
    if (!nursery) return plan;
    plan.young_at_allocated_bytes = lull_most(due_bytes, pacer->young_after_bytes);
    // While young cycles keep the heap down, young garbage is no reason to start a full one early.
    if (due_bytes >= pacer->young_after_bytes && input->pacing)
        plan.full_at_heap_bytes = lull_least(input->trigger_bytes, plan.ceiling_bytes);
    return plan;
}
