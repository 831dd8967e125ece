// The cases of Boehm's interface. One program holds them all, and runs the one that it is given by name. They run on
// Boehm's own library too, which shows that what they expect is what programs get there.
#ifndef LULL_TESTS_BOEHM_PROGRAMS_CASE_H
#define LULL_TESTS_BOEHM_PROGRAMS_CASE_H

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_mark.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A stale word may keep any one object, so a case drops this many and expects most to die.
enum { MANY = 1000, MOST = MANY * 9 / 10 };

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);

// A case whose name starts with "lull_" asks more than Boehm gives. A case calls GC_INIT itself.
void add_case(const char *name, void (*run)(void));
#define CASE(name)                                                                       \
    static void name(void);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_case(#name, name); } \
    static void name(void)

// Collects, and fills whatever that freed with other bytes.
void churn(void);

// An object whose bytes show whether it has been freed.
void *new_witness(void);
bool is_intact(const void *witness);

void count_finalized(void *object, void *counter); // counter is an int

#endif
