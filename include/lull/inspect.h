/* What is alive, and why. These calls are safepoints, and stop the world while they walk the heap from its
 * roots: they are for diagnosis. They collect nothing. */
#ifndef LULL_INSPECT_H
#define LULL_INSPECT_H

#include "objects.h"
#include "stats.h"

LULL_BEGIN_API

enum { LULL_CENSUS_SAMPLES = 4 };

typedef struct {
    lull_type type;
    const char *name; /* lasts as long as the heap */
    uint64_t objects;
    int64_t bytes; /* as rounded up */
    /* Some of the objects, picked at random, for lull_why_alive; then NULLs. The census does not keep them alive. */
    const void *samples[LULL_CENSUS_SAMPLES];
} lull_census_entry;

/* The objects that the roots reach, by type. */
typedef struct {
    uint64_t objects;
    int64_t bytes;
    size_t count;
    const lull_census_entry *types; /* those with a live object, the most bytes first */
    const char *heap_name;          /* the setting "name"; lasts as long as the heap */
} lull_census;

lull_result lull_census_take(lull_thread *self, lull_census **out);
lull_result lull_census_write(const lull_census *census, lull_format format, FILE *to);
void lull_census_free(lull_census *census);

typedef enum {
    LULL_ROOT_NONE,     /* nothing keeps the object alive */
    LULL_ROOT_STACK,    /* a thread's machine stack or registers, where a stale word counts too */
    LULL_ROOT_FRAME,    /* lull_frame_push */
    LULL_ROOT_CALLBACK, /* a thread's trace_roots */
    LULL_ROOT_RANGE,    /* lull_roots_add */
    LULL_ROOT_HANDLE,
    LULL_ROOT_FINALIZER, /* a finalizer's data, or the object of one that is queued */
} lull_root_kind;

typedef struct {
    const void *object; /* its start; the path does not keep it alive */
    const char *type_name;
    size_t size;
    /* Where the step before holds it, in bytes. -1 for the first step, for an ephemeron's value, and for a
     * slot in outside memory that a trace callback visits. */
    ptrdiff_t offset;
    const void *key; /* if the step before is an ephemeron: its key, whose life this one depends on */
} lull_path_step;

typedef struct {
    lull_root_kind root;
    const char *thread;          /* the name of the root's thread, or "" */
    const void *root_slot;       /* the slot or the handle; NULL on a machine stack */
    size_t length;               /* 0 with LULL_ROOT_NONE */
    const lull_path_step *steps; /* from the root's object to the one asked about */
} lull_path;

/* A shortest path from a root to the object that address lies in; LULL_INVALID if there is no such object.
 * The caller's own machine stack is the answer only when nothing else is, and the argument last of all. The
 * argument is no root for a thread with LULL_PRECISE_ROOTS. */
lull_result lull_why_alive(lull_thread *self, const void *address, lull_path **out);
/* As text or JSON. Text shortens a long run of equal steps, such as a list. */
lull_result lull_path_write(const lull_path *path, lull_format format, FILE *to);
void lull_path_free(lull_path *path);

/* Every object that the roots reach, with its type, size and references but not its contents, in the .heapsnapshot
 * format of Chrome's DevTools. The setting heap_snapshot writes one when an allocation first fails at the limit. */
lull_result lull_snapshot_write(lull_thread *self, const char *path);

LULL_END_API

#endif
