#include "boehm/allocation.h"

#include <errno.h>
#include <string.h>

#include "base/hash.h"
#include "boehm/cycles.h"
#include "boehm/finalizers.h"
#include "boehm/roots.h"
#include "boehm/statistics.h"

enum {
    CHECK_IN_PERIOD_BYTES = 4 << 10, // small holes are filled with no errand for this long
    LIST_BYTES = 4 << 10,            // for GC_generic_malloc_many
};

typedef struct {
    boehm_thread *own;
    lull_type type;
    size_t bytes;
    bool is_raw;
    void **list; // where to put a list of such objects, or NULL for one
} request;

// The pointer is live across the stop, so it is among the roots.
__attribute__((noinline, cold)) static void *catch_up(void *object) {
    lull_signals_catch_up();
    lull_keep_alive(object);
    return object;
}

static inline void *end_step(void *object) {
    __asm__ volatile("" : "+r"(object)); // or the compiler might keep only the end of the cell
    return lull_step_end() ? catch_up(object) : object;
}

static bool has_cell(const boehm_thread *own, lull_source *source) {
    lull_allocator *allocator = &own->self->allocator;
    return source->run->cursor != source->run->limit ||
           (allocator->taken_bytes - own->self->checked_in_at_bytes < CHECK_IN_PERIOD_BYTES && own->reuses_cells &&
            lull_allocator_next_run(allocator, source));
}

static lull_source *source_of(const boehm_thread *own, lull_type type, size_t bytes) {
    if (bytes > LULL_SMALL_MAX_BYTES || type.id >= own->self->head.row_count) return NULL;
    return lull_allocator_source(&own->self->allocator, type, lull_size_class(bytes));
}

static void *take_in_step(boehm_thread *own, const boehm_kind *kind, size_t bytes) {
    lull_source *source = source_of(own, kind->type, bytes);
    if (!source) return NULL;
    if (kind == boehm_plain_kinds[kind->number % BOEHM_PLAIN_KINDS]) {
        void **list = boehm_freed_list(own, kind->number, source->shape->size_class);
        GC_word *cell = *list;
        if (cell) {
            *list = GC_REVEAL_POINTER(cell[0]);
            cell[0] = cell[1] = 0;
            own->reused_bytes += source->shape->cell_bytes;
            return cell;
        }
    }
    return has_cell(own, source) ? lull_source_bump(source) : NULL;
}

// No safepoint may fall before the list is stored, since only its head would keep an atomic one.
static void link_more(const request *wanted, void *first) {
    lull_source *source = source_of(wanted->own, wanted->type, wanted->bytes);
    void **last = *wanted->list = first;
    if (!source) return;
    char *cell = source->run->cursor, *limit = source->run->limit;
    source->run->cursor = limit;
    for (size_t cell_bytes = source->shape->cell_bytes; cell != limit; cell += cell_bytes) last = *last = cell;
    lull_allocator *allocator = &wanted->own->self->allocator;
    int64_t enough_bytes = allocator->taken_bytes - (limit - (char *)first) + LIST_BYTES;
    while (last && !source->fresh && wanted->own->reuses_cells && allocator->taken_bytes < enough_bytes)
        last = lull_allocator_link_cells(allocator, source, last);
}

static void *take_on_errand(void *data) {
    const request *wanted = data;
    boehm_thread *own = wanted->own;
    boehm_statistics_add_thread(own);
    boehm_collect_if_due(own, wanted->bytes);
    own->reuses_cells = !own->self->verifier && !lull_counter(&boehm.memory->sample_period_bytes);
    own->self->allocator.takes_raw = wanted->is_raw && wanted->bytes > LULL_SMALL_MAX_BYTES;
    void *object = lull_alloc_slow(own->self, wanted->type, wanted->bytes);
    if (object && wanted->list) link_more(wanted, object);
    return object;
}

// Finalizers get their chance before the descriptors or the memory that they free run out.
__attribute__((noinline)) static void *take_slowly(request wanted, const void *caller) {
    int saved_errno = errno;
    wanted.own = boehm_own_thread();
    if (boehm_finalizers_want_a_cycle() && !GC_get_disable_automatic_collection()) {
        GC_gcollect();
        lull_descriptors_settle(&boehm.mutators->finalizer_queues->descriptors);
    }
    boehm_finalizers_heed();
    wanted.own->self->caller = caller;
    void *object = boehm_run_errand(wanted.own, take_on_errand, &wanted);
    errno = saved_errno;
    return object;
}

__attribute__((cold)) static void *run_out(size_t bytes) {
    boehm_warn("GC Warning: out of memory for an object of %lu bytes\n", bytes);
    return GC_get_oom_fn()(bytes);
}

// Inline wherever the program calls in, so that a profile starts at the program's frame.
__attribute__((always_inline)) static inline void *allocate(size_t bytes, const boehm_kind *kind) {
    if (!kind || bytes > PTRDIFF_MAX) return run_out(bytes);
    size_t whole_bytes = bytes + (kind->is_uncollectable ? 0 : boehm.extra_bytes);
    void *object = NULL;
    if (boehm_own.running) {
        lull_step_begin();
        object = end_step(take_in_step(boehm_own.running, kind, whole_bytes));
    }
    if (object) return object;
    if (kind->is_uncollectable) boehm_roots_note_uncollectable();
    request wanted = {.type = kind->type, .bytes = whole_bytes, .is_raw = boehm_is_raw(kind)};
    object = take_slowly(wanted, __builtin_return_address(0));
    return object ? object : run_out(bytes);
}

void *boehm_allocate(size_t bytes, const boehm_kind *kind) { return allocate(bytes, kind); }

__attribute__((noinline)) static void *allocate_plain(size_t bytes, int kind) {
    if (!boehm_own.running) boehm_ensure_ready();
    return allocate(bytes, boehm_plain_kinds[kind]);
}

// Before GC_init the runs are all empty, so it matters not that the extra byte is unknown.
static inline void *allocate_inline(size_t bytes, int kind) {
    size_t last_byte = bytes + BOEHM_GET(boehm.extra_bytes) - 1;
    if (LULL_RARELY((last_byte | bytes) >= LULL_INLINE_MAX_BYTES)) return allocate_plain(bytes, kind);
    size_t size_class = last_byte / LULL_GRANULE_BYTES;
    lull_step_begin();
    lull_run *run = &boehm_own.runs[kind][size_class];
    char *object = run->cursor;
    if (LULL_RARELY(object == run->limit)) {
        end_step(NULL);
        return allocate_plain(bytes, kind);
    }
    run->cursor = object + (size_class + 1) * LULL_GRANULE_BYTES;
    return end_step(object);
}

void *GC_malloc(size_t bytes) { return allocate_inline(bytes, BOEHM_NORMAL); }
void *GC_malloc_atomic(size_t bytes) { return allocate_inline(bytes, BOEHM_ATOMIC); }
void *GC_malloc_ignore_off_page(size_t bytes) { return allocate_inline(bytes, BOEHM_NORMAL); }
void *GC_malloc_atomic_ignore_off_page(size_t bytes) { return allocate_inline(bytes, BOEHM_ATOMIC); }
void *GC_malloc_stubborn(size_t bytes) { return GC_malloc(bytes); }
void *GC_malloc_uncollectable(size_t bytes) { return allocate_plain(bytes, BOEHM_UNCOLLECTABLE); }
void *GC_malloc_atomic_uncollectable(size_t bytes) { return allocate_plain(bytes, BOEHM_ATOMIC_UNCOLLECTABLE); }

void *GC_generic_malloc(size_t bytes, int kind) { return boehm_allocate(bytes, boehm_kind_numbered(kind, __func__)); }
void *GC_generic_malloc_ignore_off_page(size_t bytes, int kind) { return GC_generic_malloc(bytes, kind); }
void *GC_generic_or_special_malloc(size_t bytes, int kind) { return GC_generic_malloc(bytes, kind); }
void *GC_malloc_kind(size_t bytes, int kind) { return GC_generic_malloc(bytes, kind); }
void *GC_malloc_kind_global(size_t bytes, int kind) { return GC_generic_malloc(bytes, kind); }

void *GC_generic_malloc_uncollectable(size_t bytes, int kind) {
    return boehm_allocate(bytes, boehm_uncollectable_form(boehm_kind_numbered(kind, __func__)));
}

// The caller has added the extra byte, and deals with a failure.
void GC_generic_malloc_many(size_t bytes, int number, void **list) {
    const boehm_kind *kind = boehm_kind_numbered(number, __func__);
    if (kind->is_uncollectable) boehm_roots_note_uncollectable();
    if (!take_slowly((request){.type = kind->type, .bytes = bytes, .list = list}, __builtin_return_address(0)))
        *list = NULL;
}

void *GC_malloc_many(size_t bytes) {
    boehm_ensure_ready();
    void *list;
    request wanted = {.type = boehm_plain_kinds[BOEHM_NORMAL]->type, .bytes = bytes + boehm.extra_bytes, .list = &list};
    return bytes <= PTRDIFF_MAX ? take_slowly(wanted, __builtin_return_address(0)) : NULL;
}

// ---- Typed objects ----

static const boehm_kind *typed_kind(GC_descr descriptor, size_t element_words) {
    if (!descriptor) descriptor = GC_DS_BITMAP; // an empty bitmap says the same
    const boehm_kind **cached = &boehm_own_thread()->typed[lull_hash(descriptor + element_words) % BOEHM_TYPED_CACHE];
    if (!*cached || (*cached)->descriptor != descriptor || (*cached)->element_words != element_words)
        *cached = boehm_kind_for(descriptor, element_words);
    return *cached;
}

void *GC_malloc_explicitly_typed(size_t bytes, GC_descr descriptor) {
    return boehm_allocate(bytes, typed_kind(descriptor, 0));
}

void *GC_malloc_explicitly_typed_ignore_off_page(size_t bytes, GC_descr descriptor) {
    return GC_malloc_explicitly_typed(bytes, descriptor);
}

void *GC_calloc_explicitly_typed(size_t count, size_t element_bytes, GC_descr descriptor) {
    size_t bytes;
    if (__builtin_mul_overflow(count, element_bytes, &bytes)) return run_out(SIZE_MAX);
    return boehm_allocate(bytes, typed_kind(descriptor, count > 1 ? element_bytes / sizeof(GC_word) : 0));
}

void *GC_gcj_malloc(size_t bytes, void *class) {
    if (!GC_gcj_kind) boehm_abort("%s: GC_init_gcj_malloc has not been called", __func__);
    void **object = GC_generic_malloc(bytes, GC_gcj_kind);
    if (object) *object = class;
    return object;
}

void *GC_gcj_malloc_ignore_off_page(size_t bytes, void *class) { return GC_gcj_malloc(bytes, class); }

// ---- Aligned objects ----

// Blocks start on pages, so cells are aligned to whatever divides their size.
void *GC_memalign(size_t alignment, size_t bytes) {
    boehm_ensure_ready();
    if (alignment <= LULL_GRANULE_BYTES) return GC_malloc(bytes);
    if (alignment > LULL_PAGE_BYTES || alignment & (alignment - 1)) return GC_get_oom_fn()(bytes);
    if (bytes >= LULL_SMALL_MAX_BYTES) return GC_malloc(bytes);
    unsigned size_class = lull_size_class(bytes + boehm.extra_bytes);
    while (lull_class_bytes(size_class) % alignment) size_class++;
    return GC_malloc(lull_class_bytes(size_class) - boehm.extra_bytes);
}

int GC_posix_memalign(void **out, size_t alignment, size_t bytes) {
    if (alignment < sizeof *out || alignment & (alignment - 1)) return EINVAL;
    void *object = GC_memalign(alignment, bytes);
    if (object) *out = object;
    return object ? 0 : ENOMEM;
}
