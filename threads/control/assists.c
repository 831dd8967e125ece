#include "threads/control/assists.h"

#include <sched.h>
#include <stdlib.h>

void lull_assists_init(lull_assists *assists, lull_marking *marking, lull_sweep *sweep) {
    assists->marking = marking;
    assists->sweep = sweep;
    lull_assists_follow(assists, LULL_NO_ASSISTS);
}

void lull_assists_follow(lull_assists *assists, lull_assist_plan plan) {
    lull_counter_set(&assists->at_allocated_bytes, plan.at_allocated_bytes);
    lull_counter_set(&assists->period_bytes, plan.period_bytes);
    lull_counter_set(&assists->overflow_bytes, plan.overflow_bytes);
}

void lull_assists_count_threads(lull_assists *assists, unsigned threads, unsigned cores) {
    lull_flag_set(&assists->threads_fill_cores, threads >= cores);
}

bool lull_assists_take_over(lull_assists *assists, unsigned idle_cores) {
    bool crowded = !idle_cores && lull_counter(&assists->period_bytes) != INT64_MAX;
    bool was_crowded = atomic_exchange_explicit(&assists->crowded, crowded, memory_order_relaxed);
    return crowded && (atomic_exchange_explicit(&assists->assisted, false, memory_order_relaxed) || !was_crowded);
}

void lull_assists_end_cycle(lull_assists *assists) { lull_flag_set(&assists->crowded, false); }

static lull_ledger *ledger_of(const lull_assistant *assistant) { return &assistant->assists->marking->memory->ledger; }

void lull_assistant_destroy(lull_assistant *assistant) {
    LULL_SECTION();
    if (assistant->marker) lull_ledger_add_record(ledger_of(assistant), -(int64_t)sizeof *assistant->marker);
    free(assistant->marker);
    assistant->marker = NULL;
}

static void record(lull_assistant *assistant, int64_t start_ns) {
    int64_t end_ns = lull_now_ns();
    assistant->rested_ns = end_ns + lull_least(end_ns - start_ns, 2 * LULL_ASSIST_NS);
    lull_record_delay(assistant->track, LULL_DELAY_ASSIST, assistant->assists->marking->memory->epoch, start_ns,
                      end_ns);
}

static bool mark_a_slice(lull_assistant *assistant, int64_t start_ns) {
    lull_marking *marking = assistant->assists->marking;
    if (!lull_grey_chunk_count(&marking->grey)) return false;
    if (!assistant->marker) {
        assistant->marker = malloc(sizeof *assistant->marker);
        if (!assistant->marker) return false;
        lull_ledger_add_record(ledger_of(assistant), sizeof *assistant->marker);
        lull_marker_init(assistant->marker, marking, LULL_ASSIST_RANK);
    }
    lull_marker_run(assistant->marker, start_ns + LULL_ASSIST_NS);
    bool worked = assistant->marker->active;
    lull_marker_leave(assistant->marker);
    return worked;
}

bool lull_assist(lull_assistant *assistant) {
    lull_assists *assists = assistant->assists;
    if (!lull_grey_chunk_count(&assists->marking->grey) && !lull_sweep_pages_left(assists->sweep)) return false;
    int64_t start_ns = lull_track_now(assistant->track);
    if (!mark_a_slice(assistant, start_ns) && !lull_sweep_batch(assists->sweep)) return false;
    lull_flag_set(&assists->assisted, true);
    record(assistant, start_ns);
    return true;
}

// A thread that cannot help may have the core that the collector is waiting for.
static void yield_if_cores_are_full(lull_assistant *assistant) {
    if (!lull_flag(&assistant->assists->threads_fill_cores)) return;
    int64_t start_ns = lull_track_now(assistant->track);
    sched_yield();
    record(assistant, start_ns);
}

void lull_assist_if_due(lull_assistant *assistant, int64_t taken_bytes) {
    const lull_assists *assists = assistant->assists;
    lull_assist_plan plan = {lull_counter(&assists->at_allocated_bytes), lull_counter(&assists->period_bytes),
                             lull_counter(&assists->overflow_bytes)};
    lull_assist_reason reason = lull_assist_judge(plan, lull_counter(&assists->marking->memory->ledger.allocated_bytes),
                                                  lull_flag(&assists->crowded), taken_bytes - assistant->turn_at_bytes);
    if (reason == LULL_ASSIST_NOT_DUE || (reason != LULL_ASSIST_OVERFLOWING && lull_now_ns() < assistant->rested_ns))
        return;
    if (reason != LULL_ASSIST_IN_TURN && !lull_assist(assistant)) yield_if_cores_are_full(assistant);
    if (reason == LULL_ASSIST_IN_TURN && lull_assist(assistant)) assistant->turn_at_bytes = taken_bytes;
}
