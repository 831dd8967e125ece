// The two ways in which a cycle reads roots. Each is shown them as a lull_root_visitor.
#ifndef LULL_CORE_MARKING_ROOT_READERS_H
#define LULL_CORE_MARKING_ROOT_READERS_H

#include "core/marking/roots.h"
#include "core/marking/snapshot_log.h"

// For a pause or a duty, which keep a thread waiting: it only copies the words, and leaves the rest to the markers.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer tracer;
    lull_marking *marking;
    lull_root_kind kind; // of the slots that it is being shown
    lull_chunk *chunk;   // that it is filling, or NULL
    size_t words;        // that it was shown
} lull_root_copier;

lull_root_copier lull_root_copier_for(lull_marking *marking);
void lull_root_copier_finish(lull_root_copier *copier);

// For roots that are read beside the mutators: it logs only the condemned, so it needs little memory however many
// there are.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer tracer;
    lull_snapshot_log *log;
    lull_root_kind kind;
    uint64_t references[LULL_ROOT_KINDS]; // words that refer to an object
    size_t words;
} lull_root_logger;

lull_root_logger lull_root_logger_for(lull_snapshot_log *log);

#endif
