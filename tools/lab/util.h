// What every part of lull-lab uses. It is a short-lived program, so any failure ends it with a message.
#ifndef LULL_TOOLS_LAB_UTIL_H
#define LULL_TOOLS_LAB_UTIL_H

#include <stdio.h>
#include <stdlib.h>

#include "stats/text.h"

enum { EXIT_USAGE = 2 };

__attribute__((format(printf, 1, 2), noreturn)) void die(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void die_usage(const char *format, ...);

__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size); // zeroed
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);

// Anybody's text, with escapes for what would not show or would reorder a sentence. The caller frees it.
__attribute__((returns_nonnull)) char *visible_text(const char *text);

// A growing array; all zero is empty. PUSH gives the address of a new, zeroed item.
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }
#define PUSH(list) \
    ((list).items = grow((list).items, (list).count, sizeof *(list).items), &(list).items[(list).count++])
#define EACH(item, list) \
    for (__typeof__(*(list).items) *(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)
#define SORT(list, compare) ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
__attribute__((returns_nonnull)) void *grow(void *items, size_t count, size_t size);

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define TIME(ns) (lull_figure_ns((int64_t)(ns)).text)
#define SIZE(bytes) (lull_figure_bytes((int64_t)(bytes)).text)

// A figure from a file, from 0 to 2^62, so that two may be added.
static inline int64_t whole_number(double value) { return value > 0 ? (int64_t)(value < 0x1p62 ? value : 0x1p62) : 0; }

lull_text read_file(const char *path);
const char *skip_space(const char *at); // and any byte-order mark

// A stream remembers a failed write, and output_close reports it.
FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);
__attribute__((format(printf, 2, 3))) void put(FILE *file, const char *format, ...);
// Anybody's text, as HTML or SVG content. If it has more than limit characters, it ends in an ellipsis there.
void put_markup(FILE *file, const char *text, size_t limit);
enum { NAME_LIMIT = 200, SENTENCE_LIMIT = 4000 };
// Anybody's text, as a CSV field that no spreadsheet takes for a formula.
void put_csv(FILE *file, const char *text);

typedef struct {
    double median, low, high;
} spread;
spread spread_of(double *values, size_t count); // sorts them; count is not 0

#endif
