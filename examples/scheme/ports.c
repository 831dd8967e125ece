// Ports, and the finalizer that closes those which a program drops.
//
// GC: I/O may block, so it runs in the native state, where collections go on without the thread. Native code
// touches no slot, but may use the other bytes of an object that is kept alive. A port's lock is taken and
// released inside one native call, so nobody holds it across a safepoint.
#include <errno.h>
#include <string.h>

#include "scheme.h"

enum { NO_CHARACTER = -2, MALFORMED = -3, BYTE_ORDER_MARK = 0xFEFF };

typedef struct {
    value name; // GC: the one slot of a record
    bool for_output, is_standard;
    pthread_mutex_t lock; // guards the rest; objects never move, so a mutex can live in one
    FILE *file;           // NULL when closed
    int32_t ahead, previous;
    int64_t lines_read;
} port;

typedef struct request {
    void (*action)(struct request *, port *);
    port *port; // GC: a request is a C local of the caller, whose stack is still scanned while it is native
    const char *bytes;
    size_t size;
    int64_t result;
    int error;
    bool was_closed;
} request;

static void *perform_natively(void *data) {
    request *r = data;
    pthread_mutex_lock(&r->port->lock);
    r->was_closed = !r->port->file;
    if (!r->was_closed) r->action(r, r->port);
    pthread_mutex_unlock(&r->port->lock);
    return NULL;
}

static int64_t perform(interp *t, value which, bool for_output, request r) {
    r.port = expect(t, PORT, which);
    value name = r.port->name;
    if (r.port->for_output != for_output) fail_on(t, for_output ? "not an output port:" : "not an input port:", name);
    lull_call_native(t->gc, perform_natively, &r);
    if (r.was_closed) fail_on(t, "the port is closed:", name);
    if (r.error) fail(t, "cannot %s %s: %s", for_output ? "write" : "read", string_of(name)->bytes, strerror(r.error));
    return r.result;
}

static int32_t decode(request *r, FILE *file) {
    char bytes[4];
    size_t size = 0;
    for (int byte; (!size || size < utf8_size(bytes[0])) && (byte = getc_unlocked(file)) != EOF;)
        bytes[size++] = (char)byte;
    if (ferror_unlocked(file)) r->error = errno;
    if (!size) return EOF;
    int32_t c = utf8_decode(bytes, size);
    return c < 0 ? MALFORMED : c;
}

static void do_peek(request *r, port *p) {
    while (p->ahead == NO_CHARACTER) {
        int32_t c = decode(r, p->file);
        bool skipped = (c == '\n' && p->previous == '\r') || (c == BYTE_ORDER_MARK && p->previous == NO_CHARACTER);
        if (!skipped) p->ahead = c == '\r' ? '\n' : c;
        p->previous = c;
    }
    r->result = p->ahead;
    if (p->ahead == MALFORMED) p->ahead = NO_CHARACTER; // it is reported once
}

static void do_read(request *r, port *p) {
    do_peek(r, p);
    p->lines_read += p->ahead == '\n';
    p->ahead = NO_CHARACTER;
}

static void do_tell_line(request *r, port *p) { r->result = p->lines_read + 1; }

static void do_write(request *r, port *p) {
    if (r->size && fwrite(r->bytes, 1, r->size, p->file) != r->size) r->error = errno;
}

static void do_flush(request *r, port *p) {
    if (fflush(p->file) != 0) r->error = errno;
}

static void do_close(request *r, port *p) {
    if (p->is_standard ? p->for_output && fflush(p->file) != 0 : fclose(p->file) != 0) r->error = errno;
    p->file = NULL;
}

static int32_t get_character(interp *t, value from, void (*action)(request *, port *)) {
    int64_t c = perform(t, from, false, (request){.action = action});
    if (c != MALFORMED) return (int32_t)c;
    t->roots.where = port_where(t, from);
    fail(t, "this is not UTF-8 text; save it as UTF-8");
}

int32_t port_read(interp *t, value from) { return get_character(t, from, do_read); }
int32_t port_peek(interp *t, value from) { return get_character(t, from, do_peek); }
void port_flush(interp *t, value to) { perform(t, to, true, (request){.action = do_flush}); }

void port_write(interp *t, value to, const char *bytes, size_t size) {
    perform(t, to, true, (request){.action = do_write, .bytes = bytes, .size = size});
}

value port_where(interp *t, value from) {
    int64_t line = perform(t, from, false, (request){.action = do_tell_line});
    return cons(t, ((port *)untag(from))->name, integer(line));
}

// Returns an errno, or 0. Closing twice does nothing.
static int close_file(lull_thread *self, port *p) {
    request r = {.action = do_close, .port = p};
    lull_call_native(self, perform_natively, &r);
    if (!r.was_closed) lull_external_bytes_add(self, -BUFSIZ);
    return r.error;
}

_Atomic bool has_lost_output;

// GC: runs on the designated thread, which is the main one, when that asks for it: see threads.c and machine.c.
// The port is intact, since it was added WITH_OBJECT. A finalizer must return, so this one cannot raise.
static void finalize_port(lull_thread *self, void *object, void *data UNUSED) {
    port *p = object;
    int error = close_file(self, p);
    if (error) fprintf(stderr, "scheme: cannot write %s: %s\n", string_of(p->name)->bytes, strerror(error));
    if (error) has_lost_output = true;
}

void port_close(interp *t, value which) {
    port *p = expect(t, PORT, which);
    lull_finalizer_cancel(t->gc, p); // GC: so that its memory need not wait for a finalizer
    int error = close_file(t->gc, p);
    if (error) fail(t, "cannot write %s: %s", string_of(p->name)->bytes, strerror(error));
}

// GC: the port and its finalizer come before the file, so that a full heap cannot leak a descriptor.
static port *make_port(interp *t, const char *name, bool for_output, unsigned flags) {
    value label = make_string(t, name, strlen(name));
    port *p = allocate(t, runtime.record, sizeof *p);
    *p = (port){.name = label, .for_output = for_output, .ahead = NO_CHARACTER, .previous = NO_CHARACTER};
    pthread_mutex_init(&p->lock, NULL);
    if (lull_finalizer_add(t->gc, p, finalize_port, NULL, LULL_FINALIZE_WITH_OBJECT | flags) != LULL_OK)
        raise_value(t, runtime.roots.out_of_memory);
    return p;
}

static value adopt(interp *t, port *p, FILE *file) {
    pthread_mutex_lock(&p->lock);
    p->file = file;
    pthread_mutex_unlock(&p->lock);
    lull_external_bytes_add(t->gc, BUFSIZ); // GC: stdio's buffer counts toward the next cycle
    return tag(PORT, p);
}

typedef struct {
    const char *path, *mode;
    int error;
} opening;

static void *open_natively(void *data) {
    opening *o = data;
    FILE *file = fopen(o->path, o->mode);
    o->error = errno;
    return file;
}

value open_file(interp *t, const char *path, bool for_output) {
    enum { RETRIES = 8 }; // other threads may take the descriptors that this one frees
    // GC: a file that is still open when the program ends is closed then, so that a failure names it.
    port *p = make_port(t, path, for_output, LULL_FINALIZE_AT_DESTROY);
    opening o = {path, for_output ? "we" : "re", 0};
    for (int tries = 0;; tries++) {
        FILE *file = lull_call_native(t->gc, open_natively, &o);
        if (file) return adopt(t, p, file);
        if (o.error != EMFILE || tries == RETRIES) fail(t, "cannot open %s: %s", path, strerror(o.error));
        collect_and_finalize(t); // GC: the collector watches memory, and cannot know that descriptors ran out
    }
}

value open_text(interp *t, const char *name, const char *bytes, size_t size) {
    port *p = make_port(t, name, false, 0);
    FILE *file = fmemopen(NULL, size + 1, "w+"); // a copy that stdio owns
    if (!file) fail(t, "cannot open %s: %s", name, strerror(errno));
    fwrite(bytes, 1, size, file);
    rewind(file);
    return adopt(t, p, file);
}

static value standard_port(interp *t, const char *name, FILE *file) {
    port *p = make_port(t, name, file != stdin, 0);
    p->is_standard = true;
    return adopt(t, p, file);
}

void ports_install(interp *t) {
    runtime.roots.input = standard_port(t, "stdin", stdin);
    runtime.roots.output = standard_port(t, "stdout", stdout);
    runtime.roots.errors = standard_port(t, "stderr", stderr);
}

static value input_of(size_t count, const value *arg) { return count ? arg[0] : runtime.roots.input; }
static value character_or_eof(int32_t c) { return c == EOF ? END_OF_FILE : IMMEDIATE(CHARACTER, c); }

PRIMITIVE(standard_input, "current-input-port", 0, 0) { return runtime.roots.input; }
PRIMITIVE(standard_output, "current-output-port", 0, 0) { return runtime.roots.output; }
PRIMITIVE(standard_errors, "current-error-port", 0, 0) { return runtime.roots.errors; }
PRIMITIVE(open_input, "open-input-file", 1, 1) { return open_file(t, expect_c_string(t, arg[0]), false); }
PRIMITIVE(open_output, "open-output-file", 1, 1) { return open_file(t, expect_c_string(t, arg[0]), true); }
PRIMITIVE(open_string, "open-input-string", 1, 1) {
    const string *s = expect(t, STRING, arg[0]);
    return open_text(t, "string", s->bytes, s->size);
}
PRIMITIVE(close_any, "close-port", 1, 1) {
    port_close(t, arg[0]);
    return NOTHING;
}
PRIMITIVE(flush_output, "flush-output-port", 0, 1) {
    port_flush(t, count ? arg[0] : runtime.roots.output);
    return NOTHING;
}
PRIMITIVE(read_char, "read-char", 0, 1) { return character_or_eof(port_read(t, input_of(count, arg))); }
PRIMITIVE(peek_char, "peek-char", 0, 1) { return character_or_eof(port_peek(t, input_of(count, arg))); }
PRIMITIVE(read_line, "read-line", 0, 1) {
    text line = {0};
    int32_t c;
    while ((c = port_read(t, input_of(count, arg))) != '\n' && c != EOF) text_put_character(t, &line, (uint32_t)c);
    return c == EOF && !line.size ? END_OF_FILE : make_string(t, line.bytes, line.size);
}
