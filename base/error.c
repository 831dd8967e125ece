#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1024 };

static _Thread_local char last_error[MESSAGE_BYTES];

const char *lull_last_error(void) { return last_error; }

lull_result lull_fail(lull_result result, const char *format, ...) {
    char message[MESSAGE_BYTES]; // an argument may be the last error itself
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    return result;
}

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments) {
    char line[MESSAGE_BYTES] = "lull: ";
    size_t length = strlen(line);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length); // unlike write, no cancellation point: a lock may be held
}

void lull_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void lull_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
    abort();
}
