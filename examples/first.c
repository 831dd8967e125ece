// Builds a thousand lists and keeps only the last. The collector frees the rest while the program runs.
#include <lull.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct node {
    struct node *next;
    long value;
} node;

static void check(bool ok) {
    if (ok) return;
    fprintf(stderr, "%s\n", lull_last_error());
    exit(1);
}

int main(void) {
    lull_heap *heap;
    lull_thread *self;
    lull_type node_type;
    check(lull_heap_create(NULL, &heap) == LULL_OK);
    check(lull_attach(heap, NULL, &self) == LULL_OK); // this thread's stack is now a root
    lull_layout layout = {.name = "node", .ref_words = LULL_REF(node, next)};
    check(lull_type_define(heap, &layout, &node_type) == LULL_OK);

    node *list = NULL;
    for (long i = 0; i < 10000000; i++) {
        node *head = lull_alloc(self, node_type, sizeof *head); // zeroed, and never moved
        check(head != NULL);
        head->value = i % 10000;
        if (head->value) LULL_SET(self, head, next, list); // references go through the barrier
        list = head;
    }

    long sum = 0;
    for (const node *at = list; at; at = at->next) sum += at->value;
    printf("The last list sums to %ld.\n", sum);
    lull_stats_print(heap, stdout);
    lull_detach(self);
    check(lull_heap_destroy(heap) == LULL_OK);
}
