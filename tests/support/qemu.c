// What an emulated program needs, and one on real hardware does not.
#include "tests/support/test.h"

#if UNDER_QEMU
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

// Criterion executes its own program again for each test, which the kernel cannot do for another
// architecture unless binfmt_misc is set up. This starts that program in the emulator.
__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[],
                                                  char *const environment[]) {
    const char *emulated[] = {"qemu-aarch64", "-0", arguments[0], path, NULL};
    return (int)syscall(SYS_execve, "/usr/bin/qemu-aarch64", emulated, environment);
}

// With pages larger than the host's, qemu 7.2 leaves the main thread's stack out of /proc/self/maps, which
// is where glibc looks for it.
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    int (*real)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int error = real(thread, attributes);
    if (error != ENOENT || gettid() != getpid()) return error;

    enum { STACK_BYTES = 8 << 20 }; // the least that qemu gives
    extern char *__libc_stack_end;
    pthread_attr_init(attributes);
    return pthread_attr_setstack(attributes, __libc_stack_end - STACK_BYTES, STACK_BYTES);
}
#endif
