#include "util.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

// Not exit, whose handlers would run beside a trial's other threads.
__attribute__((noreturn)) static void leave(int status) {
    (void)fflush(stdout);
    _Exit(status);
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    leave(EXIT_FAILURE);
}

void die_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    put(stderr, "Try \"lull-lab --help\".\n");
    leave(EXIT_USAGE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) die("out of memory");
    return memory;
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) die("out of memory");
    return text;
}

char *visible_text(const char *text) {
    lull_text visible = {0};
    lull_text_visible(&visible, text);
    if (visible.failed) die("out of memory");
    return visible.bytes;
}

// The capacity is count rounded up to a power of two, so it need not be stored.
void *grow(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0) items = reallocarray(items, count ? 2 * count : 1, size);
    if (!items) die("out of memory");
    memset((char *)items + count * size, 0, size);
    return items;
}

lull_text read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) die("cannot read %s: %s", path, strerror(errno));
    lull_text text = {0};
    char block[65536];
    do lull_text_bytes(&text, block, fread(block, 1, sizeof block, file));
    while (!feof(file) && !ferror(file));
    if (ferror(file)) die("cannot read %s: %s", path, strerror(errno));
    if (text.failed) die("cannot read %s: out of memory", path);
    (void)fclose(file);
    return text;
}

const char *skip_space(const char *at) {
    at += strspn(at, " \t\r\n");
    return strncmp(at, "\xEF\xBB\xBF", 3) == 0 ? skip_space(at + 3) : at;
}

FILE *output_open(const char *path) {
    FILE *file = fopen(path, "w");
    if (!file) die("cannot write %s: %s", path, strerror(errno));
    return file;
}

void output_close(FILE *file, const char *path) {
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed) die("cannot write %s: %s", path, strerror(errno));
}

void put(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(file, format, arguments);
    va_end(arguments);
}

void put_markup(FILE *file, const char *text, size_t limit) {
    for (size_t characters = 0; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if ((byte & 0xC0) != 0x80 && characters++ == limit) {
            put(file, "…");
            return;
        }
        if (strchr("<>&\"'", byte))
            put(file, "&#%d;", byte);
        else
            (void)fputc(byte < ' ' ? ' ' : byte, file); // XML has no way to hold most controls
    }
}

void put_csv(FILE *file, const char *text) {
    char first = text[strspn(text, " ")];
    put(file, first && strchr("=+-@\t\r\n", first) ? "\"'" : "\"");
    for (; *text; text++) put(file, *text == '"' ? "\"%c" : "%c", *text);
    put(file, "\"");
}

static int by_value(const void *a, const void *b) { return ORDER(*(const double *)a, *(const double *)b); }

spread spread_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (spread){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0], values[count - 1]};
}
