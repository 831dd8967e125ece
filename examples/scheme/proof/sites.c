// The plain form of each barrier and root, and the survey. If SCHEME_SURVEY names a file, a line is added to it for
// each site that exists, runs or is needed. A barrier is needed if the rules of objects.h ask for it.
#include "examples/scheme/proof/sites.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>

_Thread_local uintptr_t site_newest;

static const char *without; // these two are set before main
static int survey = -1;

static void note(const char *fact, const char *name) {
    if (survey >= 0) dprintf(survey, "%s %s\n", fact, name);
}

static void note_once(_Atomic bool *noted, const char *fact, const char *name) {
    if (!atomic_exchange_explicit(noted, true, memory_order_relaxed)) note(fact, name);
}

extern site *const first_site[] __asm__("__start_scheme_sites"), *const end_site[] __asm__("__stop_scheme_sites");

__attribute__((constructor)) static void start(void) {
    without = getenv("SCHEME_WITHOUT");
    const char *path = getenv("SCHEME_SURVEY");
    if (path) survey = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    for (site *const *each = first_site; each != end_site; each++)
        note((*each)->is_barrier ? "barrier" : "root", (*each)->name);
}

bool site_is_out(site *at) {
    note_once(&at->ran, "ran", at->name);
    if (!at->is_barrier) note_once(&at->needed, "needed", at->name);
    return without && strcmp(without, at->name) == 0;
}

static void survey_store(site *at, const void *holder, const void *slot, const void *word) {
    if (survey >= 0 && (uintptr_t)holder != ~site_newest &&
        (lull_object_start(runtime.heap, word) || lull_object_start(runtime.heap, lull_load(slot))))
        note_once(&at->needed, "needed", at->name);
}

// The plain forms keep the barrier's memory orders, so that nothing else is taken out.
void site_fill(site *at, lull_thread *gc, void *holder, void *slots, const void *word, size_t count) {
    value *to = slots;
    for (size_t i = 0; i < count; i++) survey_store(at, holder, &to[i], word);
    if (!site_is_out(at))
        (lull_fill)(gc, holder, to, word, count);
    else
        for (size_t i = 0; i < count; i++) __atomic_store_n(&to[i], (value)word, __ATOMIC_RELEASE);
}

void site_copy(site *at, lull_thread *gc, void *holder, void *to, const void *from, size_t count) {
    for (size_t i = 0; i < count; i++) survey_store(at, holder, (value *)to + i, lull_load((const value *)from + i));
    if (site_is_out(at))
        memmove(to, from, count * sizeof(value));
    else
        (lull_copy)(gc, holder, to, from, count);
}

void *site_exchange(site *at, lull_thread *gc, void *holder, void *slot, const void *word) {
    survey_store(at, holder, slot, word);
    if (!site_is_out(at)) return (lull_exchange)(gc, holder, slot, word);
    return (void *)__atomic_exchange_n((value *)slot, (value)word, __ATOMIC_ACQ_REL);
}

bool site_compare_exchange(site *at, lull_thread *gc, void *holder, void *slot, const void *expected,
                           const void *word) {
    survey_store(at, holder, slot, word);
    if (!site_is_out(at)) return (lull_compare_exchange)(gc, holder, slot, expected, word);
    value old = (value)expected;
    return __atomic_compare_exchange_n((value *)slot, &old, (value)word, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// A handle that is taken out holds its address inverted, which keeps nothing alive.
lull_handle *site_handle_new(site *at, lull_thread *gc, void *object) {
    return (lull_handle_new)(gc, site_is_out(at) ? (void *)~(value)object : object);
}

void *site_handle_get(lull_thread *gc, const lull_handle *handle) {
    value word = (value)(lull_handle_get)(gc, handle);
    return (void *)(word >> 63 ? ~word : word);
}

static bool part_is_out(const lull_layout *layout, const char *part, size_t word) {
    char name[128];
    snprintf(name, sizeof name, "layout \"%s\" %s %zu", layout->name, part, word);
    note("root", name);
    return site_is_out(&(site){.name = name});
}

lull_result site_type_define(lull_heap *heap, const lull_layout *layout, lull_type *out) {
    lull_layout less = *layout;
    for (size_t word = 0; word < 64; word++)
        if (layout->ref_words >> word & 1 && part_is_out(layout, "word", word)) less.ref_words ^= UINT64_C(1) << word;
    if (layout->flags & LULL_ALL_REFS && part_is_out(layout, "LULL_ALL_REFS from word", layout->first_ref)) {
        less.flags ^= LULL_ALL_REFS;
        less.first_ref = 0;
    }
    return (lull_type_define)(heap, &less, out);
}
