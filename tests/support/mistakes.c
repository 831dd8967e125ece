#include "tests/support/mistakes.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char expected[512];
static int real_stderr = STDERR_FILENO;

void capture_stderr(void) {
    real_stderr = dup(STDERR_FILENO);
    CHECK(dup2(memfd_create("stderr", 0), STDERR_FILENO) == STDERR_FILENO);
}

const char *captured_stderr(void) {
    static char text[4096];
    ssize_t length = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

static void judge_abort(int signal_number) {
    (void)signal_number;
    if (strstr(captured_stderr(), expected)) _exit(AS_EXPECTED);
    dprintf(real_stderr, "expected: %s\n     got: %s\n", expected, captured_stderr());
    _exit(EXIT_FAILURE);
}

void expect_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    capture_stderr();
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = judge_abort}, NULL);
}

void mistake_end(void) {
    if (*expected) dprintf(real_stderr, "went unnoticed: %s\n", expected);
    _exit(*expected ? EXIT_FAILURE : AS_EXPECTED);
}
