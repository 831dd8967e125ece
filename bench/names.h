// Lists as people type them on a command line: "a,b", "a b" or "A, b".
#ifndef LULL_BENCH_NAMES_H
#define LULL_BENCH_NAMES_H

#include <stddef.h>
#include <stdint.h>

// Bit i is set if list has the name of item i, and every bit if list is empty. Each item starts with its name.
// An unknown name ends the program, with a message that starts with what.
uint64_t names_choose(const char *what, const char *list, const void *items, size_t count, size_t item_bytes);
#define NAMES_CHOOSE(what, list, items) \
    names_choose(what, list, items, sizeof(items) / sizeof *(items), sizeof *(items))

#define LIST_SEPARATORS ", \t"

#endif
