#include "tests/support/process.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

int64_t process_status(const char *name) {
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    char line[256];
    size_t length = strlen(name);
    do CHECK(fgets(line, sizeof line, status));
    while (strncmp(line, name, length) != 0 || line[length] != ':');
    fclose(status);
    return strtoll(line + length + 1, NULL, 10) * (strstr(line, "kB") ? 1024 : 1);
}

void process_limit(int resource, int64_t extra_bytes) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = (rlim_t)(process_status(resource == RLIMIT_AS ? "VmSize" : "VmData") + extra_bytes);
    CHECK(setrlimit(resource, &limit) == 0);
}

void process_unlimit(int resource) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(resource, &limit) == 0);
}
