// What Lull tells AddressSanitizer, and asks it. In other builds these do nothing.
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

#ifdef LULL_ASAN
#include <sanitizer/asan_interface.h>
#define lull_asan_forbid(start, bytes) __asan_poison_memory_region(start, bytes)
#define lull_asan_allow(start, bytes) __asan_unpoison_memory_region(start, bytes)
#define lull_asan_fake_stack() __asan_get_current_fake_stack()
#define lull_asan_fake_frame(fake_stack, address, start, end) \
    __asan_addr_is_in_fake_stack(fake_stack, address, start, end)
#else
#define LULL_ASAN 0
#define lull_asan_forbid(start, bytes) ((void)(start), (void)(bytes))
#define lull_asan_allow(start, bytes) ((void)(start), (void)(bytes))
#define lull_asan_fake_stack() NULL
#define lull_asan_fake_frame(fake_stack, address, start, end) ((void)(address), false)
#endif

#endif
