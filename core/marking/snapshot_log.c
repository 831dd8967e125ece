#include "core/marking/snapshot_log.h"

#include "base/race_window.h"

void lull_snapshot_flush(lull_snapshot_log *log) {
    lull_core *core = log->core;
    size_t condemned = 0;
    for (size_t i = 0; i < log->count; i++) {
        size_t object = lull_arena_resolve(&core->arena, log->words[i]);
        if (lull_is_condemned(core, object)) log->words[condemned++] = object;
    }
    log->count = 0;
    if (!condemned) return;

    lull_chunk *chunk = lull_chunk_new(&core->chunks, LULL_CHUNK_SNAPSHOT, log->words, condemned);
    LULL_RACE_WINDOW("log filtered");
    if (!lull_grey_open_for_log(&core->grey)) { // by GREY-END these were integers, or are marked by now
        if (chunk) lull_chunk_free(&core->chunks, chunk);
        return;
    }
    if (chunk) lull_grey_add(&core->grey, chunk);
    for (size_t i = 0; !chunk && i < condemned; i++) lull_core_leave_unscanned(core, log->words[i]);
    lull_grey_close(&core->grey);
}

static void log_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_root_tracer *roots = (lull_root_tracer *)tracer;
    const lull_core *core = roots->log->core;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = lull_slot_read(&slots[i]);
        size_t object = lull_arena_resolve(&core->arena, word);
        roots->references += object != LULL_NO_OBJECT;
        if (lull_is_condemned(core, object)) lull_snapshot_add(roots->log, word);
    }
}

lull_root_tracer lull_root_tracer_for(lull_snapshot_log *log) { return (lull_root_tracer){{log_roots}, log, 0}; }
