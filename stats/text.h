// Buffered text for logs, traces and statistics. It ignores the locale and takes no stdio lock, which a
// parked thread may hold.
#ifndef LULL_STATS_TEXT_H
#define LULL_STATS_TEXT_H

#include <lull/base.h>

// Grows as needed; all zero is empty. Once it has failed to grow, it stays failed and takes no more.
typedef struct {
    char *bytes;
    size_t length, capacity;
    bool failed, fixed;
} lull_text;

// One that never grows, in the caller's memory. Apart from lull_text_format, its calls may be made inside a stop.
static inline lull_text lull_text_in(char *bytes, size_t capacity) {
    bytes[0] = '\0';
    return (lull_text){.bytes = bytes, .capacity = capacity, .fixed = true};
}

void lull_text_free(lull_text *text);
void lull_text_bytes(lull_text *text, const char *bytes, size_t length);
static inline void lull_text_add(lull_text *text, const char *string) {
    lull_text_bytes(text, string, __builtin_strlen(string));
}
// Not for floating point, which follows the locale.
__attribute__((format(printf, 2, 3))) void lull_text_format(lull_text *text, const char *format, ...);
// value / 10^decimals, exactly.
void lull_text_fixed(lull_text *text, int64_t value, int decimals);

// A program's string in double quotes, as valid UTF-8 on one line.
typedef enum { LULL_QUOTE_JSON, LULL_QUOTE_PROMETHEUS } lull_quoting;
void lull_text_quote(lull_text *text, const char *string, lull_quoting quoting);
// The same for people, with no quotes. A character that cannot be seen, or that reorders others, becomes an escape.
void lull_text_visible(lull_text *text, const char *string);
// The length of a string, or of as many whole characters as fit in most_bytes.
size_t lull_text_fit(const char *string, size_t most_bytes);

// Writes the text out and empties it. Returns 0 or an errno.
int lull_text_write(lull_text *text, int fd);

// For people, to three digits: "1.25 ms", "48.0 MiB". The result lasts to the end of the expression.
typedef struct {
    char text[32];
} lull_figure;
lull_figure lull_figure_ns(int64_t ns);
lull_figure lull_figure_bytes(int64_t bytes);

#endif
