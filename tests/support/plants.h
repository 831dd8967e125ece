// Ways to make a thread spend time inside Lull, one for each cause of delay that a program brings on itself.
#ifndef LULL_TESTS_SUPPORT_PLANTS_H
#define LULL_TESTS_SUPPORT_PLANTS_H

#include "nodes.h"

// What a plant that spins takes at the least.
#define PLANTED_NS (3 * LULL_MS)

typedef struct {
    lull_heap *heap;
    lull_thread *self; // designated, with LULL_PRECISE_ROOTS
    lull_type slow, bytes, array;
    lull_handle *slow_object; // every walk of the heap spins at it
    lull_handle *subject;
    lull_rc *space;
    void *counted;
} garden;

void garden_open(garden *out, lull_heap *heap, lull_thread *self);
void garden_close(garden *open);

typedef struct {
    const char *name, *cause;
    lull_delay_kind kind;
    void (*prepare)(garden *in); // may be NULL
    void (*call)(garden *in);    // one call of Lull's
} plant;
extern const plant PLANTS[]; // up to one with no name

#endif
