// Files for a test, in a directory of its own that goes when the test's process ends in good order.
#ifndef LULL_TESTS_SUPPORT_SCRATCH_H
#define LULL_TESTS_SUPPORT_SCRATCH_H

#include <stddef.h>

// For a suite's .init and .fini. Between them the directory is the current one.
void scratch_enter(void);
void scratch_leave(void);

// The whole file. The text lasts until scratch_leave.
char *scratch_read(const char *path);
void scratch_write(const char *path, const char *bytes, size_t length);

typedef struct {
    int status; // the exit code, or the signal negated
    const char *out, *err;
} finished;
// Runs a program of this build, named from the directory of the suites, in the scratch directory.
#define SCRATCH_RUN(...) scratch_run((const char *[]){__VA_ARGS__, NULL})
finished scratch_run(const char **arguments);

size_t count_of(const char *text, const char *part);
#define ASSERT_HAS(text, part) cr_assert(strstr(text, part), "no \"%s\" in:\n%.2000s", part, text)

#endif
