#include "core/marking/grey.h"

#include "base/check.h"
#include "base/counter.h"
#include "base/race_window.h"

void lull_grey_init(lull_grey *grey) { *grey = (lull_grey){.stage = LULL_STAGE_IDLE, .lock = LULL_MUTEX}; }

static bool is_quiet(const lull_grey *grey) {
    return !lull_grey_has_active_marker(grey) && !lull_grey_chunk_count(grey) && !lull_flag(&grey->has_unscanned) &&
           !atomic_load_explicit(&grey->undecided, memory_order_relaxed);
}

void lull_grey_move(lull_grey *grey, lull_stage from, lull_stage to) {
    lull_lock(&grey->lock);
    LULL_CHECK(lull_grey_stage(grey) == from && to == (from + 1) % (LULL_STAGE_IDLE + 1));
    LULL_CHECK_RULE("GREY-END", to != LULL_STAGE_ENDING && to != LULL_STAGE_DECIDED);
    LULL_CHECK(from == LULL_STAGE_ROOTS ? !lull_grey_has_active_marker(grey) : is_quiet(grey));
    atomic_store_explicit(&grey->stage, to, memory_order_release);
    lull_unlock(&grey->lock);
}

void lull_grey_restart(lull_grey *grey) {
    lull_lock(&grey->lock);
    LULL_CHECK(lull_grey_takes_logs(grey) && !lull_grey_has_active_marker(grey));
    atomic_store_explicit(&grey->stage, LULL_STAGE_ROOTS, memory_order_release);
    grey->exclusive = false;
    lull_unlock(&grey->lock);
}

void lull_grey_after_fork(lull_grey *grey) {
    atomic_store_explicit(&grey->active, 0, memory_order_relaxed);
    for (lull_offer *offer = grey->offers; offer < grey->offers + LULL_OFFERS; offer++)
        atomic_store_explicit(&offer->state, LULL_OFFER_EMPTY, memory_order_relaxed);
    grey->sleepers = 0;
    grey->resting = false;
    grey->exclusive = lull_grey_stage(grey) != LULL_STAGE_IDLE;
}

// Returns the stage that it found.
static lull_stage leave_ending(lull_grey *grey, lull_stage to) {
    lull_stage found = LULL_STAGE_ENDING;
    atomic_compare_exchange_strong_explicit(&grey->stage, &found, to, memory_order_acq_rel, memory_order_acquire);
    return found;
}

bool lull_grey_admits_revival(lull_grey *grey) {
    lull_stage stage = lull_grey_stage(grey);
    LULL_RACE_WINDOW("reviving");
    if (stage == LULL_STAGE_ENDING) stage = leave_ending(grey, LULL_STAGE_MARKING);
    return stage < LULL_STAGE_DECIDED;
}

bool lull_grey_open_for_log(lull_grey *grey) {
    lull_lock(&grey->lock);
    if (lull_grey_admits_revival(grey)) return true;
    lull_unlock(&grey->lock);
    return false;
}

static void add(lull_grey *grey, lull_chunk *chunk) {
    LULL_ASSERT(lull_grey_stage(grey) != LULL_STAGE_IDLE && lull_chunk_count(chunk));
    lull_chunk **list = chunk->content == LULL_CHUNK_CALLBACKS ? &grey->callbacks : &grey->shared;
    chunk->next = *list;
    *list = chunk;
    atomic_store_explicit(&grey->chunk_count, lull_grey_chunk_count(grey) + 1, memory_order_relaxed);
}

// It fills up the newest chunk if it can, so that many short logs take no more memory than one long one.
bool lull_grey_add_log(lull_grey *grey, lull_chunks *chunks, lull_log_kind kind, const uintptr_t *objects,
                       size_t count) {
    bool holds = kind != LULL_LOG_OF_ROOTS && lull_flag(&grey->holding);
    lull_chunk *newest = holds ? grey->held[kind] : grey->shared;
    if (newest && newest->content == LULL_CHUNK_SNAPSHOT && lull_chunk_count(newest) + count <= LULL_CHUNK_ENTRIES) {
        lull_chunk_append(newest, objects, count);
        return true;
    }
    lull_chunk *chunk = lull_chunk_new(chunks, LULL_CHUNK_SNAPSHOT, objects, count);
    if (chunk && holds) {
        chunk->next = newest;
        grey->held[kind] = chunk;
    } else if (chunk) {
        add(grey, chunk);
    }
    return chunk;
}

// Only the newest chunk can still change, so the rest are read with no lock.
bool lull_grey_holds_a_read(lull_grey *grey, bool (*test)(void *, size_t), void *data) {
    lull_lock(&grey->lock);
    const lull_chunk *chunk = grey->held[LULL_LOG_OF_READS];
    size_t count = chunk ? lull_chunk_count(chunk) : 0;
    lull_unlock(&grey->lock);
    for (; chunk; chunk = chunk->next, count = chunk ? lull_chunk_count(chunk) : 0)
        for (size_t i = 0; i < count; i++)
            if (test(data, chunk->entries[i])) return true;
    return false;
}

// With chunks, it frees them.
static void end_holding(lull_grey *grey, lull_chunks *chunks) {
    lull_lock(&grey->lock);
    lull_flag_set(&grey->holding, false);
    for (lull_chunk **list = grey->held, *chunk; list < grey->held + LULL_LOG_OF_ROOTS; list++) {
        while ((chunk = *list)) {
            *list = chunk->next;
            if (chunks)
                lull_chunk_free(chunks, chunk);
            else
                add(grey, chunk);
        }
    }
    lull_grey_close(grey);
}

void lull_grey_release_held(lull_grey *grey) { end_holding(grey, NULL); }

void lull_grey_drop_held(lull_grey *grey, lull_chunks *chunks) { end_holding(grey, chunks); }

static bool assists_can_go_on(const lull_grey *grey) { return grey->shared || lull_grey_has_active_marker(grey); }

void lull_grey_close(lull_grey *grey) {
    bool wake = grey->sleepers || (grey->resting && !assists_can_go_on(grey));
    lull_unlock(&grey->lock);
    if (wake) lull_condition_announce(&grey->changed);
}

void lull_grey_publish(lull_grey *grey, lull_chunk *chunk) {
    lull_lock(&grey->lock);
    add(grey, chunk);
    lull_grey_close(grey);
}

static void activate(lull_grey *grey, bool *active) {
    if (!*active) atomic_fetch_add_explicit(&grey->active, 1, memory_order_relaxed);
    *active = true;
}

lull_chunk *lull_grey_take(lull_grey *grey, bool may_call_back, bool *active) {
    if (!lull_grey_chunk_count(grey)) return NULL;
    lull_lock(&grey->lock);
    lull_chunk **list = may_call_back && grey->callbacks ? &grey->callbacks : &grey->shared;
    lull_chunk *chunk = grey->exclusive || lull_grey_stage(grey) == LULL_STAGE_ROOTS ? NULL : *list;
    if (chunk) {
        *list = chunk->next;
        atomic_store_explicit(&grey->chunk_count, lull_grey_chunk_count(grey) - 1, memory_order_relaxed);
        activate(grey, active);
    }
    lull_unlock(&grey->lock);
    LULL_RACE_WINDOW("chunk taken");
    return chunk;
}

bool lull_grey_enter(lull_grey *grey, bool alone, bool *active) {
    lull_lock(&grey->lock);
    bool entered = !alone || !lull_grey_has_active_marker(grey);
    if (entered) {
        grey->exclusive = alone;
        activate(grey, active);
    }
    lull_unlock(&grey->lock);
    return entered;
}

void lull_grey_leave(lull_grey *grey, bool *active) {
    if (!*active) return;
    *active = false;
    LULL_RACE_WINDOW("marker leaving");
    lull_lock(&grey->lock);
    LULL_CHECK(lull_grey_has_active_marker(grey));
    atomic_fetch_sub_explicit(&grey->active, 1, memory_order_relaxed);
    grey->exclusive = false;
    lull_grey_close(grey);
}

static void sleep_until_changed(lull_grey *grey) {
    grey->sleepers++;
    lull_condition_wait(&grey->changed, &grey->lock, LULL_NEVER);
    grey->sleepers--;
}

bool lull_grey_await_work(lull_grey *grey) {
    lull_lock(&grey->lock);
    while (lull_grey_has_active_marker(grey) && !lull_grey_chunk_count(grey)) sleep_until_changed(grey);
    bool has_work = lull_grey_chunk_count(grey);
    lull_unlock(&grey->lock);
    return has_work;
}

bool lull_grey_rest(lull_grey *grey, int64_t deadline_ns) {
    lull_lock(&grey->lock);
    grey->resting = true;
    if (assists_can_go_on(grey)) lull_condition_wait(&grey->changed, &grey->lock, deadline_ns);
    grey->resting = false;
    bool goes_on = assists_can_go_on(grey);
    lull_unlock(&grey->lock);
    return goes_on;
}

void lull_grey_await_quiet(lull_grey *grey) {
    lull_lock(&grey->lock);
    while (lull_grey_has_active_marker(grey)) sleep_until_changed(grey);
    lull_unlock(&grey->lock);
}

bool lull_grey_begin_ending(lull_grey *grey) {
    lull_lock(&grey->lock);
    LULL_CHECK_RULE("SNAPSHOT-KEPT", lull_grey_stage(grey) == LULL_STAGE_MARKING && !lull_flag(&grey->holding));
    bool quiet = is_quiet(grey);
    if (quiet) atomic_store_explicit(&grey->stage, LULL_STAGE_ENDING, memory_order_release);
    lull_unlock(&grey->lock);
    LULL_RACE_WINDOW("ending begun");
    return quiet;
}

bool lull_grey_finish_ending(lull_grey *grey) {
    LULL_RACE_WINDOW("ending");
    lull_lock(&grey->lock);
    bool ended = leave_ending(grey, LULL_STAGE_DECIDED) == LULL_STAGE_ENDING;
    LULL_CHECK_RULE("GREY-END", !ended || is_quiet(grey));
    for (const lull_offer *offer = grey->offers; ended && offer < grey->offers + LULL_OFFERS; offer++)
        LULL_CHECK_RULE("OFFER-HELD", atomic_load_explicit(&offer->state, memory_order_relaxed) == LULL_OFFER_EMPTY);
    lull_unlock(&grey->lock);
    return ended;
}
