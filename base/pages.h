// Memory from the operating system, for any page size up to 64 KiB.
#ifndef LULL_BASE_PAGES_H
#define LULL_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

size_t lull_system_page_bytes(void);

// Zeroed memory that costs nothing until it is touched, or NULL. alignment is a power of two.
void *lull_pages_map(size_t bytes, size_t alignment);
// The same, but unusable until it is opened.
void *lull_pages_reserve(size_t bytes, size_t alignment);
// Reserves just that range. False if any of it is taken.
bool lull_pages_reserve_at(void *start, size_t bytes);
bool lull_pages_open(void *start, size_t bytes);
// Gives back an open range, and leaves it reserved. No limit on the process's data counts it any longer.
bool lull_pages_close(void *start, size_t bytes);
void lull_pages_unmap(void *start, size_t bytes);

// Hints, for the whole pages in the range. None changes what the memory holds.
void lull_pages_prefer_huge(void *start, size_t bytes, bool huge);
void lull_pages_populate(void *start, size_t bytes);

// Gives back the whole pages in the range, which then read as zero. False if the system refused.
bool lull_pages_release(void *start, size_t bytes);

#endif
