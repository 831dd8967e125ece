// The things whose cost bench-weak measures.
#ifndef LULL_BENCH_WEAK_SUBJECTS_H
#define LULL_BENCH_WEAK_SUBJECTS_H

#include <lull.h>

typedef struct {
    lull_heap *heap;
    lull_thread *self;
    void **keys, **entries; // these four are a frame of roots
    lull_weak_map *map;
    lull_intern_set *set;
    lull_type key_type;
    size_t count;
} bench;

typedef struct {
    const char *name;
    void (*add)(bench *state, size_t index);    // one entry for keys[index], which holds its index
    void (*remove)(bench *state, size_t index); // NULL if an entry goes with its key
    void (*built)(bench *state);                // once the first count are there; may be NULL
} subject;

extern const subject subjects[];
extern const size_t subject_count;
extern const lull_intern_options by_index;

// Ends the program with lull_last_error unless ok.
void require(bool ok);

#endif
