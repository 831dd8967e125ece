#include "core/marking/snapshot_log.h"

#include "base/race_window.h"

// With more chunks waiting than this, the markers are behind, and a log that repeated itself could grow without bound.
enum { BACKLOG_CHUNKS = 64 };

// Leaves the condemned objects at the start of the log, and returns how many.
static size_t sift(lull_snapshot_log *log) {
    const lull_arena *arena = &log->memory->arena;
    uint8_t condemned = log->memory->colours.condemned,
            settled = log->memory->colours.old | log->memory->colours.newborn;
    size_t suspects = 0, count = 0;
    // This loop has no branch on a side byte, so its cache misses overlap.
    for (size_t i = 0; i < log->count; i++) {
        size_t offset = log->words[suspects] = lull_word_offset(arena, log->words[i]);
        suspects += !(lull_side_get(lull_side_at(arena, offset)) & settled);
    }
    for (size_t i = 0; i < suspects; i++) {
        size_t object = lull_arena_resolve(arena, (uintptr_t)arena->base + log->words[i]);
        log->words[count] = object;
        count += (lull_object_side(arena, object) & condemned) != 0;
    }
    log->count = 0;
    return count;
}

// False if another log has it, or it is marked by now.
static bool claim(const lull_memory *memory, size_t object) {
    uint8_t *side = lull_side_at(&memory->arena, object), was = lull_side_get(side);
    while (was & memory->colours.condemned && !(was & LULL_SIDE_LOGGED))
        if (__atomic_compare_exchange_n(side, &was, was | LULL_SIDE_LOGGED, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    return false;
}

// Roots never go by the flag, since the log that set it may be one that is held back and then dropped.
static size_t drop_repeats(lull_snapshot_log *log, size_t count) {
    const lull_grey *grey = &log->marking->grey;
    bool is_wanted = lull_flag(&grey->holding) || lull_grey_chunk_count(grey) > BACKLOG_CHUNKS;
    if (!is_wanted || log->kind == LULL_LOG_OF_ROOTS || log->marking->logs_were_lost) return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (claim(log->memory, log->words[i])) log->words[kept++] = log->words[i];
    return kept;
}

void lull_snapshot_flush(lull_snapshot_log *log) {
    lull_marking *marking = log->marking;
    size_t count = drop_repeats(log, sift(log));
    LULL_RACE_WINDOW("log filtered");
    // If it is too late, then by GREY-END these were integers, or are marked by now.
    if (!count || !lull_grey_open_for_log(&marking->grey)) return;
    if (!lull_grey_add_log(&marking->grey, &marking->chunks, log->kind, log->words, count))
        for (size_t i = 0; i < count; i++) lull_leave_unscanned(marking, log->words[i]);
    lull_grey_close(&marking->grey);
}
