#include "threads/control/scavenger.h"

// Memory that stays free for one whole period goes back, so within two of them.
#define RELEASE_PERIOD_NS LULL_SECOND
// A twelfth of the heap outlasts most cycles' allocation, and the cap keeps it small beside a large heap.
#define READY_SHARE 12
#define MOST_READY_BYTES (INT64_C(16) << 20)

void lull_scavenger_init(lull_scavenger *scavenger, lull_marking *marking, lull_service *collector) {
    *scavenger = (lull_scavenger){.marking = marking, .collector = collector, .release_ns = LULL_NEVER};
}

void lull_scavenger_replan(lull_scavenger *scavenger) {
    int64_t heap_bytes = lull_ledger_heap_bytes(&scavenger->marking->memory->ledger);
    lull_counter_set(&scavenger->ready_bytes, lull_least(heap_bytes / READY_SHARE, MOST_READY_BYTES));
}

// No more than the heap may grow by before a cycle frees some.
static int64_t bytes_to_keep_ready(const lull_scavenger *scavenger) {
    const lull_ledger *ledger = &scavenger->marking->memory->ledger;
    int64_t wanted = lull_counter(&scavenger->ready_bytes);
    int64_t room = lull_ledger_room_bytes(ledger, true);
    return wanted < LULL_TRACT_BYTES ? 0 : lull_least(wanted, room);
}

// It tops up early: nothing is paged in during a cycle, so the reserve must be nearly whole when one starts.
void lull_scavenger_keep_ready(lull_scavenger *scavenger) {
    if (lull_pool_ready_bytes(&scavenger->marking->memory->pool) >= bytes_to_keep_ready(scavenger) / 8 * 7 ||
        lull_flag(&scavenger->wants_prefault))
        return;
    lull_flag_set(&scavenger->wants_prefault, true);
    lull_service_wake(scavenger->collector);
}

void lull_scavenger_trim(lull_scavenger *scavenger) {
    lull_page_pool *pool = &scavenger->marking->memory->pool;
    lull_pool_age(pool);
    lull_pool_release(pool, 0);
    lull_chunks_trim(&scavenger->marking->chunks);
}

void lull_scavenger_plan_release(lull_scavenger *scavenger) {
    scavenger->idle_rounds = 0;
    if (scavenger->release_ns == LULL_NEVER) scavenger->release_ns = lull_now_ns() + RELEASE_PERIOD_NS;
}

void lull_scavenger_prefault(lull_scavenger *scavenger, lull_track *track) {
    lull_memory *memory = scavenger->marking->memory;
    int64_t start_ns = lull_now_ns();
    if (lull_pool_prefault(&memory->pool, bytes_to_keep_ready(scavenger)))
        lull_record_phase(track, LULL_PHASE_PREFAULT, memory->epoch, start_ns, lull_now_ns());
    else
        lull_flag_set(&scavenger->wants_prefault, false);
    lull_scavenger_plan_release(scavenger);
}

void lull_scavenger_release(lull_scavenger *scavenger, lull_track *track) {
    lull_memory *memory = scavenger->marking->memory;
    int64_t start_ns = lull_now_ns(), allocated_bytes = lull_counter(&memory->ledger.allocated_bytes);
    int64_t committed_bytes = lull_counter(&memory->ledger.resident_bytes);
    bool allocating = allocated_bytes > scavenger->allocated_bytes;
    scavenger->allocated_bytes = allocated_bytes;
    lull_pool_release(&memory->pool, allocating ? bytes_to_keep_ready(scavenger) : 0);
    lull_pool_age(&memory->pool);
    // What two rounds have left, the system will not take: it is locked, or shares a page of the system's.
    bool released = lull_counter(&memory->ledger.resident_bytes) < committed_bytes;
    scavenger->idle_rounds = allocating || released ? 0 : scavenger->idle_rounds + 1;
    bool done = !lull_pool_ready_bytes(&memory->pool) || scavenger->idle_rounds > 1;
    if (done || !allocating) lull_chunks_trim(&scavenger->marking->chunks);
    if (released) lull_record_phase(track, LULL_PHASE_RELEASE, memory->epoch, start_ns, lull_now_ns());
    scavenger->release_ns = done ? LULL_NEVER : start_ns + RELEASE_PERIOD_NS;
}
