// What Lull tells AddressSanitizer, and asks it.
#ifndef LULL_BASE_SANITIZER_H
#define LULL_BASE_SANITIZER_H

#include <stdbool.h>
#include <stddef.h>

#if defined __SANITIZE_ADDRESS__
#define LULL_ASAN 1
#elif defined __has_feature
#if __has_feature(address_sanitizer)
#define LULL_ASAN 1
#endif
#endif

// In other builds these do nothing.
#ifdef LULL_ASAN
#include <sanitizer/asan_interface.h>
#define lull_asan_forbid(start, bytes) __asan_poison_memory_region(start, bytes)
#define lull_asan_allow(start, bytes) __asan_unpoison_memory_region(start, bytes)
#else
#define LULL_ASAN 0
#define lull_asan_forbid(start, bytes) ((void)(start), (void)(bytes))
#define lull_asan_allow(start, bytes) ((void)(start), (void)(bytes))
#endif

// The program may have the sanitizer though the library does not, so these two are looked up as it loads.
__attribute__((weak, visibility("default"))) void *
lull_asan_current_stack(void) __asm__("__asan_get_current_fake_stack");
__attribute__((weak, visibility("default"))) void *
lull_asan_fake_frame(void *fake_stack, void *address, void **start, void **end) __asm__("__asan_addr_is_in_fake_stack");

// Where the sanitizer keeps the calling thread's locals, or NULL.
static inline void *lull_asan_fake_stack(void) { return lull_asan_current_stack ? lull_asan_current_stack() : NULL; }

#endif
