#include "boehm/finalizers.h"

#include <string.h>

#include "boehm/table.h"
#include "boehm/threads.h"

enum {
    REGISTRATIONS_PER_LOOK = 32, // at the descriptors, which costs a system call
    LEAST_PER_CYCLE = 1024,      // registrations; they cost about what the shortest cycle does
    REGISTRATION_BYTES = 64,     // about what the tables keep for one
};

typedef enum {
    ORDERED,      // what it points at waits for it
    IGNORES_SELF, // likewise, but for itself
    UNORDERED,
    LAST, // ordered, and waits for unordered ones too
} order;

typedef struct {
    void *object;
    GC_finalization_proc fn;
    void *data;
    order order;
} finalizer;

// Guard: the allocation lock.
static boehm_table registered = {.entry_bytes = sizeof(finalizer)};
static lull_page_list due;
static size_t first_due, first_new; // the next to run; the first that the last cycle added
static int64_t registrations, kept; // since the last cycle, and what that left registered
static bool has_last;               // some finalizer has been of that order
static const void *in_a_cycle;      // some object whose finalizer waits for itself, or NULL
static GC_await_finalize_proc await_proc;

// Relaxed hints.
static _Atomic bool has_due, wants_cycle;
static _Atomic GC_word notified_cycle;
static _Atomic int64_t room_bytes;

// The innermost implicit run. A finalizer may leave by longjmp, so this may be of one that is long over.
static _Thread_local struct implicit_run {
    uintptr_t frame;
    GC_word cycle;
    unsigned depth;
} running;

BOEHM_ACCESSORS(GC_await_finalize_proc, await_finalize_proc, await_proc)

static finalizer *due_at(size_t index) { return (finalizer *)due.items + index; }
static size_t due_end(void) { return due.bytes / sizeof(finalizer); }
static size_t offset_of(const finalizer *entry) { return lull_offset_of(boehm.memory, entry->object); }

// ---- Registering ----

void boehm_finalizers_note_room(int64_t bytes) { lull_counter_set(&room_bytes, bytes); }

static bool are_many(void) {
    int64_t paid_for = lull_most(lull_counter(&room_bytes) / REGISTRATION_BYTES, kept / 2);
    return registrations >= lull_most(paid_for, LEAST_PER_CYCLE) && !GC_is_disabled();
}

// With no runs, the thread's next allocation takes the slow path.
static void look_outside(void) {
    if (!are_many() && !lull_descriptors_run_low(&boehm.mutators->finalizer_queues->descriptors, GC_get_gc_no()))
        return;
    lull_flag_set(&wants_cycle, true);
    if (boehm_own.running) lull_allocator_retire(&boehm_own.running->self->allocator);
}

static void add(void *object, finalizer wanted, GC_finalization_proc *old_fn, void **old_data) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    finalizer *entry = boehm_table_find(&registered, object), before = entry ? *entry : (finalizer){0};
    if (!entry && wanted.fn && object && GC_base(object) == object) {
        if (!(entry = boehm_table_add(&registered, object))) return;
        if (++registrations % REGISTRATIONS_PER_LOOK == 0) look_outside();
    }
    has_last |= wanted.order == LAST;
    wanted.object = wanted.fn ? object : NULL;
    if (entry) *entry = wanted;
    if (old_fn) *old_fn = before.fn;
    if (old_data) *old_data = before.data;
}

#define REGISTERS(name, how)                                                                                      \
    void name(void *object, GC_finalization_proc fn, void *data, GC_finalization_proc *old_fn, void **old_data) { \
        add(object, (finalizer){NULL, fn, data, how}, old_fn, old_data);                                          \
    }

REGISTERS(GC_register_finalizer, ORDERED)
REGISTERS(GC_register_finalizer_ignore_self, IGNORES_SELF)
REGISTERS(GC_register_finalizer_no_order, UNORDERED)
REGISTERS(GC_register_finalizer_unreachable, LAST)
REGISTERS(GC_debug_register_finalizer, ORDERED)
REGISTERS(GC_debug_register_finalizer_ignore_self, IGNORES_SELF)
REGISTERS(GC_debug_register_finalizer_no_order, UNORDERED)
REGISTERS(GC_debug_register_finalizer_unreachable, LAST)

bool boehm_finalizers_want_a_cycle(void) {
    return lull_flag(&wants_cycle) && atomic_exchange_explicit(&wants_cycle, false, memory_order_relaxed);
}

// ---- Choosing ----

static bool show_data(void *entry, void *tracer) {
    if (((finalizer *)entry)->data) lull_trace_slot(tracer, &((finalizer *)entry)->data);
    return true;
}

void boehm_finalizers_visit(lull_tracer *tracer) {
    boehm_table_sift(&registered, show_data, tracer);
    for (size_t i = first_due; i < due_end(); i++) {
        lull_trace_slot(tracer, &due_at(i)->object);
        lull_trace_slot(tracer, &due_at(i)->data);
    }
}

typedef struct {
    lull_tracer tracer;
    lull_marker *marker;
    size_t object;
} other_than_self;

static void show_others(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    const other_than_self *filter = (const other_than_self *)tracer;
    for (size_t i = 0; i < count; i++)
        if (boehm_object_at((void *)slots[i]) != filter->object) lull_marker_add_slots(filter->marker, &slots[i], 1);
}

static lull_marker *enter(lull_crew *crew) {
    if (!crew->marker.active) lull_grey_enter(&crew->marking->grey, false, &crew->marker.active);
    return &crew->marker;
}

// Marks what an object points at, but not the object.
static void mark_contents(lull_crew *crew, const finalizer *entry) {
    const lull_arena *arena = &boehm.memory->arena;
    other_than_self filter = {{show_others}, enter(crew), offset_of(entry)};
    lull_layout_visit(&lull_type_of(arena, filter.object)->layout, entry->object,
                      lull_object_bytes(arena, filter.object) / sizeof(lull_slot),
                      entry->order == IGNORES_SELF ? &filter.tracer : &crew->marker.tracer);
}

// It drops those whose objects GC_free has taken.
static bool hold_back_dependents(void *data, void *crew) {
    const finalizer *entry = data;
    if (!lull_is_condemned(boehm.memory, offset_of(entry))) return lull_is_old(boehm.memory, offset_of(entry));
    if (boehm_is_freed(entry->object)) return false;
    if (entry->order == UNORDERED) return true;
    mark_contents(crew, entry);
    lull_marker_run(enter(crew), LULL_NEVER);
    if (lull_is_old(boehm.memory, offset_of(entry))) in_a_cycle = entry->object;
    return true;
}

typedef struct {
    lull_crew *crew;
    bool takes_last;
} choice;

// With no memory to queue it, it waits for the next cycle.
static bool queue_if_dead(void *data, void *how) {
    const finalizer *entry = data;
    const choice *chosen = how;
    if ((entry->order == LAST) != chosen->takes_last || !lull_is_condemned(boehm.memory, offset_of(entry))) return true;
    if (lull_page_list_add(&due, entry, sizeof *entry)) return false;
    lull_leave_unscanned(enter(chosen->crew)->marking, offset_of(entry));
    return true;
}

static void queue_the_dead(lull_crew *crew, bool takes_last) {
    size_t first = due_end();
    boehm_table_sift(&registered, queue_if_dead, &(choice){crew, takes_last});
    for (size_t i = first; i < due_end(); i++) lull_marker_add_slots(enter(crew), (lull_slot *)&due_at(i)->object, 1);
    lull_crew_mark(crew);
}

void boehm_finalizers_choose(lull_crew *crew) {
    first_new = due_end();
    registrations = kept = 0;
    if (!registered.entries.bytes) return;
    boehm_table_sift(&registered, hold_back_dependents, crew);
    lull_crew_mark(crew);
    queue_the_dead(crew, false);
    if (has_last) queue_the_dead(crew, true);
    kept = (int64_t)(registered.entries.bytes / sizeof(finalizer));
    lull_flag_set(&has_due, first_due < due_end());
}

void boehm_finalizers_report(void) {
    for (size_t i = first_new; GC_get_await_finalize_proc() && i < due_end(); i++)
        GC_get_await_finalize_proc()(due_at(i)->object);
    if (in_a_cycle)
        boehm_warn("GC Warning: the object at 0x%lx is in a cycle, so its finalizer cannot run\n", (GC_word)in_a_cycle);
    in_a_cycle = NULL;
}

// ---- Running ----

static bool take_due(finalizer *out) {
    BOEHM_LOCKED();
    if (first_due == due_end()) return false;
    *out = *due_at(first_due++);
    if (first_due < due_end() / 2) return true;
    due.bytes -= first_due * sizeof *out;
    memmove(due.items, due_at(first_due), due.bytes);
    first_due = 0;
    lull_flag_set(&has_due, due.bytes);
    return true;
}

int GC_should_invoke_finalizers(void) { return lull_flag(&has_due); }

int GC_invoke_finalizers(void) {
    int count = 0;
    if (GC_should_invoke_finalizers()) boehm_own_thread(); // its stack must be a root
    for (finalizer next; GC_should_invoke_finalizers() && take_due(&next); count++) {
        next.fn(next.object, next.data);
        lull_counter_add(&boehm.mutators->finalizer_queues->run_count, 1);
        explicit_bzero(&next, sizeof next);
    }
    return count;
}

// A deeper frame may be a finalizer's own. Runs nest only after a number of cycles that doubles with each level.
static void run_implicitly(void) {
    struct implicit_run inner = {(uintptr_t)__builtin_frame_address(0), GC_get_gc_no(), 0};
    struct implicit_run outer = inner.frame < running.frame ? running : (struct implicit_run){0};
    if (outer.frame && !((inner.cycle - outer.cycle) >> outer.depth)) return;
    inner.depth = outer.frame ? outer.depth + 1 : 0;
    running = inner;
    GC_invoke_finalizers();
    running = outer;
}

void boehm_finalizers_heed(void) {
    if (!GC_should_invoke_finalizers()) return;
    if (GC_get_finalize_on_demand()) {
        GC_finalizer_notifier_proc notify = GC_get_finalizer_notifier();
        GC_word cycle = GC_get_gc_no();
        if (notify && atomic_exchange_explicit(&notified_cycle, cycle, memory_order_relaxed) != cycle) notify();
    } else {
        run_implicitly();
    }
}

static bool queue_any(void *entry, void *unused) {
    (void)unused;
    return !lull_page_list_add(&due, entry, sizeof(finalizer));
}

static bool queue_all(void) {
    BOEHM_LOCKED();
    boehm_table_sift(&registered, queue_any, NULL);
    lull_flag_set(&has_due, first_due < due_end());
    return first_due < due_end();
}

void GC_finalize_all(void) {
    while (queue_all()) GC_invoke_finalizers();
}
