// Comes before each of the interpreter's files in the build for `make scheme-proof`. It makes a site of every barrier
// and root that they name, and SCHEME_WITHOUT chooses one to take out.
#ifndef SCHEME_PROOF_SITES_H
#define SCHEME_PROOF_SITES_H

#include <string.h>

#include "examples/scheme/scheme.h"

typedef struct {
    const char *name;
    bool is_barrier;
    _Atomic bool ran, needed; // relaxed: they only keep the survey short
} site;

// The linker gathers the sites, so one that never runs is known too.
#define SITE_TEXT(line) #line
#define SITE_AT(line, call, barrier)                                                                 \
    ({                                                                                               \
        static site here = {.name = __FILE__ ":" SITE_TEXT(line) " " call, .is_barrier = (barrier)}; \
        __attribute__((section("scheme_sites"), used)) static site *listed = &here;                  \
        &here;                                                                                       \
    })
#define BARRIER(call) SITE_AT(__LINE__, call, true)
#define ROOT(call) SITE_AT(__LINE__, call, false)

bool site_is_out(site *at);
void site_fill(site *at, lull_thread *gc, void *holder, void *slots, const void *word, size_t count);
void site_copy(site *at, lull_thread *gc, void *holder, void *to, const void *from, size_t count);
void *site_exchange(site *at, lull_thread *gc, void *holder, void *slot, const void *word);
bool site_compare_exchange(site *at, lull_thread *gc, void *holder, void *slot, const void *expected, const void *word);
lull_handle *site_handle_new(site *at, lull_thread *gc, void *object);
void *site_handle_get(lull_thread *gc, const lull_handle *handle);
lull_result site_type_define(lull_heap *heap, const lull_layout *layout, lull_type *out);

// The object that the thread may still fill with plain stores, hidden from the collector.
extern _Thread_local uintptr_t site_newest;
static inline void *site_born(void *object) {
    site_newest = ~(uintptr_t)object;
    return object;
}

// sites.c calls the real ones, with their names in brackets.
#define store(t, holder, slot, v) site_fill(BARRIER("store"), (t)->gc, holder, slot, (void *)(v), 1)
#define lull_store_word(gc, holder, slot, v) site_fill(BARRIER("lull_store_word"), gc, holder, slot, (void *)(v), 1)
#define lull_store(...) site_fill(BARRIER("lull_store"), __VA_ARGS__, 1)
#define lull_fill(...) site_fill(BARRIER("lull_fill"), __VA_ARGS__)
#define lull_copy(...) site_copy(BARRIER("lull_copy"), __VA_ARGS__)
#define lull_exchange(...) site_exchange(BARRIER("lull_exchange"), __VA_ARGS__)
#define lull_compare_exchange(...) site_compare_exchange(BARRIER("lull_compare_exchange"), __VA_ARGS__)

#define lull_roots_add(...) (site_is_out(ROOT("lull_roots_add")) ? LULL_OK : lull_roots_add(__VA_ARGS__))
#define lull_roots_add_barriered(...) \
    (site_is_out(ROOT("lull_roots_add_barriered")) ? LULL_OK : lull_roots_add_barriered(__VA_ARGS__))
#define lull_trace_slot(...) (site_is_out(ROOT("lull_trace_slot")) ? (void)0 : lull_trace_slot(__VA_ARGS__))
#define lull_trace_slots(...) (site_is_out(ROOT("lull_trace_slots")) ? (void)0 : lull_trace_slots(__VA_ARGS__))
#define lull_handle_new(...) site_handle_new(ROOT("lull_handle_new"), __VA_ARGS__)
#define lull_handle_get(...) site_handle_get(__VA_ARGS__)
#define lull_type_define(...) site_type_define(__VA_ARGS__)

#define lull_alloc(...) site_born(lull_alloc(__VA_ARGS__))
#define lull_safepoint(gc) (site_born(NULL), lull_safepoint(gc))
#define lull_call_native(...) (site_born(NULL), lull_call_native(__VA_ARGS__))
#define lull_mutex_lock(...) (site_born(NULL), lull_mutex_lock(__VA_ARGS__))

#endif
