#include "names.h"

#include <string.h>

#include "tools/lab/util.h"

static const char *name_at(const void *items, size_t index, size_t item_bytes) {
    return *(const char *const *)((const char *)items + index * item_bytes);
}

uint64_t names_choose(const char *what, const char *list, const void *items, size_t count, size_t item_bytes) {
    uint64_t chosen = 0;
    char *copy = format_text("%s", list), *rest = copy;
    for (const char *word; (word = strtok_r(rest, LIST_SEPARATORS, &rest));) {
        size_t i = 0;
        while (i < count && strcasecmp(word, name_at(items, i, item_bytes)) != 0) i++;
        if (i == count) {
            put(stderr, "%s: \"%s\" is unknown; choose from", what, word);
            for (i = 0; i < count; i++) put(stderr, " %s", name_at(items, i, item_bytes));
            put(stderr, "\n");
            exit(EXIT_USAGE);
        }
        chosen |= UINT64_C(1) << i;
    }
    free(copy);
    return chosen ? chosen : (UINT64_C(1) << count) - 1;
}
