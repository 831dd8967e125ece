#include "core/marking/snapshot_log.h"

#include "base/race_window.h"

void lull_snapshot_flush(lull_snapshot_log *log) {
    lull_marking *marking = log->marking;
    const lull_memory *memory = log->memory;
    size_t condemned = 0;
    for (size_t i = 0; i < log->count; i++) {
        size_t object = lull_arena_resolve(&memory->arena, log->words[i]);
        if (lull_is_condemned(memory, object)) log->words[condemned++] = object;
    }
    log->count = 0;
    if (!condemned) return;

    lull_chunk *chunk = lull_chunk_new(&marking->chunks, LULL_CHUNK_SNAPSHOT, log->words, condemned);
    LULL_RACE_WINDOW("log filtered");
    if (!lull_grey_open_for_log(&marking->grey)) { // by GREY-END these were integers, or are marked by now
        if (chunk) lull_chunk_free(&marking->chunks, chunk);
        return;
    }
    if (chunk) lull_grey_add(&marking->grey, chunk);
    for (size_t i = 0; !chunk && i < condemned; i++) lull_leave_unscanned(marking, log->words[i]);
    lull_grey_close(&marking->grey);
}

static void log_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_root_logger *roots = caa_container_of(tracer, lull_root_logger, tracer);
    const lull_memory *memory = roots->log->memory;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = lull_slot_read(&slots[i]);
        size_t object = lull_arena_resolve(&memory->arena, word);
        roots->references[roots->kind] += object != LULL_NO_OBJECT;
        if (lull_is_condemned(memory, object)) lull_snapshot_add(roots->log, word);
    }
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin) {
    lull_root_logger *roots = (lull_root_logger *)visitor;
    roots->kind = origin.kind;
    return &roots->tracer;
}

lull_root_logger lull_root_logger_for(lull_snapshot_log *log) {
    return (lull_root_logger){.visitor = {tracer_for}, .tracer = {log_roots}, .log = log};
}
