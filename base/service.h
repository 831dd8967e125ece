// Starts Lull's own threads.
#ifndef LULL_BASE_SERVICE_H
#define LULL_BASE_SERVICE_H

#include <lull/base.h>
#include <pthread.h>

// A joinable thread with all signals blocked. name has at most 15 characters.
lull_result lull_service_start(pthread_t *out, const char *name, void *(*run)(void *), void *data);

#endif
