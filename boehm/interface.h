// Boehm's own headers, set up so that what they declare is defined and exported here.
#ifndef LULL_BOEHM_INTERFACE_H
#define LULL_BOEHM_INTERFACE_H

#define GC_API extern __attribute__((visibility("default")))
#define GC_BUILD
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#define GC_REQUIRE_WCSDUP

#include <gc/gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>

// Programs link to these, though no installed header declares them.
GC_API GC_push_other_roots_proc GC_push_other_roots;
GC_API GC_abort_func GC_on_abort;
GC_API void GC_noop1(GC_word word);

// The interface's variables are plain, and a program may set them beside a cycle. Relaxed: each stands alone.
#define BOEHM_GET(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define BOEHM_SET(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

// Defines GC_set_NAME and GC_get_NAME.
#define BOEHM_ACCESSORS(type, name, variable)                      \
    void GC_set_##name(type value) { BOEHM_SET(variable, value); } \
    type GC_get_##name(void) { return BOEHM_GET(variable); }

#endif
