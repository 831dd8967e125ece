#include "bench/weak/subjects.h"

#include <stdlib.h>

void require(bool ok) {
    if (ok) return;
    fprintf(stderr, "bench-weak: %s\n", lull_last_error());
    exit(1);
}

static void keep(bench *state, size_t index, void *entry) {
    require(entry);
    lull_store(state->self, state->entries, &state->entries[index], entry);
}

static void add_nothing(bench *state, size_t index) { keep(state, index, state->keys); }

static void add_weak(bench *state, size_t index) { keep(state, index, lull_weak_new(state->self, state->keys[index])); }

static void add_ephemeron(bench *state, size_t index) {
    keep(state, index, lull_ephemeron_new(state->self, state->keys[index], state->keys[index]));
}

// A chain that jumps about, since the stride is a prime that divides no count. Later entries are not in it.
static void add_link(bench *state, size_t index) {
    size_t next = index < state->count ? (index + 7919) % state->count : index;
    keep(state, index, lull_ephemeron_new(state->self, state->keys[index], state->keys[next]));
}

static void keep_first_key(bench *state) {
    lull_fill(state->self, state->keys, state->keys + 1, NULL, state->count - 1);
}

static void add_to_map(bench *state, size_t index) {
    require(lull_weak_map_put(state->self, state->map, state->keys[index], state->keys[index]) == LULL_OK);
}

static uint64_t index_of(const void *key, void *data) {
    (void)data;
    return *(const size_t *)key;
}

static bool same_index(const void *member, const void *key, void *data) {
    return index_of(member, data) == index_of(key, data);
}

const lull_intern_options by_index = {.hash = index_of, .equal = same_index};

static void add_to_set(bench *state, size_t index) {
    require(lull_intern_set_add(state->self, state->set, state->keys[index], state->keys[index]));
}

static void add_handle(bench *state, size_t index) {
    keep(state, index, lull_handle_new(state->self, state->keys[index]));
}

static void free_handle(bench *state, size_t index) { lull_handle_free(state->self, state->entries[index]); }

static void do_nothing(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

static void add_finalizer(bench *state, size_t index) {
    require(lull_finalizer_add(state->self, state->keys[index], do_nothing, NULL, 0) == LULL_OK);
}

static void add_finalizer_with_object(bench *state, size_t index) {
    unsigned flags = LULL_FINALIZE_WITH_OBJECT;
    require(lull_finalizer_add(state->self, state->keys[index], do_nothing, NULL, flags) == LULL_OK);
}

static void drop_keys(bench *state) { lull_fill(state->self, state->keys, state->keys, NULL, state->count); }

const subject subjects[] = {
    {"keys alone", add_nothing, NULL, NULL},
    {"weak references", add_weak, NULL, NULL},
    {"ephemerons", add_ephemeron, NULL, NULL},
    {"ephemeron chain", add_link, NULL, keep_first_key},
    {"weak map", add_to_map, NULL, NULL},
    {"intern set", add_to_set, NULL, NULL},
    {"handles", add_handle, free_handle, NULL},
    {"finalizers", add_finalizer, NULL, NULL},
    {"queued finalizers", add_finalizer_with_object, NULL, drop_keys},
};
const size_t subject_count = sizeof subjects / sizeof *subjects;
