// The program's hooks call the getters inside a stop, so those take no lock.
#include "boehm/statistics.h"

#include <stdio.h>
#include <string.h>

// Relaxed counters.
static _Atomic int64_t reused_bytes, freed_bytes, idle_bytes; // the last two: since the last cycle
static _Atomic int64_t shown_total_bytes, total_at_cycle_bytes, reclaimed_at_cycle_bytes, most_size_bytes;
static _Atomic int64_t requested_bytes; // by GC_expand_hp
static _Atomic int64_t cycles_ns;
static _Atomic bool measures;

// Guard: the allocation lock.
static int64_t ceiling_bytes, wanted_limit_bytes; // the limit that the heap was created with, and the program's
static size_t announced_size_bytes;

void boehm_statistics_add_freed(size_t bytes) { lull_counter_add(&freed_bytes, (int64_t)bytes); }

void boehm_statistics_add_thread(boehm_thread *own) {
    lull_counter_add(&reused_bytes, (int64_t)own->reused_bytes);
    boehm_statistics_add_freed(own->freed_bytes);
    lull_counter_add(&idle_bytes, (int64_t)own->freed_bytes - (int64_t)own->reused_bytes);
    own->reused_bytes = own->freed_bytes = 0;
}

int64_t boehm_statistics_idle_bytes(void) { return lull_counter(&idle_bytes); }

static size_t raise_to(_Atomic int64_t *most, int64_t bytes) {
    int64_t seen = lull_counter(most);
    while (seen < bytes &&
           !atomic_compare_exchange_weak_explicit(most, &seen, bytes, memory_order_relaxed, memory_order_relaxed)) {
    }
    return (size_t)lull_most(seen, bytes);
}

static int64_t own_unreported_bytes(void) {
    boehm_thread *own = boehm_own.registered;
    if (own) boehm_statistics_add_thread(own);
    return own ? lull_counter(&own->self->allocator.unreported_bytes) : 0;
}

size_t GC_get_heap_size(void) {
    if (!boehm_is_ready()) return 0;
    int64_t bytes = lull_most(lull_counter(&boehm.memory->ledger.resident_bytes), lull_counter(&requested_bytes));
    raise_to(&most_size_bytes, bytes);
    return (size_t)bytes;
}

size_t GC_get_obtained_from_os_bytes(void) { return raise_to(&most_size_bytes, (int64_t)GC_get_heap_size()); }
size_t GC_get_unmapped_bytes(void) { return GC_get_obtained_from_os_bytes() - GC_get_heap_size(); }
size_t GC_get_memory_use(void) { return boehm_is_ready() ? (size_t)lull_counter(&boehm.memory->ledger.used_bytes) : 0; }
size_t GC_get_free_bytes(void) {
    return (size_t)lull_most((int64_t)GC_get_heap_size() - (int64_t)GC_get_memory_use(), 0);
}

// A cycle takes back the unused ends of runs, and this must not fall.
size_t GC_get_total_bytes(void) {
    if (!boehm_is_ready()) return 0;
    int64_t bytes = own_unreported_bytes() + lull_counter(&boehm.memory->ledger.allocated_bytes);
    return raise_to(&shown_total_bytes, bytes + lull_counter(&reused_bytes));
}

size_t GC_get_bytes_since_gc(void) {
    size_t before = (size_t)lull_counter(&total_at_cycle_bytes);
    return GC_get_total_bytes() - before;
}

size_t GC_get_expl_freed_bytes_since_gc(void) {
    own_unreported_bytes();
    return (size_t)lull_counter(&freed_bytes);
}

static int64_t reclaimed_bytes(void) { return boehm_is_ready() ? lull_counter(&boehm.memory->ledger.freed_bytes) : 0; }

void boehm_statistics_note_cycle(int64_t length_ns) {
    if (lull_flag(&measures)) lull_counter_add(&cycles_ns, length_ns);
    lull_counter_set(&total_at_cycle_bytes, (int64_t)GC_get_total_bytes());
    lull_counter_set(&reclaimed_at_cycle_bytes, reclaimed_bytes());
    lull_counter_set(&freed_bytes, 0);
    lull_counter_set(&idle_bytes, 0);
    size_t size = GC_get_heap_size();
    if (size != announced_size_bytes && GC_get_on_heap_resize()) GC_get_on_heap_resize()(size);
    announced_size_bytes = size;
}

void GC_start_performance_measurement(void) { lull_flag_set(&measures, true); }
unsigned long GC_get_full_gc_total_time(void) { return (unsigned long)(lull_counter(&cycles_ns) / LULL_MS); }

void GC_get_heap_usage_safe(GC_word *size, GC_word *free, GC_word *unmapped, GC_word *since_cycle, GC_word *total) {
    struct GC_prof_stats_s stats;
    GC_get_prof_stats(&stats, sizeof stats);
    if (size) *size = stats.heapsize_full - stats.unmapped_bytes;
    if (free) *free = stats.free_bytes_full - stats.unmapped_bytes;
    if (unmapped) *unmapped = stats.unmapped_bytes;
    if (since_cycle) *since_cycle = stats.bytes_allocd_since_gc;
    if (total) *total = stats.allocd_bytes_before_gc + stats.bytes_allocd_since_gc;
}

size_t GC_get_prof_stats(struct GC_prof_stats_s *out, size_t out_bytes) {
    BOEHM_LOCKED();
    GC_word size = GC_get_heap_size(), obtained = GC_get_obtained_from_os_bytes();
    GC_word reclaimed_before = (GC_word)lull_counter(&reclaimed_at_cycle_bytes);
    struct GC_prof_stats_s stats = {.heapsize_full = obtained,
                                    .free_bytes_full = obtained - lull_least(GC_get_memory_use(), size),
                                    .unmapped_bytes = obtained - size,
                                    .bytes_allocd_since_gc = GC_get_bytes_since_gc(),
                                    .allocd_bytes_before_gc = (GC_word)lull_counter(&total_at_cycle_bytes),
                                    .non_gc_bytes = GC_get_non_gc_bytes(),
                                    .gc_no = GC_get_gc_no(),
                                    .markers_m1 = (GC_word)GC_get_parallel(),
                                    .bytes_reclaimed_since_gc = (GC_word)reclaimed_bytes() - reclaimed_before,
                                    .reclaimed_bytes_before_gc = reclaimed_before,
                                    .expl_freed_bytes_since_gc = GC_get_expl_freed_bytes_since_gc(),
                                    .obtained_from_os_bytes = obtained};
    size_t filled = lull_least(out_bytes, sizeof stats);
    memcpy(memset(out, 0xff, out_bytes), &stats, filled);
    return filled;
}

size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *out, size_t out_bytes) {
    return GC_get_prof_stats(out, out_bytes);
}

size_t GC_get_size_map_at(int bytes) {
    enum { MAPPED_BYTES = LULL_PAGE_BYTES / 2 }; // as far as Boehm's table goes
    if (bytes < 0 || bytes > MAPPED_BYTES) return SIZE_MAX;
    return lull_class_bytes(lull_size_class((size_t)bytes + boehm.extra_bytes));
}

void GC_dump(void) { GC_dump_named(NULL); }

void GC_dump_named(const char *name) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    if (name) fprintf(stderr, "%s\n", name);
    lull_stats_print(boehm.heap, stderr);
}

// ---- Sizing ----

// The program may lower the limit that the machine or LULL_SETTINGS gives, but not raise it. Lull's own records count
// toward a limit and Boehm's do not, so they come on top.
static void apply_limit(void) {
    const lull_ledger *ledger = &boehm.memory->ledger;
    int64_t own_bytes = lull_counter(&ledger->record_bytes) + wanted_limit_bytes / 12;
    int64_t bytes = wanted_limit_bytes ? lull_add_saturating(wanted_limit_bytes, own_bytes) : ceiling_bytes;
    char setting[64];
    (void)snprintf(setting, sizeof setting, "heap_limit_bytes=%lld",
                   (long long)lull_clamp(bytes, INT64_C(1) << 20, ceiling_bytes));
    if (lull_configure(boehm.heap, setting) != LULL_OK) boehm_abort("GC_set_max_heap_size: %s", lull_last_error());
}

void GC_set_max_heap_size(GC_word bytes) {
    BOEHM_LOCKED();
    wanted_limit_bytes = (int64_t)lull_least(bytes, (size_t)INT64_MAX);
    if (ceiling_bytes) apply_limit();
}

void boehm_statistics_start(void) {
    ceiling_bytes = lull_counter(&boehm.memory->ledger.limit_bytes);
    if (wanted_limit_bytes) apply_limit();
}

// No memory is touched. The heap only grows that far before a cycle is due.
int GC_expand_hp(size_t more_bytes) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    size_t size = GC_get_heap_size(), limit = (size_t)lull_counter(&boehm.memory->ledger.limit_bytes);
    if (more_bytes > limit || size > limit - more_bytes) return 0;
    int64_t bytes = (int64_t)(size + more_bytes), object_bytes = bytes - bytes / 16; // the rest are their side bytes
    lull_counter_set(&requested_bytes, bytes);
    if (object_bytes > lull_min_heap_bytes(boehm.heap)) lull_set_min_heap_bytes(boehm.heap, object_bytes);
    if (object_bytes > lull_target_heap_bytes(boehm.heap)) lull_set_target_heap_bytes(boehm.heap, object_bytes);
    return 1;
}
