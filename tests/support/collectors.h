// One test body, run on all four collectors:
//
//     COLLECTOR_TEST(roots, a_handle_keeps_its_object, "target_heap_bytes=1M") {
//         lull_collect(self);
//         cr_assert(...);
//     }
//
// The body gets `heap`, fresh and made with the settings, `self`, attached to it, and `collector`.
// The heap is destroyed afterwards, so the body joins the threads that it starts. Those use CHECK,
// never cr_assert.
#ifndef LULL_TESTS_SUPPORT_COLLECTORS_H
#define LULL_TESTS_SUPPORT_COLLECTORS_H

#include "test.h"

#include <lull.h>
#include <stdio.h>

typedef struct {
    bool concurrent, generational;
} collector_kind;

typedef void collector_body(lull_heap *heap, lull_thread *self, collector_kind collector);

static inline lull_heap *collector_heap(collector_kind collector, lull_options options) {
    char settings[1024];
    int length = snprintf(settings, sizeof settings, "mode=%s generational=%s %s",
                          collector.concurrent ? "concurrent" : "stop_the_world", collector.generational ? "on" : "off",
                          options.settings ? options.settings : "");
    cr_assert_lt(length, (int)sizeof settings);
    options.settings = settings;
    lull_heap *heap;
    cr_assert_eq(lull_heap_create(&options, &heap), LULL_OK, "%s", lull_last_error());
    return heap;
}

static inline void collector_run(collector_body *body, collector_kind collector, unsigned flags, lull_options options) {
    lull_heap *heap = collector_heap(collector, options);
    lull_thread *self;
    lull_thread_options thread = {.name = "test", .flags = flags};
    cr_assert_eq(lull_attach(heap, &thread, &self), LULL_OK, "%s", lull_last_error());
    body(heap, self, collector);
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK, "%s", lull_last_error());
}

#define COLLECTOR_TEST(suite, name, text) COLLECTOR_TEST_WITH(suite, name, 0, .settings = (text))

// The same with the stack unscanned, so that no stale word keeps an object and counts are exact.
#define PRECISE_TEST(suite, name, text) COLLECTOR_TEST_WITH(suite, name, LULL_PRECISE_ROOTS, .settings = (text))

// The same with any thread flags, and any fields of lull_options.
#define COLLECTOR_TEST_WITH(suite, name, flags, ...)                                     \
    static collector_body suite##_##name##_body;                                         \
    COLLECTOR_CASE(suite, name, concurrent_generational, true, true, flags, __VA_ARGS__) \
    COLLECTOR_CASE(suite, name, concurrent_full, true, false, flags, __VA_ARGS__)        \
    COLLECTOR_CASE(suite, name, stopping_generational, false, true, flags, __VA_ARGS__)  \
    COLLECTOR_CASE(suite, name, stopping_full, false, false, flags, __VA_ARGS__)         \
    static void suite##_##name##_body(lull_heap *heap __attribute__((unused)),           \
                                      lull_thread *self __attribute__((unused)),         \
                                      collector_kind collector __attribute__((unused)))

#define COLLECTOR_CASE(suite, name, label, concurrent, generational, flags, ...)                \
    Test(suite, name##__##label, .timeout = TEST_TIMEOUT_S) {                                   \
        collector_run(suite##_##name##_body, (collector_kind){concurrent, generational}, flags, \
                      (lull_options){__VA_ARGS__});                                             \
    }

#endif
