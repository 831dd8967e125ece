#include "boehm/kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "boehm/table.h"

enum { MOST_KINDS = 256, WORD_BITS = 64, BITMAP_BITS = WORD_BITS - GC_DS_TAG_BITS };
enum { LONG_BITMAP_PROC = GC_MAX_MARK_PROCS - 1 }; // its environment is the address of a long_bitmap

typedef struct long_bitmap {
    struct long_bitmap *next; // with the same hash
    size_t length;
    GC_word bits[];
} long_bitmap;

typedef struct {
    GC_word descriptor;
    boehm_kind *first;
} described;

typedef struct {
    GC_word hash;
    long_bitmap *first;
} hashed;

const boehm_kind *boehm_plain_kinds[BOEHM_PLAIN_KINDS];
GC_word boehm_freed_key;
_Thread_local lull_tracer *boehm_tracer;
int GC_gcj_kind, GC_gcj_debug_kind;

// Written under the allocation lock. An entry is fixed before any thread or object can lead to it.
static boehm_kind **by_type, *by_number[MOST_KINDS];
static GC_mark_proc procs[GC_MAX_MARK_PROCS];
static unsigned kind_count, proc_count = GC_RESERVED_MARK_PROCS;
static boehm_table by_descriptor = {.entry_bytes = sizeof(described)}, long_bitmaps = {.entry_bytes = sizeof(hashed)};

const boehm_kind *boehm_kind_of(size_t object) { return by_type[lull_type_of(&boehm.memory->arena, object)->id]; }

// ---- Tracing by descriptor ----

// The mark stack that a procedure is handed is only a token, since the headers keep its entries opaque.
static void call_proc(GC_word descriptor, const GC_word *words, lull_tracer *tracer) {
    static GC_word token[1024];
    GC_mark_proc proc = procs[descriptor >> GC_DS_TAG_BITS & (GC_MAX_MARK_PROCS - 1)];
    if (!proc) boehm_abort("the descriptor 0x%lx names no mark procedure", descriptor);
    lull_tracer *outer = boehm_tracer;
    boehm_tracer = tracer;
    void *top = proc((GC_word *)(uintptr_t)words, (void *)token, (void *)(token + sizeof token / sizeof *token),
                     descriptor >> (GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS));
    boehm_tracer = outer;
    if (top != token) boehm_abort("a mark procedure wrote the mark stack itself; only GC_mark_and_push is supported");
}

struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *top, struct GC_ms_entry *limit, void **source) {
    (void)limit, (void)source;
    lull_trace_slot(boehm_tracer, &object);
    return top;
}

// 0 for an object whose first word does not lead to a descriptor yet, as on a free list.
static GC_word own_descriptor(GC_word descriptor, const GC_word *words) {
    GC_signed_word offset = (GC_signed_word)(descriptor & ~(GC_word)GC_DS_TAGS);
    if (offset >= 0) return *(const GC_word *)((const char *)words + offset);
    return words[0] ? *(const GC_word *)(words[0] - (GC_word)offset - GC_INDIR_PER_OBJ_BIAS) : 0;
}

static void trace_described(GC_word descriptor, const GC_word *words, size_t count, lull_tracer *tracer) {
    if ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) descriptor = own_descriptor(descriptor, words);
    if ((descriptor & GC_DS_TAGS) == GC_DS_LENGTH) {
        lull_trace_slots(tracer, words, lull_least(count, descriptor / sizeof *words));
    } else if ((descriptor & GC_DS_TAGS) == GC_DS_BITMAP) {
        for (size_t i = 0; i < count && i < BITMAP_BITS; i++)
            if (descriptor >> (WORD_BITS - 1 - i) & 1) lull_trace_slot(tracer, &words[i]);
    } else if ((descriptor >> GC_DS_TAG_BITS & (GC_MAX_MARK_PROCS - 1)) == LONG_BITMAP_PROC) {
        const long_bitmap *map = (const long_bitmap *)(descriptor >> (GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS));
        for (size_t i = 0; i < count && i < map->length; i++)
            if (GC_get_bit(map->bits, i)) lull_trace_slot(tracer, &words[i]);
    } else {
        call_proc(descriptor, words, tracer);
    }
}

static void trace(const void *start, lull_tracer *tracer) {
    if (boehm_is_freed(start)) return;
    size_t object = lull_offset_of(boehm.memory, start), bytes = lull_object_bytes(&boehm.memory->arena, object);
    const boehm_kind *kind = boehm_kind_of(object);
    size_t count = bytes / sizeof(GC_word), stride = kind->element_words ? kind->element_words : count;
    GC_word descriptor = kind->descriptor + (kind->adds_size ? bytes : 0);
    for (const GC_word *words = start; count >= stride; count -= stride, words += stride)
        trace_described(descriptor, words, stride, tracer);
}

// What a layout can say needs no callback, and is marked several times as fast.
static lull_layout layout_of(const boehm_kind *kind) {
    GC_word descriptor = kind->descriptor;
    if (kind->adds_size) return descriptor ? (lull_layout){.trace = trace} : (lull_layout){.flags = LULL_ALL_REFS};
    uint64_t mask = 0;
    bool is_mask = !kind->element_words && (descriptor & GC_DS_TAGS) == GC_DS_BITMAP;
    for (unsigned i = 0; is_mask && i < BITMAP_BITS; i++) mask |= (descriptor >> (WORD_BITS - 1 - i) & 1) << i;
    return is_mask || !descriptor ? (lull_layout){.ref_words = mask} : (lull_layout){.trace = trace};
}

// ---- Making kinds. All of these need the lock. ----

static boehm_kind *add_type(boehm_kind wanted, const char *name) {
    boehm_kind *kind = malloc(sizeof *kind);
    lull_layout layout = layout_of(&wanted);
    layout.name = name;
    if (!kind || lull_type_define(boehm.heap, &layout, &wanted.type) != LULL_OK) {
        free(kind);
        return NULL;
    }
    wanted.variant = NULL;
    *kind = wanted;
    return by_type[kind->type.id] = kind;
}

static boehm_kind *add_kind(boehm_kind wanted, const char *name) {
    if (kind_count == MOST_KINDS) boehm_abort("GC_new_kind: a program has at most %d kinds", MOST_KINDS);
    char numbered[32];
    (void)snprintf(numbered, sizeof numbered, "kind %u", kind_count);
    wanted.number = (int)kind_count;
    boehm_kind *kind = add_type(wanted, name ? name : numbered);
    if (!kind) boehm_abort("GC_new_kind: no memory for a kind");
    return by_number[kind_count++] = kind;
}

void boehm_kinds_start(void) {
    by_type = calloc(LULL_MAX_TYPES, sizeof *by_type);
    if (!by_type) boehm_abort("no memory for the table of kinds");
    // With its top bit set, no sign is an address.
    boehm_freed_key = lull_hash((uint64_t)lull_now_ns() ^ (uintptr_t)by_type) | (GC_word)1 << (WORD_BITS - 1);
    static const char *const names[] = {"atomic", "normal", "uncollectable", "atomic uncollectable"};
    for (int i = 0; i < BOEHM_PLAIN_KINDS; i++)
        boehm_plain_kinds[i] = add_kind((boehm_kind){.adds_size = i == BOEHM_NORMAL || i == BOEHM_UNCOLLECTABLE,
                                                     .is_uncollectable = i >= BOEHM_UNCOLLECTABLE},
                                        names[i]);
}

const boehm_kind *boehm_kind_numbered(int number, const char *call) {
    boehm_ensure_ready();
    if (number < 0 || number >= MOST_KINDS || !by_number[number]) boehm_abort("%s: there is no kind %d", call, number);
    return by_number[number];
}

const boehm_kind *boehm_kind_for(GC_descr descriptor, size_t element_words) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    described *entry = boehm_table_find(&by_descriptor, (void *)descriptor);
    if (!entry && (entry = boehm_table_add(&by_descriptor, (void *)descriptor))) entry->first = NULL;
    if (!entry) return NULL;
    boehm_kind **link = &entry->first;
    while (*link && (*link)->element_words != element_words) link = &(*link)->variant;
    if (*link) return *link;
    char name[48];
    (void)snprintf(name, sizeof name, element_words ? "typed array 0x%lx" : "typed 0x%lx", descriptor);
    return *link = add_type(
               (boehm_kind){.number = BOEHM_NORMAL, .descriptor = descriptor, .element_words = element_words}, name);
}

const boehm_kind *boehm_uncollectable_form(const boehm_kind *kind) {
    if (kind->is_uncollectable) return kind;
    if (kind->number < BOEHM_PLAIN_KINDS) return boehm_plain_kinds[BOEHM_ATOMIC_UNCOLLECTABLE - kind->number];
    BOEHM_LOCKED();
    boehm_kind *own = by_number[kind->number], wanted = *own;
    wanted.is_uncollectable = true;
    if (!own->variant) own->variant = add_type(wanted, "uncollectable kind");
    return own->variant;
}

// ---- The interface ----

// A kind's own free lists are never used, so all share one array.
void **GC_new_free_list(void) {
    static void *lists[LULL_PAGE_GRANULES];
    return lists;
}

unsigned GC_new_kind(void **free_lists, GC_word descriptor, int adds_size, int clears) {
    (void)free_lists, (void)clears;
    boehm_ensure_ready();
    BOEHM_LOCKED();
    return (unsigned)add_kind((boehm_kind){.descriptor = descriptor, .adds_size = adds_size}, NULL)->number;
}

unsigned GC_new_proc(GC_mark_proc proc) {
    BOEHM_LOCKED();
    if (proc_count == LONG_BITMAP_PROC)
        boehm_abort("GC_new_proc: a program has at most %d mark procedures", LONG_BITMAP_PROC);
    procs[proc_count] = proc;
    return proc_count++;
}

void **GC_new_free_list_inner(void) { return GC_new_free_list(); }
unsigned GC_new_proc_inner(GC_mark_proc proc) { return GC_new_proc(proc); }

unsigned GC_new_kind_inner(void **free_lists, GC_word descriptor, int adds_size, int clears) {
    return GC_new_kind(free_lists, descriptor, adds_size, clears);
}

static bool has_bits(const long_bitmap *map, const GC_word *bits, size_t length) {
    for (size_t i = 0; map->length == length && i < length; i++)
        if (GC_get_bit(map->bits, i) != GC_get_bit(bits, i)) return false;
    return map->length == length;
}

// Each becomes a type, so equal bitmaps are one. NULL when out of memory.
static const long_bitmap *intern_bitmap(const GC_word *bits, size_t length) {
    GC_word hash = length;
    for (size_t i = 0; i < length / WORD_BITS; i++) hash = lull_hash(hash ^ bits[i]);
    hash = lull_hash(hash ^ (length % WORD_BITS ? bits[length / WORD_BITS] << -length % WORD_BITS : 0)) | 1;
    boehm_ensure_ready();
    BOEHM_LOCKED();
    hashed *entry = boehm_table_find(&long_bitmaps, (void *)hash);
    if (!entry && (entry = boehm_table_add(&long_bitmaps, (void *)hash))) entry->first = NULL;
    if (!entry) return NULL;
    long_bitmap *map = entry->first;
    while (map && !has_bits(map, bits, length)) map = map->next;
    size_t bytes = lull_round_up(length, WORD_BITS) / 8;
    if (map || !(map = malloc(sizeof *map + bytes))) return map;
    *map = (long_bitmap){entry->first, length};
    memcpy(map->bits, bits, bytes);
    return entry->first = map;
}

GC_descr GC_make_descriptor(const GC_word *bits, size_t length) {
    while (length && !GC_get_bit(bits, length - 1)) length--;
    if (length <= BITMAP_BITS) {
        GC_word descriptor = length ? GC_DS_BITMAP : GC_DS_LENGTH;
        for (size_t i = 0; i < length; i++) descriptor |= GC_get_bit(bits, i) << (WORD_BITS - 1 - i);
        return descriptor;
    }
    const long_bitmap *map = intern_bitmap(bits, length);
    return map ? GC_MAKE_PROC((GC_word)LONG_BITMAP_PROC, (GC_word)map) : length * sizeof(GC_word) | GC_DS_LENGTH;
}

// An object's first word points at its class, whose second word is its descriptor.
void GC_init_gcj_malloc(int proc_index, void *proc) {
    if (proc_index < 0 || proc_index >= LONG_BITMAP_PROC)
        boehm_abort("%s: there is no mark procedure %d", __func__, proc_index);
    boehm_ensure_ready();
    BOEHM_LOCKED();
    procs[proc_index] = (GC_mark_proc)proc;
    GC_word descriptor = -(sizeof(GC_word) + GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT;
    if (!GC_gcj_kind) GC_gcj_debug_kind = GC_gcj_kind = add_kind((boehm_kind){.descriptor = descriptor}, "gcj")->number;
}
