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
    char *bytes = text->fixed ? NULL : realloc(text->bytes, capacity);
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
static size_t decode(const unsigned char *bytes, uint32_t *out) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *out = bytes[0];
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4) return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    *out = code;
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

static bool is_control(uint32_t code) { return code < ' ' || code == 0x7F; }

// Controls, odd spaces and marks of direction. The joiners are left out, since some scripts are spelt with them.
static bool is_hidden(uint32_t code) {
    static const uint32_t ranges[][2] = {{0x7F, 0xA0},     {0xAD, 0xAD},     {0x61C, 0x61C},   {0x2000, 0x200B},
                                         {0x200E, 0x200F}, {0x2028, 0x202F}, {0x205F, 0x206F}, {0xFEFF, 0xFEFF}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges && code >= ranges[i][0]; i++)
        if (code <= ranges[i][1]) return true;
    return code < ' ';
}

static void add_escape(lull_text *text, uint32_t code) {
    char escape[] = "\\u0000";
    for (size_t i = strlen(escape) - 1; code; code /= 16) escape[i--] = "0123456789abcdef"[code % 16];
    lull_text_add(text, escape);
}

static void add_escaped(lull_text *text, const char *string, bool in_quotes, bool has_escapes) {
    while (*string) {
        uint32_t code;
        size_t length = decode((const unsigned char *)string, &code);
        if (length && (code == '\n' || (in_quotes && (code == '"' || code == '\\'))))
            lull_text_add(text, code == '\n' ? "\\n" : code == '"' ? "\\\"" : "\\\\");
        else if (!length || (is_control(code) && !has_escapes))
            lull_text_add(text, "\xEF\xBF\xBD");
        else if (has_escapes && is_hidden(code))
            add_escape(text, code);
        else
            lull_text_bytes(text, string, length);
        string += length ? length : 1;
    }
}

void lull_text_quote(lull_text *text, const char *string, lull_quoting quoting) {
    lull_text_add(text, "\"");
    add_escaped(text, string, true, quoting == LULL_QUOTE_JSON);
    lull_text_add(text, "\"");
}

void lull_text_visible(lull_text *text, const char *string) {
    lull_text_add(text, ""); // so that even an empty text has its terminator
    add_escaped(text, string, false, true);
}

size_t lull_text_fit(const char *string, size_t most_bytes) {
    size_t length = strnlen(string, most_bytes);
    while (length && ((unsigned char)string[length] & 0xC0) == 0x80) length--;
    return length;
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
