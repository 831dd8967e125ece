// Both kinds of object together: a traced window owns a counted file, which holds its traced buffer.
//
//     window (traced) --finalizer--> file (counted) --handle--> buffer (traced)
//
// The file closes the moment that its last owner lets go. Nothing points back at the window: neither
// collector can see a cycle that passes through both kinds.
#include <lull.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 64 };

typedef struct {
    const char *name;
    lull_handle *buffer;
} file;

typedef struct {
    file *shown; // no slot: the tracing collector knows nothing of it
} window;

static lull_heap *heap;
static lull_rc *space;
static lull_type window_type, buffer_type;

static void require(bool succeeded) {
    if (succeeded) return;
    fprintf(stderr, "%s\n", lull_last_error());
    exit(1);
}

static void close_file(lull_rc *in __attribute__((unused)), void *object) {
    file *closing = object;
    lull_thread *self = lull_current(heap);
    printf("closing %s, which holds \"%s\"\n", closing->name, (char *)lull_handle_get(self, closing->buffer));
    lull_handle_free(self, closing->buffer);
}

static file *open_file(lull_thread *self, const char *name, const char *text) {
    static const lull_rc_class file_class = {.layout.name = "file", .destructor = close_file};
    char *buffer = lull_alloc(self, buffer_type, BUFFER_BYTES);
    require(buffer);
    snprintf(buffer, BUFFER_BYTES, "%s", text);
    file *opened = lull_rc_new(space, &file_class, sizeof *opened);
    require(opened);
    *opened = (file){.name = name, .buffer = lull_handle_new(self, buffer)};
    require(opened->buffer);
    return opened;
}

// It runs on the designated thread, the one thread that uses the space.
static void release_file(lull_thread *self __attribute__((unused)), void *object __attribute__((unused)), void *shown) {
    printf("a dead window releases %s\n", ((file *)shown)->name);
    lull_rc_release(space, shown);
}

static lull_handle *open_window(lull_thread *self, file *shown) {
    window *opened = lull_alloc(self, window_type, sizeof *opened);
    require(opened);
    opened->shown = lull_rc_retain(shown);
    require(lull_finalizer_add(self, opened, release_file, shown, 0) == LULL_OK);
    lull_handle *handle = lull_handle_new(self, opened);
    require(handle);
    return handle;
}

int main(void) {
    lull_thread *self;
    require(lull_heap_create(&(lull_options){0}, &heap) == LULL_OK);
    // Precise roots, so that no stale word on the stack keeps the window for another cycle.
    require(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    require(lull_finalizers_designate(self) == LULL_OK);
    require(lull_type_define(heap, &(lull_layout){.name = "window"}, &window_type) == LULL_OK);
    require(lull_type_define(heap, &(lull_layout){.name = "buffer"}, &buffer_type) == LULL_OK);
    require(lull_rc_create(0, &space) == LULL_OK);

    file *notes = open_file(self, "notes.txt", "buy milk"), *draft = open_file(self, "draft.txt", "Dear Ada");
    lull_handle *editor = open_window(self, notes);
    puts("releasing both files");
    lull_rc_release(space, notes);
    lull_rc_release(space, draft);

    puts("dropping the window");
    lull_handle_free(self, editor);
    lull_collect(self);
    lull_finalizers_drain(self);
    lull_rc_status_print(space, stdout);

    lull_rc_destroy(space); // before the heap, since destructors free handles
    lull_detach(self);
    require(lull_heap_destroy(heap) == LULL_OK);
    return 0;
}
