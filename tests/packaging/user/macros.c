// Expands the public macros and links the calls, as C and as C++.
#include <lull.h>
#include <stdio.h>
#include <string.h>

#if LULL_VERSION < 100
#error "LULL_VERSION is below that of 0.1.0"
#endif

typedef struct node {
    long value;
    struct node *next;
} node;

static lull_layout layout;

int main(void) {
    lull_heap *heap;
    lull_thread *self;
    lull_type type;
    layout.ref_words = LULL_REF(node, next);
    if (lull_heap_create(NULL, &heap) || lull_attach(heap, NULL, &self) || lull_type_define(heap, &layout, &type))
        return 1;
    node *ring = (node *)lull_alloc(self, type, sizeof *ring);
    LULL_SET(self, ring, next, ring);
    LULL_SET(self, ring->next, next, NULL);
    bool stored = layout.ref_words == 2 && !ring->next;
    lull_detach(self);

    char version[40];
    snprintf(version, sizeof version, "%d.%d.%d", LULL_VERSION / 10000, LULL_VERSION / 100 % 100, LULL_VERSION % 100);
    return lull_heap_destroy(heap) || !stored || strcmp(version, lull_version()) != 0;
}
