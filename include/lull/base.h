/* The types, results and version that every other header uses. */
#ifndef LULL_BASE_H
#define LULL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LULL_VERSION_MAJOR 0
#define LULL_VERSION_MINOR 2
#define LULL_VERSION_PATCH 0
/* For #if: 1.2.3 is 10203. */
#define LULL_VERSION (LULL_VERSION_MAJOR * 10000 + LULL_VERSION_MINOR * 100 + LULL_VERSION_PATCH)

#ifdef __cplusplus
#define LULL_BEGIN_API _Pragma("GCC visibility push(default)") extern "C" {
#define LULL_END_API \
    }                \
    _Pragma("GCC visibility pop")
#else
#define LULL_BEGIN_API _Pragma("GCC visibility push(default)")
#define LULL_END_API _Pragma("GCC visibility pop")
#endif

/* The library compiles each LULL_INLINE call once more, as an exported function of the same name. */
#ifndef LULL_INLINE
#define LULL_INLINE static inline
#endif

#define LULL_RARELY(condition) __builtin_expect(!!(condition), 0)

LULL_BEGIN_API

typedef struct lull_heap lull_heap;
typedef struct lull_thread lull_thread;
typedef struct lull_tracer lull_tracer;

/* A reference slot as the collector reads it, whatever type the program gave it. */
typedef uintptr_t __attribute__((may_alias)) lull_slot;

typedef enum { LULL_OK, LULL_INVALID, LULL_NO_MEMORY, LULL_WRONG_STATE, LULL_SYSTEM } lull_result;

/* Why this thread's last call failed: the argument, its value and what is accepted. */
const char *lull_last_error(void);

/* The version of the library that is running, such as "0.2.0". */
const char *lull_version(void);

LULL_END_API

#endif
