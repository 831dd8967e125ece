// What any fragment in the manual may assume. PAGE.given.h adds what one page's fragments do.
#include <errno.h>
#include <lull.h>
#include <math.h>
#include <poll.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

extern lull_heap *heap;
extern lull_thread *self;
