// The profile and the snapshot that a heap's settings ask for.
#ifndef LULL_API_HEAP_FILES_H
#define LULL_API_HEAP_FILES_H

#include "settings/settings.h"
#include "stats/output_file.h"
#include "threads/mutator/thread.h"

// Guard: fixed at creation, and in a child of fork before it has a second thread.
typedef struct {
    lull_output_file profile;
    bool has_profile_file, is_child;
    int64_t sampled_at_fork_bytes;
    _Atomic bool wants_profile;   // relaxed: the first to exchange it writes the file
    char snapshot_path[PATH_MAX]; // absolute; empty for none
    _Atomic int snapshot_state;   // relaxed: it only says who writes and who waits
} lull_heap_files;

// Before the log and the trace are opened, since it checks that all four are apart.
lull_result lull_heap_files_open(lull_heap *heap, const lull_settings *settings);
void lull_heap_files_after_fork(lull_heap *heap);
// Writes the profile, unless that is done. It also runs for every heap at exit.
void lull_heap_files_finish(lull_heap *heap);
void lull_heap_files_close(lull_heap *heap);

// A mutators' before_refusal.
void lull_snapshot_at_limit(lull_thread *self);

#endif
