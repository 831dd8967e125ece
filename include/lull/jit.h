/* For compilers that emit allocation, barrier and poll themselves, and callers that cannot read a C header.
 * docs/jit.md gives the sequences. Every inline call is also exported under its own name. */
#ifndef LULL_JIT_H
#define LULL_JIT_H

#include "base.h"

LULL_BEGIN_API

/* The value of a named offset or constant in the running library, such as "thread.poll". -1 for an unknown
 * name, and lull_last_error says so. Any thread may call it, with no heap. */
int64_t lull_jit_constant(const char *name);

/* The names, from index 0; NULL past the last. */
const char *lull_jit_constant_name(size_t index);

LULL_END_API

#endif
