/* Lull: a concurrent, generational garbage collector for multithreaded runtimes.
 *
 * A call that takes a lull_thread is made by that thread, in the managed state. A call that takes
 * only a lull_heap may be made by any thread, attached or not.
 *
 * The only safepoints are lull_safepoint, lull_alloc, lull_weak_new, lull_ephemeron_new, attaching,
 * detaching, the native transitions and blocking calls, lull_wait, lull_collect*, lull_disable,
 * lull_trim, lull_finalizers_run, lull_finalizers_drain, and the weak tables' *_new, *_put and *_add.
 * So are lull_events_flush and the walks of inspect.h. Each keeps its object arguments alive.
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
#include "lull/roots.h"
#include "lull/settings.h"
#include "lull/stats.h"
#include "lull/tables.h"
#include "lull/threads.h"
#include "lull/weak.h"

#endif
