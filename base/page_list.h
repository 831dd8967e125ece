// A growing array whose memory comes straight from the system, for code that may not call malloc: inside a stop, a
// stopped thread may hold its lock.
#ifndef LULL_BASE_PAGE_LIST_H
#define LULL_BASE_PAGE_LIST_H

#include <stdbool.h>
#include <stddef.h>

// All zero is empty. Its items all have one size, or one alignment.
typedef struct {
    void *items;
    size_t bytes, capacity;
} lull_page_list;

// Makes room for that many more bytes, which may move the items. False if the system refuses.
bool lull_page_list_reserve(lull_page_list *list, size_t bytes);
// Appends a copy. False, with no change, if there is no room.
bool lull_page_list_add(lull_page_list *list, const void *item, size_t bytes);
void lull_page_list_free(lull_page_list *list);

#endif
