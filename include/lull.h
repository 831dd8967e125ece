/* Lull: a concurrent, generational garbage collector for multithreaded runtimes.
 *
 * A call that takes a lull_thread is made by that thread, in the managed state. A call that takes
 * only a lull_heap may be made by any thread, attached or not.
 *
 * The only safepoints are these, and the _slow forms of the first two:
 *   lull_safepoint, lull_alloc, lull_attach, lull_detach,
 *   lull_alloc_aligned, lull_realloc, lull_each_object,
 *   lull_call_native, lull_call_managed, lull_native_enter, lull_native_leave,
 *   lull_mutex_lock, lull_cond_wait, lull_join, lull_sleep_ns,
 *   lull_collect, lull_collect_young, lull_wait, lull_disable, lull_trim, lull_verify,
 *   lull_weak_new, lull_ephemeron_new, lull_weak_map_new, lull_weak_map_put, lull_weak_map_add,
 *   lull_weak_new_late, lull_ephemeron_new_late, lull_weak_map_new_late, lull_weak_settle,
 *   lull_intern_set_new, lull_intern_set_add, lull_finalizers_run, lull_finalizers_drain,
 *   lull_fiber_switch, lull_fiber_tie, lull_events_flush, lull_census_take, lull_why_alive,
 *   lull_tracing_start, lull_tracing_stop, lull_tracing_dump, lull_snapshot_write, lull_profile_write,
 *   lull_rc_proxy_new, lull_rc_collect_mixed.
 * Each keeps its object arguments alive, except that lull_why_alive does not under LULL_PRECISE_ROOTS.
 *
 * Structs may gain fields and enums values; zero is always the default; an unknown flag is
 * LULL_INVALID. The soname changes when a public layout or an inline path does. */
#ifndef LULL_H
#define LULL_H

#include "lull/collect.h"
#include "lull/counted.h"
#include "lull/events.h"
#include "lull/fibers.h"
#include "lull/finalizers.h"
#include "lull/heap.h"
#include "lull/inspect.h"
#include "lull/jit.h"
#include "lull/objects.h"
#include "lull/profile.h"
#include "lull/roots.h"
#include "lull/settings.h"
#include "lull/stats.h"
#include "lull/tables.h"
#include "lull/threads.h"
#include "lull/weak.h"

#endif
