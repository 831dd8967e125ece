// How Lull tells a program what went wrong. Nothing here uses a stdio stream, whose lock a parked
// thread may hold.
#ifndef LULL_BASE_ERROR_H
#define LULL_BASE_ERROR_H

#include <lull/base.h>

// Sets the calling thread's lull_last_error and returns result.
__attribute__((format(printf, 2, 3), cold)) lull_result lull_fail(lull_result result, const char *format, ...);

// Writes "lull: ", the message and a newline to standard error.
__attribute__((format(printf, 1, 2), cold)) void lull_warn(const char *format, ...);

// Warns and aborts: for misuse and corruption, after which no result could be trusted.
__attribute__((format(printf, 1, 2), cold, noreturn)) void lull_fatal(const char *format, ...);

#endif
