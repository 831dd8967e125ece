#include "api/heap_files.h"

#include <errno.h>
#include <string.h>

#include "core/inspect/snapshot.h"

enum { SNAPSHOT_AWAITED, SNAPSHOT_UNDER_WAY, SNAPSHOT_DONE };

static lull_result fail_to_write(const char *name, const char *path, int error) {
    const char *why =
        error == ESTALE ? "a trace callback changed its report while the world was stopped" : lull_output_error(error);
    return lull_fail(error == ENOMEM ? LULL_NO_MEMORY : LULL_SYSTEM, "%s: cannot write to \"%.500s\": %s", name, path,
                     why);
}

// A child of fork adds its process id, as it does for a trace.
static void own_path(char out[PATH_MAX + 16], const lull_heap_files *files, const char *path) {
    (void)snprintf(out, PATH_MAX + 16, files->is_child ? "%s.%d" : "%s", path, getpid());
}

// ---- The profile ----

typedef struct {
    lull_profile *profile;
    const char *name, *path;
    const lull_output_file *open_file; // or NULL, to open the path
} profile_call;

static int write_data(const profile_call *call, const lull_profile_data *data) {
    if (call->open_file) return lull_pprof_write(data, call->open_file->fd);
    lull_output_file file;
    int error = lull_output_file_open(&file, call->path);
    if (error) return error;
    error = lull_pprof_write(data, file.fd);
    int closing_error = lull_output_file_close(&file);
    return error ? error : closing_error;
}

static lull_result write_profile(const profile_call *call) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lull_profile_data copy;
    lull_result result = lull_profile_copy(call->profile, &copy);
    int error = result == LULL_OK ? write_data(call, &copy) : 0;
    if (error) result = fail_to_write(call->name, call->path, error);
    lull_profile_data_free(&copy);
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

lull_result lull_heap_files_write_profile(lull_heap_files *files, const char *name, const char *path) {
    return write_profile(&(profile_call){.profile = files->profile, .name = name, .path = path});
}

// A child of fork that has allocated nothing to speak of leaves no file.
void lull_heap_files_finish(lull_heap_files *files) {
    if (!atomic_exchange_explicit(&files->wants_profile, false, memory_order_relaxed)) return;
    if (files->is_child && lull_profile_sampled_bytes(files->profile) == files->sampled_at_fork_bytes) return;
    char path[PATH_MAX + 16];
    own_path(path, files, files->profile_file.path);
    profile_call call = {files->profile, "heap_profile", path, files->has_profile_file ? &files->profile_file : NULL};
    lull_result result = write_profile(&call);
    if (result != LULL_OK && result != LULL_WRONG_STATE) lull_warn("%s", lull_last_error());
}

// ---- The snapshot ----

typedef struct {
    const lull_mutators *mutators;
    const char *path;
    int (*open)(lull_output_file *file, const char *path);
    lull_output_file file;
    int error;
} snapshot_call;

static void *open_snapshot(void *data) {
    snapshot_call *call = data;
    call->error = call->open(&call->file, call->path);
    return NULL;
}

static void take_snapshot(void *data) {
    snapshot_call *call = data;
    lull_heap_snapshot snapshot;
    lull_heap_snapshot_begin(&snapshot, call->mutators->marking->memory);
    lull_root_set_visit(call->mutators->roots, &snapshot.visitor);
    call->error = lull_heap_snapshot_finish(&snapshot, call->file.fd);
}

// Half a snapshot opens nowhere, and may have filled the disk.
static void *close_snapshot(void *data) {
    snapshot_call *call = data;
    if (call->error && call->file.regular) unlink(call->file.path);
    int error = lull_output_file_close(&call->file);
    if (!call->error) call->error = error;
    return NULL;
}

static lull_result write_snapshot(lull_heap_files *files, lull_thread *self, const char *name, snapshot_call *call) {
    LULL_STALL(LULL_DELAY_INSPECT, name, 0);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lull_call_native(self, open_snapshot, call);
    if (!call->error) {
        lull_control_hurry(call->mutators->control);
        lull_inspect(files->inspections, self, take_snapshot, call);
        lull_call_native(self, close_snapshot, call);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return call->error ? fail_to_write(name, call->path, call->error) : LULL_OK;
}

lull_result lull_heap_files_write_snapshot(lull_heap_files *files, lull_thread *self, const char *name,
                                           const char *path) {
    return write_snapshot(files, self, name,
                          &(snapshot_call){.mutators = self->mutators, .path = path, .open = lull_output_file_open});
}

// Other threads that fail meanwhile wait, since what a program does next may be to drop its data or to exit.
void lull_heap_files_at_limit(lull_heap_files *files, lull_thread *self) {
    _Atomic int *state = &files->snapshot_state;
    int awaited = SNAPSHOT_AWAITED;
    if (!atomic_compare_exchange_strong_explicit(state, &awaited, SNAPSHOT_UNDER_WAY, memory_order_relaxed,
                                                 memory_order_relaxed)) {
        if (awaited == SNAPSHOT_DONE) return;
        LULL_STALL(LULL_DELAY_INSPECT, "heap_snapshot", 0);
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        while (atomic_load_explicit(state, memory_order_relaxed) != SNAPSHOT_DONE) lull_sleep_ns(self, LULL_MS);
        pthread_setcancelstate(cancel_state, NULL);
        return;
    }
    char path[PATH_MAX + 16];
    own_path(path, files, files->snapshot_path);
    snapshot_call call = {.mutators = self->mutators, .path = path, .open = lull_output_file_open_free};
    if (write_snapshot(files, self, "heap_snapshot", &call) == LULL_OK)
        lull_warn("the heap is at its limit, and \"%s\" has a snapshot of it",
                  call.file.regular ? call.file.path : path);
    else
        lull_warn("%s", lull_last_error());
    atomic_store_explicit(state, SNAPSHOT_DONE, memory_order_relaxed);
}

// ---- Their life cycle ----

static lull_result check_apart(const lull_settings *settings) {
    const char *const names[] = {"log", "trace", "heap_profile", "heap_snapshot"};
    const char *const paths[] = {settings->log, settings->trace, settings->heap_profile, settings->heap_snapshot};
    for (size_t i = 1; i < sizeof paths / sizeof *paths; i++)
        for (size_t other = 0; other < i; other++)
            if (lull_paths_check_apart(names[other], paths[other], names[i], paths[i]) != LULL_OK) return LULL_INVALID;
    return LULL_OK;
}

lull_result lull_heap_files_open(lull_heap_files *files, const lull_settings *settings) {
    lull_result result = check_apart(settings);
    if (result == LULL_OK && settings->heap_snapshot[0])
        result = lull_path_for_later(files->snapshot_path, "heap_snapshot", settings->heap_snapshot);
    if (result != LULL_OK || !settings->heap_profile[0]) return result;
    int error = lull_output_file_open_free(&files->profile_file, settings->heap_profile);
    if (error) return fail_to_write("heap_profile", settings->heap_profile, error);
    files->has_profile_file = true;
    lull_flag_set(&files->wants_profile, true);
    lull_profile_begin(files->profile, settings->heap_profile_period_bytes);
    return LULL_OK;
}

void lull_heap_files_after_fork(lull_heap_files *files) {
    if (files->has_profile_file) close(files->profile_file.fd);
    if (!files->profile_file.regular) lull_flag_set(&files->wants_profile, false);
    files->has_profile_file = false;
    files->is_child = true;
    files->sampled_at_fork_bytes = lull_profile_sampled_bytes(files->profile);
    atomic_store_explicit(&files->snapshot_state, SNAPSHOT_AWAITED, memory_order_relaxed);
}

void lull_heap_files_close(lull_heap_files *files) {
    if (files->has_profile_file) lull_output_file_close(&files->profile_file);
    lull_profile_end(files->profile);
}
