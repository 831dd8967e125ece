// Stresses stops by signal, through Boehm's interface. Threads rewrite a shared graph of checksummed objects and never
// poll. Between steps they take the C library's locks, block, come and go, and fork.
//
// Usage: signals SECONDS [SEED]
#define GC_THREADS
#include <errno.h>
#include <gc/gc.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

// The locks of AddressSanitizer's malloc do not survive a fork.
#ifdef __SANITIZE_ADDRESS__
enum { UNDER_ASAN = true };
#else
enum { UNDER_ASAN = false };
#endif

// ThreadSanitizer holds a signal back while a thread waits for the loader, and lets no child of fork start a thread.
#ifdef __SANITIZE_THREAD__
enum { UNDER_TSAN = true };
#else
enum { UNDER_TSAN = false };
#endif

enum { THREADS = 5, SHARED = 512, OWN = 8, STEPS_PER_LIFE = 20000, MOST_DEPTH = 24, HANG_S = 60 };

// Fixed once it is published.
typedef struct node {
    struct node *child;
    uint64_t seal, words, depth;
    uint64_t payload[];
} node;

typedef struct {
    node *nodes[OWN];
    void **list; // of unused cells
    uint64_t random;
} roots;

static _Atomic(node *) shared[SHARED];       // exchanged with acquire and release
static GC_hidden_pointer weak[SHARED];       // guard: the allocation lock
static _Atomic uint64_t steps, finalized;    // relaxed
static _Thread_local uint64_t window_random; // for delays
static int64_t end_ns;                       // fixed
static FILE *sink;

// The C library leaves the loader locked in a child that is forked beside a dlopen, so the two take turns.
static atomic_flag loads_or_forks;

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "signals: line %d: %s\n", __LINE__, #condition), abort()))

static uint64_t below(roots *own, uint64_t bound) { return (lull_hash(++own->random) >> 16) % bound; }

// What the delayed build of the library calls at its race windows.
void lull_race_window(const char *name);
void lull_race_window(const char *name) {
    if (lull_hash(++window_random + (uintptr_t)name) >> 58 == 0) sched_yield();
}

static uint64_t seal_of(const node *each) {
    return lull_hash(~(uintptr_t)each + 3 * (uintptr_t)each->child + each->words);
}

static void check(const node *each) {
    for (; each; each = each->child)
        REQUIRE(each->seal == seal_of(each) && (!each->words || each->payload[each->words - 1] == each->seal));
}

static void finalize(void *object, void *data) {
    check(object);
    check(data);
    atomic_fetch_add_explicit(&finalized, 1, memory_order_relaxed);
}

static node *from_list(roots *own) {
    if (!own->list) own->list = GC_malloc_many(sizeof(node));
    void **cell = own->list;
    own->list = *cell;
    *cell = NULL;
    return (node *)cell;
}

static node *new_node(roots *own, node *child) {
    uint64_t words = below(own, 2000) ? below(own, 8) * below(own, 8) : below(own, 20000);
    if (child && child->depth >= MOST_DEPTH) child = NULL;
    size_t bytes = sizeof(node) + words * sizeof(uint64_t);
    node *fresh = !words ? from_list(own) : child ? GC_MALLOC(bytes) : GC_MALLOC_ATOMIC(bytes);
    REQUIRE(fresh && (!child || (!fresh->child && !fresh->seal)));
    *fresh = (node){child, 0, words, child ? child->depth + 1 : 0};
    fresh->seal = seal_of(fresh);
    if (words) fresh->payload[words - 1] = fresh->seal;
    return fresh;
}

// The node is only in a buffer that moves, and then only in an uncollectable object.
static node *pass_through_freed_memory(roots *own, node *kept) {
    node **buffer = GC_MALLOC(sizeof kept);
    *buffer = kept;
    buffer = GC_REALLOC(buffer, sizeof kept + below(own, below(own, 100) ? 500 : 100000));
    node **holder = GC_MALLOC_UNCOLLECTABLE(sizeof kept);
    *holder = *buffer;
    GC_FREE(buffer);
    kept = *holder;
    GC_FREE(holder);
    return kept;
}

static node *swap_weak(size_t index, node *fresh) {
    GC_alloc_lock();
    node *before = weak[index] ? GC_REVEAL_POINTER(weak[index]) : NULL;
    weak[index] = GC_HIDE_POINTER(fresh);
    REQUIRE(GC_general_register_disappearing_link((void **)&weak[index], fresh) ==
            (before ? GC_DUPLICATE : GC_SUCCESS));
    GC_alloc_unlock();
    return before;
}

static void *step_while_active(void *own) {
    check(new_node(own, ((roots *)own)->nodes[0]));
    return NULL;
}

static void *nap(void *own) {
    REQUIRE(usleep(50) == 0);
    return GC_call_with_gc_active(step_while_active, own);
}

static void use_the_c_library(roots *own) {
    char *volatile memory = malloc(2000 + below(own, 50000));
    free(memory);
    fprintf(sink, "%" PRIu64, own->random);
    if (UNDER_TSAN || below(own, 200) || atomic_flag_test_and_set(&loads_or_forks)) return;
    void *library = dlopen("libutil.so.1", RTLD_NOW);
    REQUIRE(library && dlclose(library) == 0);
    atomic_flag_clear(&loads_or_forks);
}

static void *await_child(void *child) {
    int status;
    REQUIRE(waitpid(*(pid_t *)child, &status, 0) > 0 && status == 0);
    return NULL;
}

static void fork_and_go_on(roots *own) {
    if (atomic_flag_test_and_set(&loads_or_forks)) return;
    pid_t child = fork();
    atomic_flag_clear(&loads_or_forks);
    REQUIRE(child >= 0);
    if (child) {
        GC_do_blocking(await_child, &child);
        return;
    }
    alarm(HANG_S);
    GC_gcollect();
    for (int i = 0; i < 2000; i++) own->nodes[i % OWN] = new_node(own, own->nodes[below(own, OWN)]);
    for (size_t i = 0; i < SHARED; i++) check(atomic_load(&shared[i]));
    _exit(0);
}

static void step(roots *own) {
    node **mine = &own->nodes[below(own, OWN)];
    uint64_t choice = below(own, 100000);
    check(*mine);
    errno = EDOM;
    if (choice < 50000)
        *mine = new_node(own, own->nodes[below(own, OWN)]);
    else if (choice < 80000)
        *mine = atomic_exchange_explicit(&shared[below(own, SHARED)], *mine, memory_order_acq_rel);
    else if (choice < 85000)
        *mine = pass_through_freed_memory(own, *mine);
    else if (choice < 87000)
        *mine = swap_weak(below(own, SHARED), new_node(own, *mine));
    else if (choice < 89000)
        GC_register_finalizer_no_order(new_node(own, *mine), finalize, own->nodes[0], NULL, NULL);
    REQUIRE(errno == EDOM);
    if (choice >= 89000 && choice < 99900) use_the_c_library(own);
    if (choice >= 99900 && choice < 99980) GC_do_blocking(nap, own);
    if (choice >= 99980) GC_gcollect();
    if (choice == 0 && !UNDER_TSAN && !UNDER_ASAN) fork_and_go_on(own);
}

static void *live(void *seed) {
    roots own = {.random = (uintptr_t)seed};
    int count = 0;
    for (; count < STEPS_PER_LIFE && (count % 256 || lull_now_ns() < end_ns); count++) step(&own);
    atomic_fetch_add_explicit(&steps, (uint64_t)count, memory_order_relaxed);
    return own.nodes[0];
}

// It is nearly always stopped with malloc's lock.
static void *only_malloc(void *unused) {
    while (lull_now_ns() < end_ns)
        for (size_t i = 0; i < 100; i++) {
            char *volatile memory = malloc(2000 + i);
            free(memory);
        }
    return unused;
}

int main(int argc, char **argv) {
    if (argc < 2) return fputs("Usage: signals SECONDS [SEED]\n", stderr) ? 2 : 1;
    long seconds = strtol(argv[1], NULL, 10);
    uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    end_ns = lull_now_ns() + seconds * LULL_SECOND;
    alarm((unsigned)seconds + HANG_S);
    REQUIRE((sink = fopen("/dev/null", "w")));
    GC_INIT();
    pthread_t threads[THREADS], in_malloc;
    REQUIRE(pthread_create(&in_malloc, NULL, only_malloc, NULL) == 0);
    size_t started = 0;
    for (size_t joined = 0; joined < started || !started; joined++) {
        for (; started < joined + THREADS && (!started || lull_now_ns() < end_ns); started++)
            REQUIRE(pthread_create(&threads[started % THREADS], NULL, live,
                                   (void *)lull_hash(seed + lull_hash(started))) == 0);
        void *result;
        REQUIRE(pthread_join(threads[joined % THREADS], &result) == 0);
        check(result);
    }
    REQUIRE(pthread_join(in_malloc, NULL) == 0 && finalized && GC_get_gc_no() > 2);
    printf("passed: %" PRIu64 " steps, %zu threads, %lu cycles, %" PRIu64 " finalizers\n", steps, started,
           GC_get_gc_no(), finalized);
}
