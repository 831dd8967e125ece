// What the machine, or the cgroup that confines this process, lets it use.
#ifndef LULL_BASE_MACHINE_H
#define LULL_BASE_MACHINE_H

#include <stdint.h>

// In both, root goes before /proc and /sys, and is "" outside tests.

// The least of the machine's memory and the limits of this process's cgroup, v1 or v2, and its ancestors.
int64_t lull_machine_memory_bytes(const char *root);

// How many cores their CPU quotas are worth, rounded up; INT64_MAX if there is none.
int64_t lull_machine_quota_cores(const char *root);

// What the process's own limits leave of its address space and data; INT64_MAX if it has none.
int64_t lull_process_allowance_bytes(void);

#endif
