// Values to text. Printing to a fixed text never raises: it stops when the text is full.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

const char *character_name(uint32_t c) {
    static const char *const names[128] = {[0] = "null",      ['\a'] = "alarm",  ['\t'] = "tab",  ['\n'] = "newline",
                                           ['\r'] = "return", [0x1B] = "escape", [' '] = "space", [0x7F] = "delete"};
    return c < 128 ? names[c] : NULL;
}

static void print_real(interp *t, text *to, double x) {
    if (!isfinite(x)) {
        text_put(t, to, isnan(x) ? "+nan.0" : x > 0 ? "+inf.0" : "-inf.0");
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) { // the first that reads back the same
        snprintf(digits, sizeof digits, "%.*g", precision, x);
        if (strtod(digits, NULL) == x) break;
    }
    text_put(t, to, digits);
    if (!strpbrk(digits, ".e")) text_put(t, to, ".0");
}

static void print_string(interp *t, text *to, const string *s, bool quoted) {
    if (!quoted) {
        text_add(t, to, s->bytes, s->size);
        return;
    }
    text_put(t, to, "\"");
    for (size_t i = 0; i < s->size; i += utf8_size(s->bytes[i])) {
        const char *escape = s->bytes[i] ? strchr(ESCAPED, s->bytes[i]) : NULL;
        if (escape)
            text_add(t, to, (char[]){'\\', ESCAPE_LETTERS[escape - ESCAPED]}, 2);
        else
            text_add(t, to, s->bytes + i, utf8_size(s->bytes[i]));
    }
    text_put(t, to, "\"");
}

static void print_list(interp *t, text *to, value list, bool quoted) {
    cycle_check check = {0};
    for (const char *before = "("; is(PAIR, list) && !to->is_cut; list = cdr(t, list), before = " ") {
        if (comes_round(t, &check, list)) {
            if (!to->is_fixed) fail(t, "cannot print a circular list");
            text_put(t, to, " ...)");
            return;
        }
        text_put(t, to, before);
        print(t, to, car(t, list), quoted);
    }
    if (list != NIL) {
        text_put(t, to, " . ");
        print(t, to, list, quoted);
    }
    text_put(t, to, ")");
}

static void print_vector(interp *t, text *to, const vector_store *items, bool quoted) {
    text_put(t, to, "#(");
    for (size_t i = 0; i < length_of(items) && !to->is_cut; i++) {
        if (i) text_put(t, to, " ");
        print(t, to, load(&items->slots[i]), quoted);
    }
    text_put(t, to, ")");
}

static void print_opaque(interp *t, text *to, value v) {
    value name = is(CLOSURE, v) ? ((closure *)untag(v))->lambda->operand : FALSE;
    text_put(t, to, "#<");
    text_put(t, to, kind_name(kind_of(v)));
    if (name != FALSE || is(PRIMITIVE, v)) {
        text_put(t, to, " ");
        text_put(t, to, name != FALSE ? symbol_name(name) : ((primitive *)untag(v))->name);
    }
    text_put(t, to, ">");
}

void print(interp *t, text *to, value v, bool quoted) {
    static const char *const constants[] = {"#f", "#t", "()", "#<eof>", "#<unspecified>"};
    char digits[24];
    if (to->is_cut) return; // which comes before MAX_NESTING, since each level prints a bracket
    descend(t);
    switch (kind_of(v)) {
    case INTEGER:
        snprintf(digits, sizeof digits, "%" PRId64, integer_of(v));
        text_put(t, to, digits);
        break;
    case REAL:
        print_real(t, to, real_of(v));
        break;
    case CHARACTER:
        if (quoted) text_put(t, to, "#\\");
        if (quoted && character_name(payload_of(v)))
            text_put(t, to, character_name(payload_of(v)));
        else
            text_put_character(t, to, payload_of(v));
        break;
    case CONSTANT:
        text_put(t, to, constants[payload_of(v)]);
        break;
    case KEYWORD:
        text_put(t, to, keyword_name(v));
        break;
    case STRING:
        print_string(t, to, untag(v), quoted);
        break;
    case SYMBOL:
        print_string(t, to, untag(((symbol *)untag(v))->name), false);
        break;
    case PAIR:
        print_list(t, to, v, quoted);
        break;
    case VECTOR:
        print_vector(t, to, store_of(t, v), quoted);
        break;
    default:
        print_opaque(t, to, v);
    }
    t->nesting--;
}

static value print_to_port(interp *t, value v, bool quoted, value to) {
    text out = {0};
    print(t, &out, v, quoted);
    port_write(t, to, out.bytes, out.size);
    return NOTHING;
}

PRIMITIVE(display, "display", 1, 2) {
    return print_to_port(t, arg[0], false, count > 1 ? arg[1] : runtime.roots.output);
}
PRIMITIVE(write_any, "write", 1, 2) {
    return print_to_port(t, arg[0], true, count > 1 ? arg[1] : runtime.roots.output);
}
PRIMITIVE(to_string, "->string", 0, MANY) {
    text out = {0};
    for (size_t i = 0; i < count; i++) print(t, &out, arg[i], false);
    return make_string(t, out.bytes, out.size);
}
