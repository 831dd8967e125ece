// The exported twin of every inline call, for callers that cannot read a C header.
#pragma GCC diagnostic ignored "-Wmissing-prototypes" // here the definitions are the only declarations
#define LULL_INLINE
#include <lull.h>
