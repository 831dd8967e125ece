#include "boehm/roots.h"

#include <link.h>

#include "boehm/pthreads.h"
#include "boehm/table.h"
#include "boehm/threads.h"

typedef struct {
    const char *low, *high;
} range;

static void push_nothing(void) {}

GC_push_other_roots_proc GC_push_other_roots = push_nothing;
BOEHM_ACCESSORS(GC_push_other_roots_proc, push_other_roots, GC_push_other_roots)

// Guard: the allocation lock.
static boehm_table added = {.entry_bytes = sizeof(range)}, excluded = {.entry_bytes = sizeof(range)};
static GC_has_static_roots_func has_static_roots;

static _Atomic bool has_uncollectable;            // relaxed: a stop comes before it matters
static _Atomic int64_t root_bytes, scanned_bytes; // relaxed counters: of the last cycle, and of this one

void boehm_roots_note_uncollectable(void) {
    if (!lull_flag(&has_uncollectable)) lull_flag_set(&has_uncollectable, true);
}

int64_t boehm_root_bytes(void) { return lull_counter(&root_bytes); }

// ---- What the program registers ----

static void add_range(boehm_table *table, const char *low, const char *high, const char *call) {
    boehm_ensure_ready();
    if (!low || low >= high) return;
    BOEHM_LOCKED();
    range *known = boehm_table_find(table, low);
    if (known && known->high >= high) return;
    if (!known && !(known = boehm_table_add(table, low))) boehm_abort("%s: no memory for a range", call);
    known->high = high;
}

static bool lies_outside(void *entry, void *region) {
    return ((range *)entry)->low < ((range *)region)->low || ((range *)entry)->high > ((range *)region)->high;
}

static void remove_ranges(boehm_table *table, const char *low, const char *high) {
    BOEHM_LOCKED();
    boehm_table_sift(table, lies_outside, &(range){low, high});
}

void GC_add_roots(void *low, void *high) { add_range(&added, low, high, __func__); }
void GC_exclude_static_roots(void *low, void *high) { add_range(&excluded, low, high, __func__); }
void GC_remove_roots(void *low, void *high) { remove_ranges(&added, low, high); }
void GC_clear_roots(void) { remove_ranges(&added, NULL, (char *)UINTPTR_MAX); }
void GC_clear_exclusion_table(void) { remove_ranges(&excluded, NULL, (char *)UINTPTR_MAX); }

void GC_register_has_static_roots_callback(GC_has_static_roots_func filter) {
    BOEHM_LOCKED();
    has_static_roots = filter;
}

// ---- Reading words that may be anything ----

typedef struct {
    lull_tracer *tracer;
    bool has_interiors; // a word keeps an object wherever in it it points, as on a stack
    const char *sought; // an address, which becomes NULL once some range has it
} reader;

// The words all point into the heap's range.
static void show_words(const reader *to, uintptr_t *words, size_t count) {
    const lull_arena *arena = &boehm.memory->arena;
    for (size_t i = 0; to->has_interiors && arena->ignores_far_interiors && i < count; i++) {
        size_t object = lull_arena_resolve(arena, words[i]);
        if (object != LULL_NO_OBJECT) words[i] = (uintptr_t)arena->base + object;
    }
    if (count) lull_trace_slots(to->tracer, words, count);
}

static void show_stack_words(void *to, uintptr_t *words, size_t count) {
    lull_counter_add(&scanned_bytes, (int64_t)(count * sizeof *words));
    show_words(to, words, lull_sift_words(&boehm.memory->arena, words, count));
}

// Static data has redzones, and words that other threads are writing. Any value read from those will do.
__attribute__((no_sanitize("thread", "address"), noinline)) static void
read_words(const reader *to, const uintptr_t *next, const uintptr_t *end) {
    enum { LINE_WORDS = 8, BATCH_WORDS = 256, AHEAD_WORDS = 128 };
    uintptr_t base = (uintptr_t)boehm.memory->arena.base, bytes = lull_arena_bytes(&boehm.memory->arena),
              found[BATCH_WORDS + LINE_WORDS];
    while (next < end) {
        size_t count = 0;
        for (; count < BATCH_WORDS && end - next >= LINE_WORDS; next += LINE_WORDS) {
            __builtin_prefetch(next + AHEAD_WORDS);
            bool has_any = false;
#pragma GCC unroll 8
            for (size_t i = 0; i < LINE_WORDS; i++) has_any |= next[i] - base < bytes;
            for (size_t i = 0; has_any && i < LINE_WORDS; i++) count += (found[count] = next[i]) - base < bytes;
        }
        for (; count < BATCH_WORDS && next < end; next++) count += (found[count] = *next) - base < bytes;
        show_words(to, found, count);
    }
}

static void read_range(reader *to, const char *low, const char *high) {
    if (to->sought >= low && to->sought < high) to->sought = NULL;
    low += -(uintptr_t)low % sizeof(uintptr_t);
    high -= (uintptr_t)high % sizeof(uintptr_t);
    if (!low || low >= high || !to->tracer) return;
    lull_counter_add(&scanned_bytes, high - low);
    read_words(to, (const uintptr_t *)low, (const uintptr_t *)high);
}

// Leaves out the exclusions from that one on.
static void read_unexcluded(reader *to, const char *low, const char *high, size_t first) {
    const range *gaps = excluded.entries.items;
    for (size_t i = first; i < excluded.entries.bytes / sizeof *gaps && low < high; i++) {
        if (gaps[i].low >= high || gaps[i].high <= low) continue;
        if (gaps[i].low > low) read_unexcluded(to, low, gaps[i].low, i + 1);
        low = gaps[i].high;
    }
    read_range(to, low, high);
}

static range range_of(const struct dl_phdr_info *library, const ElfW(Phdr) * segment) {
    const char *low = (const char *)(library->dlpi_addr + segment->p_vaddr);
    return (range){low, low + segment->p_memsz};
}

// The part of a segment that is read-only once it is relocated comes first in it.
static int read_library(struct dl_phdr_info *library, size_t size, void *to) {
    (void)size;
    range fixed = {0};
    const ElfW(Phdr) *segments = library->dlpi_phdr, *end = segments + library->dlpi_phnum;
    for (const ElfW(Phdr) *each = segments; each < end; each++)
        if (each->p_type == PT_GNU_RELRO) fixed = range_of(library, each);
    for (const ElfW(Phdr) *each = segments; each < end; each++) {
        range data = range_of(library, each);
        if (each->p_type != PT_LOAD || !(each->p_flags & PF_W)) continue;
        if (has_static_roots && !has_static_roots(library->dlpi_name, (void *)(uintptr_t)data.low, each->p_memsz))
            continue;
        read_unexcluded(to, fixed.low <= data.low && fixed.high > data.low ? fixed.high : data.low, data.high, 0);
    }
    return GC_get_no_dls(); // the program itself comes first
}

static bool read_added(void *entry, void *to) {
    read_unexcluded(to, ((range *)entry)->low, ((range *)entry)->high, 0);
    return true;
}

static void read_static_roots(reader *to) {
    dl_iterate_phdr(read_library, to);
    boehm_table_sift(&added, read_added, to);
}

// A coroutine's stack needs no declaring if it is an object or a root.
static void read_thread(lull_member *member, void *data) {
    lull_root_visitor *visitor = data;
    boehm_thread *thread = boehm_thread_of(member);
    reader to = {
        visitor->tracer_for(visitor, (lull_root_origin){LULL_ROOT_STACK, member->name, lull_thread_of(member)}), true,
        NULL};
    if (!thread || !to.tracer || boehm_stack_scan(&thread->stack, show_stack_words, &to)) return;
    const char *top = thread->stack.own.top;
    size_t object = boehm_object_at(top);
    if (object != LULL_NO_OBJECT) {
        show_words(&to, &(uintptr_t){(uintptr_t)top}, 1);
        read_range(&to, top, boehm.memory->arena.base + object + lull_object_bytes(&boehm.memory->arena, object));
        return;
    }
    reader search = {.sought = top};
    read_static_roots(&search);
    if (search.sought)
        boehm_abort(
            "thread \"%s\" runs at %p, on a stack that is no root; declare it with GC_set_stackbottom or GC_add_roots",
            member->name, (const void *)top);
}

// ---- Objects that are roots ----

static void show_objects(lull_tracer *tracer, bool all) {
    const lull_memory *memory = boehm.memory;
    uint32_t end = lull_pool_frontier(&memory->pool);
    for (uint32_t block = 0; (block = lull_next_watched(memory, block, end, LULL_WATCH_ANY_BLOCK)) < end; block++) {
        if (!all && !boehm_kind_of(lull_page_offset(block))->is_uncollectable) continue;
        lull_cells cells = lull_block_cells(&memory->arena, block);
        for (size_t object = cells.first; object < cells.end; object += cells.bytes) {
            const char *start = memory->arena.base + object;
            if (lull_object_side(&memory->arena, object) && !boehm_is_freed(start)) lull_trace_slot(tracer, &start);
        }
    }
}

void GC_push_all(void *low, void *high) {
    if (!boehm_tracer) boehm_abort("%s: called outside a mark procedure and GC_push_other_roots", __func__);
    read_range(&(reader){boehm_tracer, true, NULL}, low, high);
}

void GC_push_all_eager(void *low, void *high) { GC_push_all(low, high); }

void GC_push_conditional(void *low, void *high, int all) {
    (void)all;
    GC_push_all(low, high);
}

// Between cycles a mark means nothing, since each starts afresh.
void GC_set_mark_bit(const void *object) {
    if (boehm_tracer) lull_trace_slot(boehm_tracer, &object);
}

void boehm_roots_visit(lull_root_visitor *visitor, bool keeps_all) {
    lull_tracer *tracer = visitor->tracer_for(visitor, (lull_root_origin){.kind = LULL_ROOT_HANDLE, .owner = ""});
    if (tracer && (keeps_all || lull_flag(&has_uncollectable))) show_objects(tracer, keeps_all);
    if (tracer) boehm_pthreads_visit(tracer);
    if (keeps_all) return;

    lull_counter_set(&scanned_bytes, 0);
    lull_world_each(boehm.mutators->world, read_thread, visitor);
    tracer = visitor->tracer_for(visitor, (lull_root_origin){.kind = LULL_ROOT_RANGE, .owner = ""});
    read_static_roots(&(reader){.tracer = tracer});
    boehm_tracer =
        visitor->tracer_for(visitor, (lull_root_origin){.kind = LULL_ROOT_CALLBACK, .owner = "GC_push_other_roots"});
    if (boehm_tracer && GC_get_push_other_roots()) GC_get_push_other_roots()();
    boehm_tracer = NULL;
    lull_counter_set(&root_bytes, lull_counter(&scanned_bytes));
}
