// What the fragment of step 3 in docs/embedding.md takes from the program of step 1.
#include <assert.h>

typedef struct pair {
    long number;
    struct pair *next;
} pair;

static lull_type pair_type;

static void check(bool ok) {
    if (!ok) fprintf(stderr, "%s\n", lull_last_error());
    assert(ok);
}

static pair *new_pair(lull_thread *own, long number) {
    pair *made = lull_alloc(own, pair_type, sizeof *made);
    check(made != NULL);
    made->number = number;
    return made;
}
