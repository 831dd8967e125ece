// Functions and lines for addresses in this process, from elfutils' libdw. That is loaded only now, so that programs
// which write no profile need not have it.
#ifndef LULL_STATS_SYMBOLS_H
#define LULL_STATS_SYMBOLS_H

#include <lull/profile.h>

typedef struct lull_symbols lull_symbols;

lull_symbols *lull_symbols_open(void); // NULL without libdw, or without memory
void lull_symbols_close(lull_symbols *symbols);

// The function at an address, after any that are inlined into it there. Their names last until the close.
// Returns how many, which is 0 for code with no symbol.
size_t lull_symbols_find(lull_symbols *symbols, uintptr_t address, lull_source_frame *frames, size_t most);

#endif
