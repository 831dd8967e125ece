// Criterion executes its own program again for each test, which the kernel cannot do for another
// architecture unless binfmt_misc is set up. This starts that program in the emulator.
#include "tests/support/test.h"

#if UNDER_QEMU
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[],
                                                  char *const environment[]) {
    const char *emulated[] = {"qemu-aarch64", "-0", arguments[0], path, NULL};
    return (int)syscall(SYS_execve, "/usr/bin/qemu-aarch64", emulated, environment);
}
#endif
