// Both kinds of object together: a traced window shows a counted file, which knows its window.
//
//     window (traced) --proxy--> file (counted) --counted handle--> window
//
// A file with no window closes the moment that its last owner lets go. One with a window is in a cycle
// through both kinds, which a mixed collection frees.
#include <lull.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    lull_rc_handle *window;
} file;

typedef struct {
    const char *title;
    lull_rc_proxy *shown;
} window;

static lull_thread *self;
static lull_rc *space;
static lull_type window_type;

static void require(bool succeeded) {
    if (succeeded) return;
    fprintf(stderr, "%s\n", lull_last_error());
    exit(1);
}

static void close_file(lull_rc *in __attribute__((unused)), void *object) {
    const file *closing = object;
    const window *shown_in = lull_rc_handle_get(self, closing->window);
    printf("closing %s, which was in %s\n", closing->name, shown_in ? shown_in->title : "no window");
}

static file *open_file(const char *name) {
    static const lull_rc_class file_class = {.layout = {.name = "file", .ref_words = LULL_REF(file, window)},
                                             .destructor = close_file};
    file *opened = lull_rc_new(space, &file_class, sizeof *opened);
    require(opened);
    opened->name = name;
    return opened;
}

static lull_handle *open_window(const char *title, file *shown) {
    window *opened = lull_alloc(self, window_type, sizeof *opened);
    require(opened);
    opened->title = title;
    lull_handle *root = lull_handle_new(self, opened);
    require(root);
    LULL_SET(self, opened, shown, lull_rc_proxy_new(self, space, shown));
    lull_rc_move(space, &shown->window, lull_rc_handle_new(self, space, opened));
    require(opened->shown && shown->window);
    return root;
}

int main(void) {
    lull_heap *heap;
    require(lull_heap_create(&(lull_options){0}, &heap) == LULL_OK);
    // Precise roots, so that no stale word on the stack keeps the window for another cycle.
    require(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    lull_layout layout = {.name = "window", .ref_words = LULL_REF(window, shown)};
    require(lull_type_define(heap, &layout, &window_type) == LULL_OK);
    require(lull_rc_create(0, &space) == LULL_OK);

    file *notes = open_file("notes.txt"), *draft = open_file("draft.txt");
    lull_handle *editor = open_window("the editor", notes);
    puts("releasing both files");
    lull_rc_release(space, notes);
    lull_rc_release(space, draft);

    puts("dropping the window");
    lull_handle_free(self, editor);
    lull_rc_collect_mixed(self, space);
    lull_rc_status_print(space, stdout);

    lull_rc_destroy(space); // first, since destructors may read traced objects
    lull_detach(self);
    require(lull_heap_destroy(heap) == LULL_OK);
    return 0;
}
