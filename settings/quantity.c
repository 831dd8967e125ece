#include "settings/quantity.h"

#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

typedef struct {
    const char *words;
    int64_t scale;
} unit;

typedef struct {
    const char *noun, *accepted, *smallest;
    bool needs_unit;
    unit units[8]; // up to the first that has no words
} dimension;

static const dimension sizes = {
    .noun = "a size",
    .accepted = "whole bytes, or a number with K, M, G or T, such as 4096, 64M, 64MiB or 1.5G",
    .smallest = " bytes",
    .units = {{"b byte bytes", 1},
              {"k kb ki kib", INT64_C(1) << 10},
              {"m mb mi mib", INT64_C(1) << 20},
              {"g gb gi gib", INT64_C(1) << 30},
              {"t tb ti tib", INT64_C(1) << 40}},
};

static const dimension durations = {
    .noun = "a duration",
    .accepted = "0, or a number with ns, us, ms, s, min or h, such as 500us, 5ms or 1.5s",
    .smallest = " ns",
    .needs_unit = true,
    .units = {{"ns", 1},
              {"us \u00b5s \u03bcs", LULL_US}, // the micro sign, and the Greek letter that looks the same
              {"ms", LULL_MS},
              {"s sec", LULL_SECOND},
              {"m min", 60 * LULL_SECOND},
              {"h", 3600 * LULL_SECOND}},
};

static const dimension counts = {.noun = "a count", .accepted = "a whole number, such as 100", .smallest = ""};

// Not tolower, which in a Turkish locale does not take I to i.
static int fold(char c) {
    if (c == '-') return '_';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool lull_word_in(const char *text, const char *words) {
    while (*words) {
        size_t length = strcspn(words, " "), same = 0;
        while (same < length && fold(text[same]) == words[same]) same++;
        if (same == length && !text[same]) return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

typedef struct {
    const char *whole, *fraction, *suffix;
    size_t whole_digits, fraction_digits;
    bool has_point, is_zero;
} decimal;

static bool split_decimal(const char *text, decimal *out) {
    out->whole = text + (*text == '+');
    out->whole_digits = strspn(out->whole, DIGITS);
    out->has_point = out->whole[out->whole_digits] == '.';
    out->fraction = out->whole + out->whole_digits + out->has_point;
    out->fraction_digits = strspn(out->fraction, DIGITS);
    const char *end = out->fraction + out->fraction_digits;
    out->is_zero = out->whole + strspn(out->whole, "0.") >= end;
    out->suffix = end + strspn(end, " \t");
    return out->whole_digits + out->fraction_digits > 0;
}

// 0 if the number's suffix is no unit of this dimension.
static int64_t scale_of(const decimal *number, const dimension *of) {
    if (!*number->suffix) return !of->needs_unit || number->is_zero;
    for (const unit *u = of->units; u->words; u++)
        if (lull_word_in(number->suffix, u->words)) return u->scale;
    return 0;
}

// In integers, since a double would round sizes above 2^53 and read 4.35s as 4349999999 ns.
static bool multiply(const decimal *number, int64_t scale, int64_t *out) {
    int64_t whole = 0, part = 0;
    for (size_t i = 0; i < number->whole_digits; i++)
        if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, number->whole[i] - '0', &whole))
            return false;
    for (size_t i = number->fraction_digits; i > 0; i--) part = ((number->fraction[i - 1] - '0') * scale + part) / 10;
    return !__builtin_mul_overflow(whole, scale, &whole) && !__builtin_add_overflow(whole, part, out);
}

static lull_result refuse(const char *name, const char *text, const char *noun, const char *accepted) {
    if (*text == '-') return lull_fail(LULL_INVALID, "%s: \"%.100s\" is negative; use %s", name, text, accepted);
    return lull_fail(LULL_INVALID, "%s: \"%.100s\" is not %s; use %s%s", name, text, noun, accepted,
                     strchr(text, ',') ? ", with no comma in it" : "");
}

static lull_result parse_scaled(const char *name, const char *text, const dimension *of, int64_t *out) {
    decimal number;
    int64_t scale = split_decimal(text, &number) ? scale_of(&number, of) : 0;
    // 1.5 bytes has lost its unit, and 1.000 may mean a thousand.
    if (scale == 0 || (scale == 1 && number.has_point && !number.is_zero))
        return refuse(name, text, of->noun, of->accepted);

    int64_t value;
    if (!multiply(&number, scale, &value))
        return lull_fail(LULL_INVALID, "%s: \"%.100s\" is too large; the most is %" PRId64 "%s", name, text, INT64_MAX,
                         of->smallest);
    // Zero often means "off" or "always", so nothing else may turn into it.
    if (value == 0 && !number.is_zero)
        return lull_fail(LULL_INVALID, "%s: \"%.100s\" rounds down to 0%s; use 0 or a larger value", name, text,
                         of->smallest);
    *out = value;
    return LULL_OK;
}

lull_result lull_parse_bytes(const char *name, const char *text, int64_t *out) {
    return parse_scaled(name, text, &sizes, out);
}

lull_result lull_parse_duration_ns(const char *name, const char *text, int64_t *out) {
    return parse_scaled(name, text, &durations, out);
}

lull_result lull_parse_count(const char *name, const char *text, int64_t *out) {
    return parse_scaled(name, text, &counts, out);
}

lull_result lull_parse_real(const char *name, const char *text, double *out) {
    static const char accepted[] = "a decimal or a percentage, such as 0.5 or 50%";
    decimal number;
    // strtod would also take a minus, nan, inf and hexadecimal.
    if (!split_decimal(text, &number) || strpbrk(text, "xX")) return refuse(name, text, "a number", accepted);

    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain) return lull_fail(LULL_NO_MEMORY, "%s: no memory to read \"%.100s\"", name, text);
    char *end;
    errno = 0;
    double value = strtod_l(text, &end, plain);
    bool representable = errno == 0;
    freelocale(plain);

    end += strspn(end, " \t");
    if (*end && strcmp(end, "%") != 0) return refuse(name, text, "a number", accepted);
    if (!representable) return lull_fail(LULL_INVALID, "%s: \"%.100s\" does not fit a double", name, text);
    *out = *end ? value / 100 : value;
    return LULL_OK;
}

lull_result lull_parse_switch(const char *name, const char *text, bool *out) {
    bool on = lull_word_in(text, LULL_WORDS_ON);
    if (!on && !lull_word_in(text, LULL_WORDS_OFF))
        return lull_fail(LULL_INVALID, "%s: \"%.100s\" is not a switch; use on, true, yes, 1, off, false, no or 0",
                         name, text);
    *out = on;
    return LULL_OK;
}
