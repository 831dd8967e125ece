// Numbers as people type them, in any letter case and whatever the process's locale.
//
// Each parser reads the whole of text. It refuses a negative or overflowing value, or any other
// text, with LULL_INVALID and an error that starts with name, and then leaves *out alone.
#ifndef LULL_SETTINGS_QUANTITY_H
#define LULL_SETTINGS_QUANTITY_H

#include <lull/base.h>

// 4096, 64M, 64MB, 64 MiB, 1.5G: all binary, and rounded down to a byte.
lull_result lull_parse_bytes(const char *name, const char *text, int64_t *out);

// 500us, 5ms, 1.5s, 10min, 1h, rounded down to a nanosecond. Only 0 may go without a unit.
lull_result lull_parse_duration_ns(const char *name, const char *text, int64_t *out);

// A whole number.
lull_result lull_parse_count(const char *name, const char *text, int64_t *out);

// 0.5, .5, 5e-1, 50%.
lull_result lull_parse_real(const char *name, const char *text, double *out);

// on, true, yes, 1; off, false, no, 0.
lull_result lull_parse_switch(const char *name, const char *text, bool *out);

// Whether text is one of the words, which are in lower case and split by spaces. "-" reads as "_".
bool lull_word_in(const char *text, const char *words);

#define LULL_WORDS_ON "on true yes 1"
#define LULL_WORDS_OFF "off false no 0"

#endif
