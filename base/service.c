#include "base/service.h"

#include <signal.h>
#include <string.h>

#include "base/error.h"

lull_result lull_service_start(pthread_t *out, const char *name, void *(*run)(void *), void *data) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(out, NULL, run, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) return lull_fail(LULL_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    pthread_setname_np(*out, name);
    return LULL_OK;
}
