// What programs see of the collector: weak tables, collection, settings and statistics.

#include "scheme.h"

// GC: a weak map is a heap object that any thread may use with no lock. Keys and values go in as tagged words.
// A value lives only while its key does, even if it refers to that key.
void table_put(interp *t, lull_weak_map *map, value key, value v) {
    if (lull_weak_map_put(t->gc, map, (void *)key, (void *)v) != LULL_OK) raise_value(t, runtime.roots.out_of_memory);
}

PRIMITIVE(make_table, "make-weak-table", 0, 0) { return tag(TABLE, checked(t, lull_weak_map_new(t->gc))); }
PRIMITIVE(table_set, "weak-table-set!", 3, 3) {
    table_put(t, expect(t, TABLE, arg[0]), arg[1], arg[2]);
    return NOTHING;
}
PRIMITIVE(table_ref, "weak-table-ref", 2, 3) {
    void *found;
    if (lull_weak_map_get(t->gc, expect(t, TABLE, arg[0]), (void *)arg[1], &found)) return (value)found;
    return count > 2 ? arg[2] : FALSE;
}
PRIMITIVE(table_delete, "weak-table-delete!", 2, 2) {
    return boolean(lull_weak_map_remove(t->gc, expect(t, TABLE, arg[0]), (void *)arg[1]));
}
PRIMITIVE(table_count, "weak-table-count", 1, 1) {
    return integer((int64_t)lull_weak_map_count(t->gc, expect(t, TABLE, arg[0])));
}

// GC: cons is a safepoint, and other threads and cycles may change the table meanwhile. A cursor survives all that.
PRIMITIVE(table_entries, "weak-table->list", 1, 1) {
    value entries = NIL;
    void *key, *found;
    for (lull_cursor at = {0}; lull_weak_map_next(t->gc, expect(t, TABLE, arg[0]), &at, &key, &found);)
        entries = cons(t, cons(t, (value)key, (value)found), entries);
    return entries;
}

static lull_stats current_stats(void) {
    lull_stats stats;
    lull_heap_stats(runtime.heap, &stats);
    return stats;
}

// GC: lull_collect does not wait for the main thread's finalizers. That thread drains them itself. Any other
// waits for it, but not for ever, since it may be blocked on input.
void collect_and_finalize(interp *t) {
    lull_collect(t->gc);
    lull_finalizers_drain(t->gc); // does nothing on another thread
    double deadline = clock_seconds() + 1;
    while (!t->is_main && current_stats().finalizers_queued && clock_seconds() < deadline) sleep_for(t, 0.001);
}

PRIMITIVE(collect, "gc", 0, 0) {
    collect_and_finalize(t);
    return NOTHING;
}
PRIMITIVE(collect_young, "gc-young", 0, 0) {
    lull_collect_young(t->gc);
    return NOTHING;
}
PRIMITIVE(schedule, "gc-schedule", 0, 0) { return integer((int64_t)lull_schedule(runtime.heap)); }

PRIMITIVE(configure, "gc-configure!", 1, 1) {
    if (lull_configure(runtime.heap, expect_c_string(t, arg[0])) != LULL_OK) fail(t, "%s", lull_last_error());
    return NOTHING;
}

static value entry(interp *t, const char *name, value v) { return cons(t, symbol_named(t, name), v); }

// "Unlimited" and "off" are INT64_MAX, which no Scheme integer holds.
static value figure(interp *t, const char *name, int64_t n) {
    return entry(t, name, n > INTEGER_MAX ? FALSE : integer(n));
}

#define FIELD(record, name) figure(t, #name, (int64_t)(record).name)
#define WHOLE(name) figure(t, #name, lull_##name(runtime.heap))
#define SHARE(name) entry(t, #name, make_real(t, lull_##name(runtime.heap)))
#define SWITCH(name) entry(t, #name, boolean(lull_##name(runtime.heap)))

PRIMITIVE(settings, "gc-settings", 0, 0) {
    return LIST(t, WHOLE(target_heap_bytes), SHARE(heap_trigger_coefficient), SWITCH(autotune),
                SHARE(target_heap_utilization), WHOLE(min_heap_bytes), WHOLE(max_heap_bytes),
                SWITCH(pause_on_target_heap_overflow), WHOLE(regular_interval_ns),
                figure(t, "heap_limit_bytes", current_stats().limit_bytes), WHOLE(finalizer_batch_size),
                WHOLE(finalizer_max_time_in_task_ns), WHOLE(finalizer_min_time_between_tasks_ns));
}

PRIMITIVE(statistics, "gc-stats", 0, 0) {
    lull_stats s = current_stats();
    return LIST(t, FIELD(s, runs), FIELD(s, full_runs), FIELD(s, collected), FIELD(s, threads),
                FIELD(s, finalizers_queued), FIELD(s, finalizers_run), FIELD(s, heap_bytes), FIELD(s, live_bytes),
                FIELD(s, external_bytes), FIELD(s, committed_bytes), FIELD(s, allocated_bytes),
                FIELD(s, footprint_bytes), FIELD(s, application_ns), FIELD(s, collector_ns),
                figure(t, "symbols", (int64_t)lull_intern_set_count(t->gc, runtime.roots.symbols)));
}

PRIMITIVE(last_cycle, "gc-last-cycle", 0, 0) {
    lull_cycle_info c;
    if (!lull_last_cycle(runtime.heap, &c)) return FALSE;
    return LIST(t, FIELD(c, epoch), entry(t, "full", boolean(c.full)), FIELD(c, start_ns), FIELD(c, end_ns),
                FIELD(c, marked_count), FIELD(c, swept_count), FIELD(c, bytes_before), FIELD(c, bytes_after));
}

PRIMITIVE(delays, "gc-delays", 0, 0) {
    lull_summary d;
    lull_delays(runtime.heap, LULL_DELAY_ANY, &d);
    return LIST(t, FIELD(d, count), FIELD(d, total_ns), FIELD(d, p50_ns), FIELD(d, p99_ns), FIELD(d, max_ns));
}

// GC: a call that takes only the heap may be made in the native state, as this one is since it writes.
static void *print_report(void *unused) {
    lull_stats_print(runtime.heap, stdout);
    return unused;
}

PRIMITIVE(print_statistics, "gc-report", 0, 0) {
    lull_call_native(t->gc, print_report, NULL);
    return NOTHING;
}
