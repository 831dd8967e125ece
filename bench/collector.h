// One face for the collectors that the C workloads run on, each with its defaults.
//
// It is Lull unless USE_BOEHM or USE_NONE is defined. No allocation returns NULL. gc_refs gives zeroed reference
// slots, gc_bytes gives bytes that are never scanned and may not be zeroed, and gc_record gives a zeroed record.
// Straight after gc_collect, gc_kept says whether an object from gc_refs is still allocated.
#ifndef LULL_BENCH_COLLECTOR_H
#define LULL_BENCH_COLLECTOR_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// An interpreter's object: the low bits of each value say whether it is a record, an integer or a boxed number.
typedef struct {
    size_t count; // fixed before the record's first safepoint
    uintptr_t values[];
} record;
enum { TAG_RECORD, TAG_INTEGER, TAG_BOX, TAG_MASK };

static inline void *or_die(void *object) {
    if (__builtin_expect(!object, 0)) errx(EXIT_FAILURE, "out of memory");
    return object;
}

#if !defined USE_BOEHM && !defined USE_NONE
#include <lull.h>

typedef lull_thread mutator;
extern lull_heap *gc_heap;
extern lull_type gc_refs_type, gc_bytes_type, gc_record_type;

static inline void *gc_refs(mutator *m, size_t size) { return or_die(lull_alloc(m, gc_refs_type, size)); }
static inline void *gc_bytes(mutator *m, size_t size) { return or_die(lull_alloc(m, gc_bytes_type, size)); }
static inline record *gc_record(mutator *m, size_t size) { return or_die(lull_alloc(m, gc_record_type, size)); }
static inline void gc_store(mutator *m, void *object, void *slot, void *value) { lull_store(m, object, slot, value); }
static inline void gc_poll(mutator *m) { lull_safepoint(m); }
static inline void gc_collect(mutator *m) { lull_collect(m); }
static inline void gc_trim(mutator *m) { lull_collect(m), lull_trim(m); }
static inline void gc_sleep(mutator *m, int64_t ns) { lull_sleep_ns(m, ns); }
static inline bool gc_kept(const void *object) { return lull_object_start(gc_heap, object) == object; }

#else
typedef struct {
    char *cursor, *limit; // only USE_NONE has any state
} mutator;

#ifdef USE_BOEHM
#define GC_THREADS
#include <gc.h>
#include <gc/gc_mark.h>

static inline void *gc_refs(mutator *m, size_t size) { return (void)m, or_die(GC_MALLOC(size)); }
static inline void *gc_bytes(mutator *m, size_t size) { return (void)m, or_die(GC_MALLOC_ATOMIC(size)); }
static inline void gc_collect(mutator *m) { (void)m, GC_gcollect(); }
static inline void gc_trim(mutator *m) { (void)m, GC_gcollect_and_unmap(); }
// The marks need no lock while the program has one thread and does not allocate.
static inline bool gc_kept(const void *object) { return GC_base((void *)object) && GC_is_marked(object); }

#else
// No collector: a bump through memory that is already paged in.
static inline void *gc_refs(mutator *m, size_t size) {
    char *object = m->cursor;
    m->cursor += (size + 15) & ~(size_t)15;
    return or_die(m->cursor <= m->limit ? object : NULL);
}
static inline void *gc_bytes(mutator *m, size_t size) { return gc_refs(m, size); }
static inline void gc_collect(mutator *m) { (void)m; }
static inline bool gc_kept(const void *object) { return (void)object, true; }
#endif

static inline record *gc_record(mutator *m, size_t size) { return gc_refs(m, size); }
static inline void gc_store(mutator *m, void *object, void *slot, void *value) {
    (void)m, (void)object;
    memcpy(slot, &value, sizeof value);
}
static inline void gc_poll(mutator *m) { (void)m; }
static inline void gc_sleep(mutator *m, int64_t ns) { (void)m, nanosleep(&(struct timespec){.tv_nsec = ns}, NULL); }
#endif

#ifdef USE_NONE
void gc_expect_threads(int count); // they share the arena's memory out
#else
static inline void gc_expect_threads(int count) { (void)count; }
#endif

void gc_start(void);
mutator *gc_attach(void);
void gc_detach(mutator *m);

#endif
