#include "core/marking/root_readers.h"

#include <string.h>
#include <urcu/compiler.h>

// What a stack costs to find and reach, beside its words.
enum { WORDS_PER_SOURCE = 16 };

static void publish_chunk(lull_root_copier *copier) {
    if (copier->chunk) lull_grey_publish(&copier->marking->grey, copier->chunk);
    copier->chunk = NULL;
}

static void copy_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_root_copier *copier = caa_container_of(tracer, lull_root_copier, tracer);
    copier->words += count;
    for (size_t now; count; slots += now, count -= now) {
        size_t filled = copier->chunk ? lull_chunk_count(copier->chunk) : 0;
        now = lull_least(count, LULL_CHUNK_ENTRIES - filled);
        if (copier->chunk)
            lull_chunk_append(copier->chunk, slots, now);
        else if ((copier->chunk = lull_chunk_new(&copier->marking->chunks, LULL_CHUNK_ROOTS, slots, now)))
            copier->chunk->root_kind = (uint8_t)copier->kind;
        else
            lull_marking_keep_words(copier->marking, slots, now);
        if (filled + now == LULL_CHUNK_ENTRIES) publish_chunk(copier);
    }
}

// A callback's slots may be written by other threads, and come one or two at a time.
static void sift_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_root_copier *copier = caa_container_of(tracer, lull_root_copier, tracer);
    const lull_arena *arena = copier->visitor.arena;
    enum { BATCH = 64 };
    uintptr_t words[BATCH];
    for (size_t done = 0, kept; done < count; copy_roots(tracer, words, kept)) {
        size_t now = lull_least(count - done, (size_t)BATCH);
        for (size_t i = 0; i < now; i++) words[i] = lull_slot_read(&slots[done++]);
        kept = lull_sift_words(arena, words, now);
        copier->words += now - kept;
    }
    explicit_bzero(words,
                   lull_least(count, (size_t)BATCH) * sizeof *words); // or a later scan of this stack would find them
}

static lull_tracer *copier_for(lull_root_visitor *visitor, lull_root_origin origin) {
    lull_root_copier *copier = (lull_root_copier *)visitor;
    if (copier->kind != origin.kind) publish_chunk(copier);
    copier->kind = origin.kind;
    copier->tracer.visit = origin.kind == LULL_ROOT_RANGE || origin.kind == LULL_ROOT_STACK ? copy_roots : sift_roots;
    return &copier->tracer;
}

lull_root_copier lull_root_copier_for(lull_marking *marking) {
    return (lull_root_copier){.visitor = {copier_for, &marking->memory->arena, 0}, .marking = marking};
}

void lull_root_copier_finish(lull_root_copier *copier) {
    publish_chunk(copier);
    copier->words += copier->visitor.stack_words;
}

static void log_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_root_logger *logger = caa_container_of(tracer, lull_root_logger, tracer);
    const lull_memory *memory = logger->log->memory;
    logger->words += count;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = lull_slot_read(&slots[i]);
        size_t object = lull_arena_resolve(&memory->arena, word);
        logger->references[logger->kind] += object != LULL_NO_OBJECT;
        if (lull_is_condemned(memory, object) && lull_snapshot_add(logger->log, word)) lull_snapshot_flush(logger->log);
    }
}

static lull_tracer *logger_for(lull_root_visitor *visitor, lull_root_origin origin) {
    lull_root_logger *logger = (lull_root_logger *)visitor;
    logger->kind = origin.kind;
    logger->words += WORDS_PER_SOURCE;
    return &logger->tracer;
}

lull_root_logger lull_root_logger_for(lull_snapshot_log *log) {
    return (lull_root_logger){.visitor = {logger_for, &log->memory->arena, 0}, .tracer = {log_roots}, .log = log};
}
