// A libuv loop that serves finalizers. Each object owns a timer, which only the loop's thread may close.
//
// The loop sleeps in the native state, so cycles go on without it, and a callback that touches the heap
// comes back by lull_call_managed. Lull's descriptor wakes the loop when a task of finalizers is due.
#include <lull.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum { REQUESTS = 100, TIMERS_PER_REQUEST = 50, TIMEOUT_MS = 3600 * 1000 };

typedef struct {
    uv_timer_t *timer;
} timeout;

typedef struct {
    lull_heap *heap;
    lull_thread *self;
    lull_type timeout_type;
    uv_loop_t loop;
    uv_timer_t requests;
    uv_poll_t finalizers;
    int served, opened, closed, tasks;
} server;

static void fail(const char *why) {
    fprintf(stderr, "libuv example: %s\n", why);
    exit(1);
}

static void check(bool ok) {
    if (!ok) fail(lull_last_error());
}

static void check_uv(int status) {
    if (status < 0) fail(uv_strerror(status));
}

static void on_closed(uv_handle_t *timer) {
    server *app = timer->loop->data;
    app->closed++;
    free(timer);
}

static void close_timer(lull_thread *self, void *object, void *timer) {
    (void)self, (void)object;
    uv_close(timer, on_closed);
}

static void on_timeout(uv_timer_t *timer) {
    (void)timer;
    fail("a timer outlived its object");
}

// Drops its objects without closing them, as a script would.
static void *serve_request(lull_thread *self, void *data) {
    server *app = data;
    for (int i = 0; i < TIMERS_PER_REQUEST; i++) {
        timeout *object = lull_alloc(self, app->timeout_type, sizeof *object);
        check(object != NULL);
        object->timer = malloc(sizeof *object->timer);
        if (!object->timer) fail("no memory for a timer");
        check_uv(uv_timer_init(&app->loop, object->timer));
        check_uv(uv_timer_start(object->timer, on_timeout, TIMEOUT_MS, 0));
        check(lull_finalizer_add(self, object, close_timer, object->timer, 0) == LULL_OK);
        app->opened++;
    }
    return NULL;
}

static void on_request(uv_timer_t *requests) {
    server *app = requests->loop->data;
    lull_call_managed(app->self, serve_request, app);
    if (++app->served == REQUESTS) uv_close((uv_handle_t *)requests, NULL);
}

static void *run_task(lull_thread *self, void *data) {
    server *app = data;
    app->tasks += lull_finalizers_run(self) > 0;
    return NULL;
}

static void on_finalizers_due(uv_poll_t *finalizers, int status, int events) {
    (void)events;
    check_uv(status);
    server *app = finalizers->loop->data;
    lull_call_managed(app->self, run_task, app);
}

// Ends when the last timer is closed.
static void *run_loop(void *data) {
    server *app = data;
    check_uv(uv_loop_init(&app->loop));
    app->loop.data = app;
    int fd = lull_finalizers_fd(app->heap);
    check(fd >= 0);
    check_uv(uv_poll_init(&app->loop, &app->finalizers, fd));
    check_uv(uv_poll_start(&app->finalizers, UV_READABLE, on_finalizers_due));
    uv_unref((uv_handle_t *)&app->finalizers); // it alone does not keep the loop running
    check_uv(uv_timer_init(&app->loop, &app->requests));
    check_uv(uv_timer_start(&app->requests, on_request, 0, 1));
    uv_run(&app->loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&app->finalizers, NULL); // before the heap closes its descriptor
    uv_run(&app->loop, UV_RUN_DEFAULT);
    check_uv(uv_loop_close(&app->loop));
    return NULL;
}

int main(void) {
    server app = {0};
    // These objects are too few to fill a heap, so the collector's timer finds them.
    check(lull_heap_create(&(lull_options){.settings = "regular_interval=20ms"}, &app.heap) == LULL_OK);
    check(lull_type_define(app.heap, &(lull_layout){.name = "timeout"}, &app.timeout_type) == LULL_OK);
    // With a scanned stack, a stale word could keep one object, and with it the loop, alive.
    check(lull_attach(app.heap, &(lull_thread_options){.name = "loop", .flags = LULL_PRECISE_ROOTS}, &app.self) ==
          LULL_OK);
    check(lull_finalizers_designate(app.self) == LULL_OK);
    lull_call_native(app.self, run_loop, &app);
    printf("Finalizers closed %d of %d timers, in %d tasks on the loop's thread.\n", app.closed, app.opened, app.tasks);
    lull_detach(app.self);
    check(lull_heap_destroy(app.heap) == LULL_OK);
}
