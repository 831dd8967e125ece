// Strings, which are immutable, and their conversions to characters, symbols and numbers.
#include <string.h>

#include "scheme.h"

int compare_strings(const string *a, const string *b) {
    int order = memcmp(a->bytes, b->bytes, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static const string *expect_string(interp *t, value v) { return expect(t, STRING, v); }

const char *expect_c_string(interp *t, value v) {
    const string *s = expect_string(t, v);
    if (strlen(s->bytes) != s->size) fail(t, "the string holds a null character");
    return s->bytes;
}

static uint32_t expect_character(interp *t, value v) {
    expect(t, CHARACTER, v);
    return payload_of(v);
}

static size_t offset_of(const string *s, size_t index) {
    if (s->size == s->length) return index;
    size_t offset = 0;
    while (index--) offset += utf8_size(s->bytes[offset]);
    return offset;
}

static value character_at(const string *s, size_t offset) {
    return IMMEDIATE(CHARACTER, utf8_decode(s->bytes + offset, s->size - offset));
}

PRIMITIVE(string_length, "string-length", 1, 1) { return integer((int64_t)expect_string(t, arg[0])->length); }
PRIMITIVE(string_ref, "string-ref", 2, 2) {
    const string *s = expect_string(t, arg[0]);
    return character_at(s, offset_of(s, expect_index(t, arg[1], s->length)));
}
PRIMITIVE(substring, "substring", 2, 3) {
    const string *s = expect_string(t, arg[0]);
    size_t end = count > 2 ? expect_index(t, arg[2], s->length + 1) : s->length;
    size_t from = offset_of(s, expect_index(t, arg[1], end + 1));
    return make_string(t, s->bytes + from, offset_of(s, end) - from);
}
PRIMITIVE(string_append, "string-append", 0, MANY) {
    text all = {0};
    for (size_t i = 0; i < count; i++) {
        const string *s = expect_string(t, arg[i]);
        text_add(t, &all, s->bytes, s->size);
    }
    return make_string(t, all.bytes, all.size);
}
PRIMITIVE(string_same, "string=?", 2, 2) {
    return boolean(compare_strings(expect_string(t, arg[0]), expect_string(t, arg[1])) == 0);
}
PRIMITIVE(string_less, "string<?", 2, 2) {
    return boolean(compare_strings(expect_string(t, arg[0]), expect_string(t, arg[1])) < 0);
}

PRIMITIVE(string_to_list, "string->list", 1, 1) {
    const string *s = expect_string(t, arg[0]);
    value reversed = NIL;
    for (size_t i = 0; i < s->size; i += utf8_size(s->bytes[i])) reversed = cons(t, character_at(s, i), reversed);
    return reverse_onto(t, reversed, NIL);
}
PRIMITIVE(list_to_string, "list->string", 1, 1) {
    const vector_store *items = store_of(t, list_to_vector(t, arg[0]));
    text all = {0};
    for (size_t i = 0; i < length_of(items); i++) text_put_character(t, &all, expect_character(t, items->slots[i]));
    return make_string(t, all.bytes, all.size);
}

PRIMITIVE(string_to_symbol, "string->symbol", 1, 1) {
    const string *s = expect_string(t, arg[0]);
    return intern(t, s->bytes, s->size);
}
PRIMITIVE(symbol_to_string, "symbol->string", 1, 1) { return ((symbol *)expect(t, SYMBOL, arg[0]))->name; }
PRIMITIVE(string_to_number, "string->number", 1, 1) { return parse_number(t, expect_c_string(t, arg[0])); }
PRIMITIVE(character_to_integer, "char->integer", 1, 1) { return integer(expect_character(t, arg[0])); }
PRIMITIVE(integer_to_character, "integer->char", 1, 1) {
    if (!is_character(expect_integer(t, arg[0]))) fail_on(t, "no character has the code", arg[0]);
    return IMMEDIATE(CHARACTER, integer_of(arg[0]));
}
