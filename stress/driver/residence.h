// The property that the hard limit is true, and that the statistics say what the kernel does.
#ifndef LULL_STRESS_DRIVER_RESIDENCE_H
#define LULL_STRESS_DRIVER_RESIDENCE_H

#include <lull/base.h>

// Between rounds. It checks nothing in a build whose memory the kernel does not see as it is.
void residence_check(const lull_thread *self);

#endif
