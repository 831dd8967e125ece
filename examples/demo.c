// A few seconds of a busy program, with the collector's progress and then its summary.
//
// Workers serve "requests": each builds a tree, and keeps some in a cache that all share. The cache
// grows and then shrinks, and the heap's target follows. Some requests open a buffer outside the heap,
// which a finalizer frees on the main thread. Try LULL_SETTINGS="mode=stop_the_world" make run.
#include <inttypes.h>
#include <lull.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { WORKERS = 3, TREE_DEPTH = 7, CACHE_SLOTS = 8192, BUFFER_BYTES = 4096, TICK_MS = 250 };

// How many slots of the cache are in use during each tick. The run lasts as long as this list.
static const unsigned cache_plan[] = {256, 512, 1024, 2048, 4096, 8192, 8192, 8192, 4096, 1024, 256, 256, 256, 256};

typedef struct tree {
    struct tree *left, *right;
    uint64_t weight; // the nodes of this tree, which shows that none was freed too early
} tree;

typedef struct {
    lull_heap *heap;
    lull_type tree_type, bytes_type;
    lull_handle *cache; // an array of trees; a handle is how a reference reaches another thread
    atomic_uint slots_in_use;
    atomic_bool finished;
    atomic_uint_least64_t requests;
    pthread_t main_thread;
    uint64_t buffers_freed; // only by the main thread, so it needs no lock
} service;

static service app;

static void require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "demo: %s. %s\n", what, lull_last_error());
    _Exit(EXIT_FAILURE);
}

static tree *tree_new(lull_thread *self, int depth) {
    // Locals are roots. The children come first, so the newest object can take plain stores.
    tree *left = depth ? tree_new(self, depth - 1) : NULL, *right = depth ? tree_new(self, depth - 1) : NULL;
    tree *node = lull_alloc(self, app.tree_type, sizeof *node);
    require(node, "cannot allocate a tree");
    *node = (tree){left, right, (UINT64_C(2) << depth) - 1};
    return node;
}

static uint64_t tree_weigh(const tree *node) {
    if (!node) return 0;
    require(node->weight == 1 + tree_weigh(node->left) + tree_weigh(node->right), "a live tree is damaged");
    return node->weight;
}

static void free_buffer(lull_thread *self, void *object, void *buffer) {
    (void)object;
    require(pthread_equal(pthread_self(), app.main_thread), "a finalizer ran off the main thread");
    free(buffer);
    lull_external_bytes_add(self, -BUFFER_BYTES);
    app.buffers_freed++;
}

static void open_buffer(lull_thread *self) {
    void **owner = lull_alloc(self, app.bytes_type, sizeof *owner);
    require(owner, "cannot allocate a buffer's owner");
    *owner = malloc(BUFFER_BYTES);
    lull_external_bytes_add(self, BUFFER_BYTES);
    require(lull_finalizer_add(self, owner, free_buffer, *owner, 0) == LULL_OK, "cannot add a finalizer");
}

static void *serve(void *unused) {
    lull_thread *self;
    require(lull_attach(app.heap, &(lull_thread_options){.name = "worker"}, &self) == LULL_OK, "cannot attach");
    tree **cache = lull_handle_get(self, app.cache);
    while (!app.finished) {
        uint64_t request = app.requests++;
        tree *answer = tree_new(self, TREE_DEPTH);
        if (request % 8 == 0) {
            tree **slot = &cache[request / 8 % app.slots_in_use];
            tree_weigh(lull_exchange(self, cache, slot, answer));
        }
        if (request % 256 == 0) open_buffer(self);
    }
    lull_detach(self);
    return unused;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *await_finalizers(void *timeout_ms) {
    poll(&(struct pollfd){.fd = lull_finalizers_fd(app.heap), .events = POLLIN}, 1, *(int *)timeout_ms);
    return NULL;
}

// The main thread's event loop. It blocks in the native state, so that it holds up no collection.
static void run_finalizers_until(lull_thread *self, int64_t deadline_ms) {
    for (int left_ms; (left_ms = (int)(deadline_ms - now_ms())) > 0;) {
        lull_call_native(self, await_finalizers, &left_ms);
        lull_finalizers_run(self);
    }
}

static double mib(int64_t bytes) { return (double)bytes / (1 << 20); }

// Printing may block too.
static void *print_progress(void *elapsed_ms) {
    lull_stats stats;
    lull_summary pauses;
    lull_heap_stats(app.heap, &stats);
    lull_delays(app.heap, LULL_DELAY_PAUSE, &pauses);
    printf("%5.2f %10" PRIu64 " %9.1f %9.1f %11.1f %6" PRIu64 " %5" PRIu64 " %13.1f %10" PRIu64 "\n",
           (double)*(int64_t *)elapsed_ms / 1000, (uint64_t)app.requests, mib(stats.live_bytes), mib(stats.heap_bytes),
           mib(lull_target_heap_bytes(app.heap)), stats.runs - stats.full_runs, stats.full_runs,
           (double)pauses.p50_ns / 1000, app.buffers_freed);
    fflush(stdout);
    return NULL;
}

static void lead(lull_thread *self) {
    tree **cache = lull_handle_get(self, app.cache);
    int64_t start_ms = now_ms();
    for (size_t tick = 0; tick < sizeof cache_plan / sizeof *cache_plan; tick++) {
        unsigned in_use = cache_plan[tick];
        app.slots_in_use = in_use;
        lull_fill(self, cache, cache + in_use, NULL, CACHE_SLOTS - in_use);
        int64_t elapsed_ms = (int64_t)(tick + 1) * TICK_MS;
        run_finalizers_until(self, start_ms + elapsed_ms);
        lull_call_native(self, print_progress, &elapsed_ms);
    }
    app.finished = true;
}

static lull_type define(lull_layout layout) {
    lull_type type;
    require(lull_type_define(app.heap, &layout, &type) == LULL_OK, "cannot define a type");
    return type;
}

int main(void) {
    lull_thread *self;
    require(lull_heap_create(&(lull_options){.settings = "regular_interval=500ms"}, &app.heap) == LULL_OK,
            "cannot create the heap");
    require(lull_attach(app.heap, &(lull_thread_options){.name = "main"}, &self) == LULL_OK, "cannot attach");
    require(lull_finalizers_designate(self) == LULL_OK, "cannot take the finalizers");
    app.main_thread = pthread_self();
    app.tree_type = define((lull_layout){.name = "tree", .ref_words = LULL_REF(tree, left) | LULL_REF(tree, right)});
    app.bytes_type = define((lull_layout){.name = "buffer owner"});
    void *cache =
        lull_alloc(self, define((lull_layout){.name = "cache", .flags = LULL_ALL_REFS}), CACHE_SLOTS * sizeof(tree *));
    app.cache = lull_handle_new(self, cache);
    require(cache && app.cache, "cannot allocate the cache");
    app.slots_in_use = cache_plan[0];

    printf("Lull %s: %d workers allocate while the main thread runs finalizers.\n\n", lull_version(), WORKERS);
    puts("    s   requests  live MiB  heap MiB  target MiB  young  full  pause p50 us  finalized");
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        require(pthread_create(&workers[i], NULL, serve, NULL) == 0, "cannot start a thread");
    lead(self);
    for (int i = 0; i < WORKERS; i++) lull_join(self, workers[i], NULL);

    lull_collect(self);
    lull_finalizers_drain(self);
    printf("\nThe main thread finalized %" PRIu64 " buffers.\n\n", app.buffers_freed);
    lull_stats_print(app.heap, stdout);
    lull_detach(self);
    require(lull_heap_destroy(app.heap) == LULL_OK, "cannot destroy the heap");
    return EXIT_SUCCESS;
}
