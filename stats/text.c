#include "stats/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void lull_text_free(lull_text *text) {
    free(text->bytes);
    *text = (lull_text){0};
}

// Leaves room for a terminator too.
static bool make_room(lull_text *text, size_t length) {
    if (text->failed) return false;
    if (length < text->capacity - text->length) return true;
    size_t capacity = 2 * (text->length + length) + 256; // so that the first line is not built by many small steps
    char *bytes = realloc(text->bytes, capacity);
    text->failed = !bytes;
    if (!bytes) return false;
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void lull_text_bytes(lull_text *text, const char *bytes, size_t length) {
    if (!make_room(text, length)) return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void lull_text_format(lull_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!make_room(text, length)) return;
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    va_end(arguments);
}

void lull_text_fixed(lull_text *text, int64_t value, int decimals) {
    char digits[48], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
        if (place && place == decimals) *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (value < 0) *--first = '-';
    lull_text_bytes(text, first, (size_t)(end - first));
}

// The length of the UTF-8 character at bytes, or 0 if it is malformed. The C library decodes only by locale.
static size_t character_length(const unsigned char *bytes) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4) return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

void lull_text_quote(lull_text *text, const char *string, lull_quoting quoting) {
    lull_text_add(text, "\"");
    while (*string) {
        unsigned char first = (unsigned char)*string;
        size_t length = character_length((const unsigned char *)string);
        bool control = first < ' ' || first == 0x7F;
        if (first == '"' || first == '\\' || first == '\n')
            lull_text_format(text, "\\%c", first == '\n' ? 'n' : first);
        else if (control && quoting == LULL_QUOTE_JSON)
            lull_text_format(text, "\\u%04x", first);
        else if (control || !length) // Prometheus has no escape for controls
            lull_text_add(text, "\xEF\xBF\xBD");
        else
            lull_text_bytes(text, string, length);
        string += length ? length : 1;
    }
    lull_text_add(text, "\"");
}

int lull_text_write(lull_text *text, int fd) {
    size_t length = text->length;
    text->length = 0;
    if (text->failed) return ENOMEM;
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, text->bytes + done, length - done);
        if (written < 0 && errno != EINTR) return errno;
        if (written > 0) done += (size_t)written;
    }
    return 0;
}

static lull_figure figure(int64_t amount, double step, const char *const *units) {
    lull_figure out;
    const char *sign = amount < 0 ? "-" : "";
    double value = amount < 0 ? -(double)amount : (double)amount;
    size_t unit = 0;
    // Each bound is the least value that would round up to a fourth digit.
    for (; value >= 999.5 && units[unit + 1]; unit++) value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    uint64_t scale = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
    uint64_t scaled = (uint64_t)__builtin_fabs(value * (double)scale + 0.5);
    // A precision of 0 prints nothing for the remainder 0.
    (void)snprintf(out.text, sizeof out.text, "%s%" PRIu64 "%s%.*u %s", sign, scaled / scale, decimals ? "." : "",
                   decimals, (unsigned)(scaled % scale), units[unit]);
    return out;
}

lull_figure lull_figure_ns(int64_t ns) { return figure(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL}); }

lull_figure lull_figure_bytes(int64_t bytes) {
    return figure(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL});
}
