// Lull's checks of itself, at three levels:
//   LULL_CHECK   in every build, for what costs nothing beside the work around it;
//   LULL_ASSERT  under VARIANT=debug, for hot paths;
//   verify=on    for what needs a walk of the heap: see core/verify.
// The *_RULE forms cite a named invariant, such as "POOL-BLANK", which one header states.
#ifndef LULL_BASE_CHECK_H
#define LULL_BASE_CHECK_H

#include "base/error.h"

#define LULL_CHECK_RULE(name, condition) \
    (LULL_RARELY(!(condition)) ? lull_fatal("%s:%d: %s is broken: %s", __FILE__, __LINE__, name, #condition) : (void)0)

#ifdef LULL_DEBUG
#define LULL_ASSERT_RULE(name, condition) LULL_CHECK_RULE(name, condition)
#else
#define LULL_ASSERT_RULE(name, condition) ((void)sizeof(!(condition)))
#endif

#define LULL_CHECK(condition) LULL_CHECK_RULE("an invariant", condition)
#define LULL_ASSERT(condition) LULL_ASSERT_RULE("an invariant", condition)

#endif
