// Growing buffers of text, and UTF-8.
#include <string.h>

#include "scheme.h"

// GC: the buffer is in the heap, so an error that abandons it leaks nothing, and the heap's limit bounds it.
// It is zeroed and never full, so it is also a C string.
void text_add(interp *t, text *to, const char *bytes, size_t size) {
    if (!size || to->is_cut) return;
    if (to->size + size >= to->capacity && to->is_fixed) {
        size = to->capacity - to->size;
        while (size && (bytes[size - 1] & 0x80)) size--; // not in the middle of a character
        to->is_cut = true;
    } else if (to->size + size >= to->capacity) {
        to->capacity = 2 * (to->size + size) + 16;
        char *larger = allocate(t, runtime.bytes, to->capacity);
        if (to->size) memcpy(larger, to->bytes, to->size);
        to->bytes = larger;
    }
    memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

void text_put(interp *t, text *to, const char *c_string) { text_add(t, to, c_string, strlen(c_string)); }

static size_t encoded_size(uint32_t c) { return c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4; }

void text_put_character(interp *t, text *to, uint32_t c) {
    static const uint8_t first_bits[] = {0, 0, 0xC0, 0xE0, 0xF0};
    char bytes[4];
    size_t size = encoded_size(c);
    for (size_t i = size - 1; i > 0; i--, c >>= 6) bytes[i] = (char)(0x80 | (c & 0x3F));
    bytes[0] = (char)(first_bits[size] | c);
    text_add(t, to, bytes, size);
}

bool is_character(int64_t c) { return c >= 0 && c <= 0x10FFFF && (c < 0xD800 || c > 0xDFFF); }

size_t utf8_size(char first_byte) {
    uint8_t byte = (uint8_t)first_byte;
    return byte < 0xC0 || byte >= 0xF8 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

int32_t utf8_decode(const char *bytes, size_t size) {
    size_t needed = utf8_size(bytes[0]);
    uint32_t c = (uint8_t)bytes[0];
    if (needed == 1) return c < 0x80 ? (int32_t)c : -1;
    if (needed > size) return -1;
    c &= 0x7FU >> needed;
    for (size_t i = 1; i < needed; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return -1;
        c = c << 6 | (bytes[i] & 0x3F);
    }
    return is_character(c) && encoded_size(c) == needed ? (int32_t)c : -1;
}
