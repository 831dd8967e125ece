// Allocating, freeing and resizing, kinds, and the heap's size.
#include "case.h"

#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_typed.h>

#define MIB ((size_t)1 << 20)

static bool is_zero(const char *bytes, size_t count) {
    return !count || (!bytes[0] && !memcmp(bytes, bytes + 1, count - 1));
}

CASE(objects_are_cleared_and_found_from_inside_and_just_past_the_end) {
    for (size_t bytes = 0; bytes < 300000; bytes += 1 + bytes / 7) {
        for (int round = 0; round < 20; round++) {
            char *object = GC_MALLOC(bytes);
            CHECK(is_zero(object, bytes) && GC_size(object) > bytes && (uintptr_t)object % 16 == 0);
            CHECK(GC_base(object + bytes / 2) == object && GC_base(object + bytes) == object && GC_is_heap_ptr(object));
            memset(object, 0x55, bytes);
            if (round % 2) GC_FREE(object);
        }
    }
    int local;
    CHECK(!GC_base(&local) && !GC_is_heap_ptr(&local) && !strcmp(GC_strndup("abcdef", 3), "abc") && !GC_strdup(NULL));
}

CASE(aligned_objects) {
    GC_INIT();
    for (size_t alignment = 8; alignment <= 4096; alignment *= 2)
        for (size_t bytes = 1; bytes < 100000; bytes = bytes * 3 + 1) {
            void *object = NULL;
            CHECK(GC_posix_memalign(&object, alignment, bytes) == 0 && (uintptr_t)object % alignment == 0);
            CHECK(is_zero(object, bytes) && GC_base((char *)object + bytes - 1) == GC_base(object));
        }
    CHECK(GC_posix_memalign(&(void *){NULL}, 24, 1) != 0);
}

CASE(realloc_keeps_contents_and_kind_and_clears_the_rest) {
    GC_INIT();
    void **array = NULL;
    for (size_t count = 1; count <= 20 * MANY; count++) {
        array = GC_REALLOC(array, count * sizeof *array);
        CHECK(!array[count - 1]);
        array[count - 1] = new_witness();
    }
    churn();
    for (size_t i = 0; i < 20 * MANY; i++) CHECK(is_intact(array[i]));
    array = GC_REALLOC(GC_REALLOC(array, 15 * MANY * sizeof *array), 20 * MANY * sizeof *array);
    CHECK(is_intact(array[15 * MANY - 1]) && !array[15 * MANY + 1] && !GC_REALLOC(array, 0));
    CHECK(GC_get_kind_and_size(GC_REALLOC(GC_MALLOC_ATOMIC(8), 5000), NULL) == GC_I_PTRFREE);
}

CASE(freed_memory_is_used_again_with_no_cycle) {
    GC_INIT();
    GC_disable();
    for (int i = 0; i < 200 * MANY; i++) {
        GC_FREE(GC_MALLOC(200));
        GC_FREE(GC_MALLOC_UNCOLLECTABLE(1000));
        if (i % 500 == 0) GC_FREE(GC_MALLOC_ATOMIC(MIB));
    }
    CHECK(GC_get_heap_size() < 16 * MIB && GC_get_total_bytes() > 200 * MIB &&
          GC_get_expl_freed_bytes_since_gc() > 200 * MIB);
}

CASE(uncollectable_objects_are_roots_until_freed) {
    GC_INIT();
    static GC_hidden_pointer holders[MANY];
    static int finalized;
    for (int i = 0; i < MANY; i++) {
        void **holder = GC_MALLOC_UNCOLLECTABLE(i % 100 ? 16 : 50000);
        holder[0] = new_witness();
        holder[1] = GC_MALLOC_ATOMIC(1);
        GC_REGISTER_FINALIZER(holder[1], count_finalized, &finalized, NULL, NULL);
        holders[i] = GC_HIDE_POINTER(holder);
    }
    churn();
    for (int i = 0; i < MANY; i++) CHECK(is_intact(*(void **)GC_REVEAL_POINTER(holders[i])) && !finalized);
    for (int i = 0; i < MANY; i++) GC_FREE(GC_REVEAL_POINTER(holders[i]));
    churn();
    CHECK(finalized > MOST);
}

// Every third word is a pointer. The one after it must keep nothing.
static void check_every_third_word(void **(*make)(size_t words), size_t words) {
    static int finalized;
    finalized = 0;
    size_t count = (size_t)3 * MANY / words + 1;
    void ***objects = GC_MALLOC(count * sizeof *objects);
    for (size_t i = 0; i < count; i++) {
        objects[i] = make(words);
        for (size_t word = 0; word < words; word += 3) {
            objects[i][word] = new_witness();
            GC_REGISTER_FINALIZER(objects[i][word + 1] = GC_MALLOC_ATOMIC(1), count_finalized, &finalized, NULL, NULL);
        }
    }
    churn();
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word < words; word += 3) CHECK(is_intact(objects[i][word]));
    CHECK(finalized > MOST);
}

static GC_descr descriptor;

static GC_descr describe_every_third(size_t words) {
    GC_word bits[8] = {0};
    for (size_t word = 0; word < words; word += 3) GC_set_bit(bits, word);
    return GC_make_descriptor(bits, words);
}

static void **make_typed(size_t words) { return GC_malloc_explicitly_typed(words * sizeof(void *), descriptor); }
static void **make_array(size_t words) { return GC_calloc_explicitly_typed(words / 3, 3 * sizeof(void *), descriptor); }

CASE(typed_objects_are_traced_exactly) {
    GC_INIT();
    for (size_t words = 3; words < 400; words *= 3) {
        descriptor = describe_every_third(words);
        check_every_third_word(make_typed, words);
    }
    descriptor = describe_every_third(3);
    check_every_third_word(make_array, 6);
    check_every_third_word(make_array, 6000);
}

static int kind;

static struct GC_ms_entry *mark_every_third(GC_word *object, struct GC_ms_entry *top, struct GC_ms_entry *limit,
                                            GC_word words) {
    for (size_t word = 0; word < words; word += 3)
        top = GC_MARK_AND_PUSH((void *)object[word], top, limit, (void **)object);
    return top;
}

static void **make_of_kind(size_t words) { return GC_generic_malloc(words * sizeof(void *), kind); }

CASE(kinds_are_traced_by_their_procedures) {
    GC_INIT();
    kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_every_third), 9), 0, 1);
    check_every_third_word(make_of_kind, 9);
    CHECK(GC_get_kind_and_size(make_of_kind(9), NULL) == kind);
    GC_start_mark_threads();
    check_every_third_word(make_of_kind, 9);
}

CASE(an_object_may_have_its_descriptor_in_its_class) {
    GC_INIT();
    GC_init_gcj_malloc(0, (void *)mark_every_third);
    static GC_word class[4] = {0, GC_DS_BITMAP | (GC_word)1 << 62};
    void **objects[MANY];
    for (int i = 0; i < MANY; i++) (objects[i] = GC_gcj_malloc(32, class))[1] = new_witness();
    churn();
    for (int i = 0; i < MANY; i++) CHECK(objects[i][0] == class && is_intact(objects[i][1]));
}

CASE(inline_free_lists_outlast_cycles) {
    GC_set_all_interior_pointers(0);
    GC_INIT();
    static void *lists[GC_TINY_FREELISTS];
    void **kept = NULL, **pair;
    for (intptr_t i = 0; i < 2000 * MANY; i++) {
        GC_CONS(pair, i, kept, lists);
        if (i % 3 == 0) kept = pair;
    }
    intptr_t expected = (2000 * MANY - 1) / 3 * 3;
    for (; kept; kept = kept[1], expected -= 3) CHECK((intptr_t)kept[0] == expected);
    CHECK(expected == -3 && GC_get_gc_no() > 2);
    for (char *each = GC_malloc_many(48); each; each = GC_NEXT(each))
        CHECK(GC_size(each) >= 48 && is_zero(each + 8, 40));
}

static size_t refused_bytes;
static int warnings;

static void *note_refusal(size_t bytes) {
    refused_bytes = bytes;
    return NULL;
}

static void count_warning(char *format, GC_word argument) { (void)format, (void)argument, warnings++; }

CASE(the_largest_size_holds_and_the_hooks_hear_of_it) {
    GC_INIT();
    descriptor = describe_every_third(3);
    GC_set_oom_fn(note_refusal);
    GC_set_warn_proc(count_warning);
    GC_set_max_heap_size(16 * MIB);
    void **list = NULL;
    size_t bytes = 0;
    for (void **next; (next = GC_MALLOC(1000)); list = next, bytes += 1000) *next = list;
    CHECK(refused_bytes == 1000 && warnings && bytes > 10 * MIB && bytes < 18 * MIB && list);
    CHECK(!GC_MALLOC(SIZE_MAX / 2) && !GC_calloc_explicitly_typed(SIZE_MAX / 64, 24, descriptor));
    GC_set_max_heap_size(64 * MIB);
    CHECK(GC_MALLOC(20 * MIB));
}

CASE(nothing_is_freed_while_disabled_even_at_the_limit) {
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(8 * MIB);
    GC_disable();
    GC_word cycles = GC_get_gc_no();
    volatile GC_hidden_pointer hidden = GC_HIDE_POINTER(new_witness());
    GC_gcollect();
    for (size_t count = 0; GC_MALLOC_ATOMIC(40); count++) CHECK(count < MIB);
    CHECK(is_intact(GC_REVEAL_POINTER(hidden)) && GC_get_gc_no() == cycles && GC_is_disabled());
    GC_enable();
    GC_gcollect();
    CHECK(GC_MALLOC_ATOMIC(40) && GC_get_gc_no() > cycles);
}

CASE(an_expanded_heap_fills_before_it_collects) {
    GC_INIT();
    CHECK(GC_expand_hp(32 * MIB) && GC_get_heap_size() >= 32 * MIB);
    GC_word cycles = GC_get_gc_no(), size, unused, total;
    for (int i = 0; i < 16 * MANY; i++) CHECK(GC_MALLOC(1000));
    GC_get_heap_usage_safe(&size, &unused, NULL, NULL, &total);
    CHECK(GC_get_gc_no() == cycles && total > 15 * MIB && total < 20 * MIB && unused > 8 * MIB &&
          unused < size - 8 * MIB);
}

// Integers point at every page of the place where a dropped object was, and where the next would naturally go.
CASE(lull_false_pointers_keep_no_large_object) {
    GC_INIT();
    static volatile uintptr_t integers[256];
    static int finalized;
    volatile GC_hidden_pointer place = GC_HIDE_POINTER(GC_MALLOC_ATOMIC(4 * MIB));
    churn();
    for (size_t i = 0; i < 256; i++) integers[i] = (uintptr_t)GC_REVEAL_POINTER(place) + i * 32768 + 1234;
    churn();
    for (int i = 0; i < 20; i++) GC_REGISTER_FINALIZER(GC_MALLOC_ATOMIC(MIB), count_finalized, &finalized, NULL, NULL);
    churn();
    CHECK(finalized >= 18 && integers[0]);
}

static int events[GC_EVENT_THREAD_UNSUSPENDED + 1], starts;
static void count_event(GC_EventType event) { events[event]++; }
static void count_start(void) { starts += GC_get_heap_size() > 0; }
static int stop_at_once(void) { return 1; }

static void find_object(void *object, size_t bytes, void *sought) {
    if (object == *(void **)sought && bytes >= 40) *(void **)sought = NULL;
}

CASE(hooks_hear_of_each_cycle) {
    GC_INIT();
    void *kept = new_witness(), *sought = kept;
    GC_set_on_collection_event(count_event);
    GC_set_start_callback(count_start);
    GC_word cycles = GC_get_gc_no();
    GC_gcollect();
    for (GC_EventType event = GC_EVENT_START; event <= GC_EVENT_POST_START_WORLD; event++) CHECK(events[event] == 1);
    CHECK(starts == 1 && !GC_try_to_collect(stop_at_once) && GC_get_gc_no() == cycles + 1);
    GC_alloc_lock();
    GC_enumerate_reachable_objects_inner(find_object, &sought);
    CHECK(GC_is_marked(kept) && !sought);
    GC_alloc_unlock();
}
