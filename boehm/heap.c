#include "boehm/heap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "safepoint/signals.h"

boehm_heap boehm;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned lock_depth;

static void *await_lock(void *unused) {
    pthread_mutex_lock(&lock);
    return unused;
}

// Whoever has it may be about to stop the world, and a blocked thread needs no signal.
void boehm_lock(void) {
    if (!lock_depth && pthread_mutex_trylock(&lock) != 0) {
        LULL_HOLD_SIGNALS_IF(true);
        GC_do_blocking(await_lock, NULL);
    }
    lock_depth++;
}

void boehm_unlock(void) {
    if (!--lock_depth) pthread_mutex_unlock(&lock);
}

void GC_alloc_lock(void) { boehm_lock(); }
void GC_alloc_unlock(void) { boehm_unlock(); }

void *GC_call_with_alloc_lock(GC_fn_type fn, void *data) {
    BOEHM_LOCKED();
    return fn(data);
}

static int log_fd = STDERR_FILENO;

void GC_set_log_fd(int fd) { BOEHM_SET(log_fd, fd); }

// The interface hands a warning over as a format.
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void print_warning(char *format, GC_word argument) { dprintf(BOEHM_GET(log_fd), format, argument); }

void GC_ignore_warn_proc(char *format, GC_word argument) { (void)format, (void)argument; }

static GC_warn_proc warn_proc = print_warning;
BOEHM_ACCESSORS(GC_warn_proc, warn_proc, warn_proc)

void boehm_warn(const char *format, GC_word argument) { GC_get_warn_proc()((char *)(uintptr_t)format, argument); }

static void print_abort(const char *message) {
    if (message) lull_warn("%s", message);
}

GC_abort_func GC_on_abort = print_abort;
BOEHM_ACCESSORS(GC_abort_func, abort_func, GC_on_abort)

void boehm_abort(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    GC_get_abort_func()(message);
    abort();
}

void GC_abort_on_oom(void) {
    lull_warn("the program has run out of memory");
    GC_get_abort_func()(NULL);
    exit(EXIT_FAILURE);
}
