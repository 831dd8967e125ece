// Allocates known amounts from known functions, and exits with its heap in place. With an argument it forks first.
#include <lull.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct node {
    struct node *next;
    char payload[56];
} node;

enum { NODES_PER_MIB = (1 << 20) / sizeof(node) };

static lull_thread *self;
static lull_type entry_type, scratch_type;
static node *kept;

static node *checked(node *fresh) {
    if (!fresh) abort();
    return fresh;
}

__attribute__((noinline)) static void keep_32_mib(void) {
    for (size_t i = 0; i < 32 * NODES_PER_MIB; i++) {
        node *added = checked(lull_alloc(self, entry_type, sizeof *added));
        added->next = kept;
        kept = added;
    }
}

__attribute__((noinline)) static void drop_200_mib(void) {
    for (size_t i = 0; i < 200 * NODES_PER_MIB; i++) checked(lull_alloc(self, scratch_type, sizeof(node)));
}

int main(int count, char **arguments) {
    (void)arguments;
    lull_heap *heap;
    if (lull_heap_create(NULL, &heap) || lull_attach(heap, NULL, &self) || lull_roots_add(heap, &kept, 1) ||
        lull_type_define(heap, &(lull_layout){.name = "entry", .ref_words = 1}, &entry_type) ||
        lull_type_define(heap, &(lull_layout){.name = "scratch"}, &scratch_type) || chdir("/") != 0)
        return EXIT_FAILURE;
    keep_32_mib();
    int status;
    if (count > 1 && fork() != 0) return wait(&status) < 0 || status != 0;
    drop_200_mib();
    lull_collect(self);
    return EXIT_SUCCESS;
}
