// What the kernel says of this process.
#ifndef LULL_TESTS_SUPPORT_PROCESS_H
#define LULL_TESTS_SUPPORT_PROCESS_H

#include <stdint.h>

// A number from /proc/self/status, such as "Threads". One in kB, such as "VmRSS", comes in bytes.
int64_t process_status(const char *name);

// Has the kernel refuse this process more than extra_bytes beyond what it uses now: of address
// space with RLIMIT_AS, or of writable memory with RLIMIT_DATA.
void process_limit(int resource, int64_t extra_bytes);
void process_unlimit(int resource);

#endif
