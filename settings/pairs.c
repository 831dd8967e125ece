#include "settings/pairs.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-"
#define SPACE " \t\r\n\v\f"
#define SEPARATOR "," SPACE
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const char *skip(const char *text, const char *characters) { return text + strspn(text, characters); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool starts_pair(const char *text) { return *skip(text + strcspn(text, "=;" SEPARATOR), SPACE) == '='; }

// How much of a piece of text an error shows: 100 bytes, as with "%.100s", so that the advice after it is not cut off.
static int shown(size_t length) { return length < 100 ? (int)length : 100; }

// A path may hold a semicolon, so one splits pairs only where a pair or nothing follows it.
static size_t word_length(const char *text) {
    size_t length = strcspn(text, ";" SEPARATOR);
    for (; text[length] == ';'; length += 1 + strcspn(text + length + 1, ";" SEPARATOR)) {
        const char *next = text + length + 1;
        if (!*next || strchr(";" SEPARATOR, *next) || *skip(skip(next, NAME_LETTERS), SPACE) == '=') break;
    }
    return length;
}

// A value ends at a separator, unless it is a number. That goes on through its unit, as in "64 MiB", and through
// a comma between digits, as in "1,5G", so that the error can show all that was typed.
static const char *end_of_bare_value(const char *value) {
    const char *end = value + word_length(value);
    if (skip(value, "+-.0123456789") != end) return end;
    while (end[0] == ',' && is_digit(end[1])) end += 1 + word_length(end + 1);
    const char *unit = skip(end, " \t");
    size_t length = word_length(unit);
    return length > 0 && !starts_pair(unit) ? unit + length : end;
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static lull_result read_value(const char **text, lull_pair *pair) {
    const char *start = skip(*text, SPACE), *end;
    if (starts_with(start, "\u201c") || starts_with(start, "\u2018"))
        return lull_fail(LULL_INVALID, "%s: %.100s starts with a curly quote; use \" or '", pair->name, start);
    pair->is_quoted = *start == '"' || *start == '\'';
    if (pair->is_quoted) {
        char quote = *start++;
        end = strchr(start, quote);
        if (!end) return lull_fail(LULL_INVALID, "%s: %c%.100s has no closing quote", pair->name, quote, start);
        if (end[1] && !strchr(";" SEPARATOR, end[1]))
            return lull_fail(LULL_INVALID,
                             "%s: \"%.100s\" follows the closing quote; put a comma or a space between pairs",
                             pair->name, end + 1);
        *text = end + 1;
    } else {
        // In "log= verify=on", the next pair is not a path.
        if (!*start || *start == ',' || *start == ';' || (start != *text && starts_pair(start)))
            return lull_fail(LULL_INVALID, "%s: no value follows \"=\"", pair->name);
        *text = end = end_of_bare_value(start);
    }

    size_t length = (size_t)(end - start);
    if (length >= sizeof pair->value)
        return lull_fail(LULL_INVALID, "%s: the value has %zu bytes; the most is %zu", pair->name, length,
                         sizeof pair->value - 1);
    memcpy(pair->value, start, length);
    pair->value[length] = '\0';
    return LULL_OK;
}

bool lull_pairs_remain(const char **text) {
    // A byte-order mark comes along with the text of a file that was saved on Windows.
    while (starts_with(*text = skip(*text, ";" SEPARATOR), BYTE_ORDER_MARK)) *text += strlen(BYTE_ORDER_MARK);
    return **text != '\0';
}

lull_result lull_pairs_next(const char **text, lull_pair *out) {
    const char *name = *text;
    size_t length = strcspn(name, "=;" SEPARATOR);
    if (length == 0) return lull_fail(LULL_INVALID, "\"%.100s\" has no name before \"=\"", name);
    if (*name == '#') return lull_fail(LULL_INVALID, "\"%.100s\": settings take no comments; remove it", name);
    if (!starts_pair(name))
        return lull_fail(LULL_INVALID, "\"%.*s\" is not name=value; a path with a space or a comma in it needs quotes",
                         shown(length), name);
    (void)snprintf(out->name, sizeof out->name, "%.*s", shown(length), name);
    *text = skip(name + length, SPACE) + 1;
    return read_value(text, out);
}
