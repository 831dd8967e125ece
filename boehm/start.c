// GC_init, and Boehm's environment variables.
#include <errno.h>
#include <stdlib.h>

#include "api/leading.h"
#include "boehm/cycles.h"
#include "boehm/statistics.h"
#include "core/memory/strays.h"
#include "settings/quantity.h"

// A leader collects as soon as the target is reached, so no thread needs suspending. Boehm has no timer, and nobody
// here would lead its cycles. A small first target keeps short programs small.
#define SETTINGS                                                                                       \
    "mode=stop_the_world generational=off pacing=off regular_interval=off heap_trigger_coefficient=1 " \
    "pause_on_target_heap_overflow=off target_heap_bytes=1M min_heap_bytes=1M"

// Guard: the allocation lock.
static bool has_begun;
static unsigned markers;

void GC_set_markers_count(unsigned count) { markers = count; }
int GC_is_init_called(void) { return BOEHM_GET(has_begun); }

static bool is_set(const char *name) { return secure_getenv(name) != NULL; }

// 0 if it is not set. Boehm goes on after a bad value, and so do we.
static int64_t number_in(const char *name, lull_result (*parse)(const char *, const char *, int64_t *)) {
    const char *text = secure_getenv(name);
    int64_t number = 0;
    if (text && *text && parse(name, text, &number) != LULL_OK) lull_warn("%s; it is ignored", lull_last_error());
    return number;
}

static void read_variables(void) {
    if (is_set("GC_FIND_LEAK") || BOEHM_GET(GC_find_leak)) GC_set_find_leak(1);
    if (is_set("GC_DONT_GC")) GC_disable();
    if (is_set("GC_ALL_INTERIOR_POINTERS")) GC_set_all_interior_pointers(1);
    if (number_in("GC_FORCE_UNMAP_ON_GCOLLECT", lull_parse_count)) GC_set_force_unmap_on_gcollect(1);
    int64_t divisor = number_in("GC_FREE_SPACE_DIVISOR", lull_parse_count);
    if (divisor) GC_set_free_space_divisor((GC_word)divisor);
    int64_t most_bytes = number_in("GC_MAXIMUM_HEAP_SIZE", lull_parse_bytes);
    if (most_bytes) GC_set_max_heap_size((GC_word)most_bytes);
}

static void create_heap(void) {
    int64_t workers = number_in("GC_MARKERS", lull_parse_count);
    if (!workers) workers = markers ? markers : number_in("GC_NPROCS", lull_parse_count);
    const char *log = secure_getenv("GC_LOG_FILE");
    lull_text settings = {0};
    lull_text_format(&settings, "%s", SETTINGS);
    if (workers) lull_text_format(&settings, " workers=%d", (int)lull_least(workers, (int64_t)LULL_MAX_WORKERS));
    if (is_set("GC_PRINT_STATS") || is_set("GC_PRINT_VERBOSE_STATS"))
        lull_text_format(&settings, " log=\"%s\"", log && *log ? log : "stderr");
    if (settings.failed) boehm_abort("no memory to start the collector");
    if (lull_heap_create_led(&(lull_options){.settings = settings.bytes}, &boehm_leader, &boehm.heap) != LULL_OK) {
        lull_warn("%s", lull_last_error());
        exit(EXIT_FAILURE);
    }
    lull_text_free(&settings);
}

// Registered after Lull's own, so the lock is taken before those run and released after.
static void handle_forks(void) {
    if (pthread_atfork(boehm_lock, boehm_unlock, boehm_unlock) != 0)
        boehm_abort("no memory to register the fork handlers");
}

// False if another call has done so.
static bool start(void) {
    BOEHM_LOCKED();
    if (has_begun) return false;
    BOEHM_SET(has_begun, true);
    read_variables();
    boehm_threads_prepare();
    create_heap();
    boehm.mutators = lull_heap_mutators(boehm.heap);
    boehm.memory = boehm.mutators->marking->memory;
    BOEHM_SET(boehm.extra_bytes, GC_get_all_interior_pointers() != 0);
    lull_flag_set(&boehm.mutators->marking->callbacks_are_serial, true);
    if (!lull_strays_start(&boehm.memory->pool)) boehm_abort("no memory to start the collector");

    // Neither bound may point at an object, since the program's static data may hold a copy.
    GC_least_plausible_heap_addr = boehm.memory->arena.base - 1;
    GC_greatest_plausible_heap_addr = boehm.memory->arena.base + boehm.memory->arena.most_bytes;
    BOEHM_SET(GC_gc_no, 1); // Boehm counts a cycle at its start
    boehm_kinds_start();
    boehm_statistics_start();
    boehm_threads_start();
    handle_forks();
    atomic_store_explicit(&boehm.is_ready, true, memory_order_release);
    return true;
}

void GC_init(void) {
    int saved_errno = errno;
    if (!boehm_is_ready() && start()) {
        int64_t first_bytes = number_in("GC_INITIAL_HEAP_SIZE", lull_parse_bytes);
        if (first_bytes > (int64_t)GC_get_heap_size()) GC_expand_hp((size_t)first_bytes - GC_get_heap_size());
    }
    errno = saved_errno;
}
