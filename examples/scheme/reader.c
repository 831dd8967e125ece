// Text to values. The port has already decoded UTF-8, dropped a byte-order mark and made line ends \n.
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

// Tokens that are no datum; they never leave this file.
#define CLOSE IMMEDIATE(CONSTANT, 10)
#define DOT IMMEDIATE(CONSTANT, 11)

typedef struct {
    interp *t;
    value port;
    bool is_source; // note where each list begins
} reader;

static int32_t next(const reader *r) { return port_read(r->t, r->port); }
static int32_t peek(const reader *r) { return port_peek(r->t, r->port); }
static bool accept(const reader *r, int32_t c) { return peek(r) == c && next(r) == c; }
static bool is_space(int32_t c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xA0 || c == 0xFEFF; }
static bool ends_token(int32_t c) { return c == EOF || is_space(c) || (c < 128 && strchr("()\";'`,", c)); }

static _Noreturn void fail_at(const reader *r, value where, const char *message) {
    r->t->roots.where = where;
    fail(r->t, "%s", message);
}

static void skip_line(const reader *r) {
    for (int32_t c = 0; c != '\n' && c != EOF;) c = next(r);
}

static void skip_block_comment(const reader *r, value where) {
    for (size_t depth = 1; depth;) {
        int32_t c = next(r);
        if (c == EOF) fail_at(r, where, "this #| is never closed");
        if (c == '|' && accept(r, '#')) depth--;
        if (c == '#' && accept(r, '|')) depth++;
    }
}

static text read_token(const reader *r, int32_t first) {
    text token = {0};
    text_put_character(r->t, &token, (uint32_t)first);
    while (!ends_token(peek(r))) text_put_character(r->t, &token, (uint32_t)next(r));
    return token;
}

static uint32_t parse_hex_character(const reader *r, const char *digits) {
    char *end;
    long long c = strtoll(digits, &end, 16);
    if (end == digits || *end || !is_character(c)) fail(r->t, "x%s is no character", digits);
    return (uint32_t)c;
}

static value read_string(const reader *r, value where) {
    text out = {0};
    for (int32_t c; (c = next(r)) != '"';) {
        if (c == EOF) fail_at(r, where, "this string is never closed");
        if (c == '\\') {
            c = next(r);
            const char *letter = c > 0 && c < 128 ? strchr(ESCAPE_LETTERS, c) : NULL;
            if (c == '\n') {
                while (accept(r, ' ') || accept(r, '\t')) continue;
                continue;
            }
            if (c == 'x' && !ends_token(peek(r))) {
                c = (int32_t)parse_hex_character(r, read_token(r, next(r)).bytes);
                if (!accept(r, ';')) fail(r->t, "\\x and its digits must end with ;");
            } else if (letter) {
                c = (uint8_t)ESCAPED[letter - ESCAPE_LETTERS];
            } else {
                fail_at(r, port_where(r->t, r->port), "unknown escape in a string; write \\\\ for a backslash");
            }
        }
        text_put_character(r->t, &out, (uint32_t)c);
    }
    return make_string(r->t, out.bytes, out.size);
}

static value read_character(const reader *r) {
    int32_t first = next(r);
    if (first == EOF) fail(r->t, "the text ends after #\\");
    if (ends_token(first) || ends_token(peek(r))) return IMMEDIATE(CHARACTER, first);
    const char *name = read_token(r, first).bytes;
    for (uint32_t c = 0; c < 128; c++)
        if (character_name(c) && strcmp(character_name(c), name) == 0) return IMMEDIATE(CHARACTER, c);
    if (first != 'x') fail(r->t, "unknown character #\\%s", name);
    return IMMEDIATE(CHARACTER, parse_hex_character(r, name + 1));
}

static value read_atom(const reader *r, int32_t first) {
    text token = read_token(r, first);
    const char *s = token.bytes;
    if (!first) fail(r->t, "a zero byte: this is not UTF-8 text");
    if (first == 0x201C || first == 0x2018) fail(r->t, "a curly quotation mark; write \" or '");
    if (strcmp(s, ".") == 0) return DOT;
    if (strcmp(s, "#t") == 0 || strcmp(s, "#true") == 0) return TRUE;
    if (strcmp(s, "#f") == 0 || strcmp(s, "#false") == 0) return FALSE;
    if (first == '#' || first == '[') fail(r->t, "unknown syntax %s", s);
    value number = parse_number(r->t, s);
    return number != FALSE ? number : intern(r->t, s, token.size);
}

static value read_item(const reader *r, value *where);

static value read_required(const reader *r, value after) {
    value where, item = read_item(r, &where);
    if (item == END_OF_FILE || item == CLOSE || item == DOT) fail_at(r, after, "a datum must follow ' ` , . or #;");
    return item;
}

static value read_list(const reader *r, value opened) {
    value reversed = NIL, tail = NIL, where;
    for (value item; (item = read_item(r, &where)) != CLOSE; reversed = cons(r->t, item, reversed)) {
        if (item == END_OF_FILE) fail_at(r, opened, "this ( is never closed");
        if (item != DOT) continue;
        tail = read_required(r, where);
        if (reversed == NIL || read_item(r, &where) != CLOSE) fail_at(r, where, "misplaced dot");
        break;
    }
    value list = reverse_onto(r->t, reversed, tail);
    // GC: a weak map adds a field to pairs without making them larger, and the entry goes when the pair does.
    if (r->is_source && list != NIL) table_put(r->t, runtime.roots.locations, list, opened);
    return list;
}

static value read_abbreviation(const reader *r, const char *name, value where) {
    value item = read_required(r, where);
    return LIST(r->t, symbol_named(r->t, name), item);
}

// 0 for a comment.
static value read_from(const reader *r, int32_t c, value where) {
    if (c == EOF) return END_OF_FILE;
    if (c == '(') return read_list(r, where);
    if (c == ')') return CLOSE;
    if (c == '"') return read_string(r, where);
    if (c == '\'') return read_abbreviation(r, "quote", where);
    if (c == '`') return read_abbreviation(r, "quasiquote", where);
    if (c == ',') return read_abbreviation(r, accept(r, '@') ? "unquote-splicing" : "unquote", where);
    if (c == '#' && accept(r, '(')) return list_to_vector(r->t, read_list(r, where));
    if (c == '#' && accept(r, '\\')) return read_character(r);
    if (c == ';' || (c == '#' && accept(r, '!')))
        skip_line(r);
    else if (c == '#' && accept(r, '|'))
        skip_block_comment(r, where);
    else if (c == '#' && accept(r, ';'))
        read_required(r, where);
    else
        return read_atom(r, c);
    return 0;
}

static value read_item(const reader *r, value *where) {
    value item = 0;
    descend(r->t);
    while (!item) {
        while (is_space(peek(r))) next(r);
        r->t->roots.where = *where = port_where(r->t, r->port);
        item = read_from(r, next(r), *where);
    }
    r->t->nesting--;
    return item;
}

value read_datum(interp *t, value from, value *where) {
    reader r = {t, from, where && !runtime.in_prelude};
    value begins, item = read_item(&r, &begins);
    if (item == CLOSE || item == DOT) fail(t, item == DOT ? "misplaced dot" : "this ) closes nothing");
    t->roots.where = 0;
    if (where) *where = r.is_source ? begins : 0;
    return item;
}

PRIMITIVE(read_any, "read", 0, 1) { return read_datum(t, count ? arg[0] : runtime.roots.input, NULL); }
