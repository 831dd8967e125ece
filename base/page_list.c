#include "base/page_list.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/pages.h"

enum { LEAST_BYTES = 64 << 10 }; // a whole page on any system

bool lull_page_list_reserve(lull_page_list *list, size_t bytes) {
    if (bytes <= list->capacity - list->bytes) return true;
    size_t capacity = lull_round_up(2 * (list->bytes + bytes), LEAST_BYTES);
    void *items = lull_pages_map(capacity, 1);
    if (!items) return false;
    if (list->bytes) memcpy(items, list->items, list->bytes);
    lull_pages_unmap(list->items, list->capacity);
    list->items = items;
    list->capacity = capacity;
    return true;
}

bool lull_page_list_add(lull_page_list *list, const void *item, size_t bytes) {
    if (!lull_page_list_reserve(list, bytes)) return false;
    if (bytes) memcpy((char *)list->items + list->bytes, item, bytes);
    list->bytes += bytes;
    return true;
}

void lull_page_list_free(lull_page_list *list) {
    lull_pages_unmap(list->items, list->capacity);
    *list = (lull_page_list){0};
}
