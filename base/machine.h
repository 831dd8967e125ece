// What the machine, or the cgroup that confines this process, lets it use.
#ifndef LULL_BASE_MACHINE_H
#define LULL_BASE_MACHINE_H

#include <stdint.h>

// The least of the machine's memory and the limits of this process's cgroup, v1 or v2, and its
// ancestors. root goes before /proc and /sys, and is "" outside tests.
int64_t lull_machine_memory_bytes(const char *root);

#endif
