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

size_t count_of(const char *text, const char *part);
#define ASSERT_HAS(text, part) cr_assert(strstr(text, part), "no \"%s\" in:\n%.2000s", part, text)

#endif
