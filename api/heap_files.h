// The files of a heap's profile and snapshots, whether a call or the settings ask for them.
#ifndef LULL_API_HEAP_FILES_H
#define LULL_API_HEAP_FILES_H

#include "settings/settings.h"
#include "stats/output_file.h"
#include "threads/collector/inspections.h"
#include "threads/mutator/mutators.h"

// Guard: fixed at creation, and in a child of fork before it has a second thread.
typedef struct {
    lull_profile *profile;
    lull_inspections *inspections;
    lull_output_file profile_file;
    bool has_profile_file, is_child;
    int64_t sampled_at_fork_bytes;
    _Atomic bool wants_profile;   // relaxed: the first to exchange it writes the file
    char snapshot_path[PATH_MAX]; // absolute; empty for none
    _Atomic int snapshot_state;   // relaxed: it only says who writes and who waits
} lull_heap_files;

// Before the log and the trace are opened, since it checks that all four are apart.
lull_result lull_heap_files_open(lull_heap_files *files, const lull_settings *settings);
void lull_heap_files_after_fork(lull_heap_files *files);
void lull_heap_files_at_limit(lull_heap_files *files, lull_thread *self); // if there is a snapshot_path
void lull_heap_files_finish(lull_heap_files *files);                      // writes the profile, unless that is done
void lull_heap_files_close(lull_heap_files *files);

// name is the call's, for errors. The first blocks, and the second is a safepoint.
lull_result lull_heap_files_write_profile(lull_heap_files *files, const char *name, const char *path);
lull_result lull_heap_files_write_snapshot(lull_heap_files *files, lull_thread *self, const char *name,
                                           const char *path);

#endif
