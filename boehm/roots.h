// The roots: stacks, static data, registered ranges, uncollectable objects, and what the program pushes.
#ifndef LULL_BOEHM_ROOTS_H
#define LULL_BOEHM_ROOTS_H

#include "core/marking/roots.h"

// With the world stopped and the loader's list held. With keeps_all, every object is a root and no hook is called.
void boehm_roots_visit(lull_root_visitor *visitor, bool keeps_all);

// Until the first, no cycle looks for such objects.
void boehm_roots_note_uncollectable(void);

// How much the last cycle read. Any thread may ask.
int64_t boehm_root_bytes(void);

#endif
