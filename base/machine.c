#include "base/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"

// A file that is absent, or that says "max", sets no limit.
static int64_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) return INT64_MAX;
    char line[32];
    int64_t limit = fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    (void)fclose(file);
    return limit > 0 ? limit : INT64_MAX;
}

// Going up to the mount also serves a container, where the mount is the group itself and the path
// that the kernel gives does not exist below it. Cuts group short as it goes.
static int64_t limit_of_ancestors(const char *root, const char *mount, char *group, const char *file) {
    int64_t limit = INT64_MAX;
    for (;;) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, file) < PATH_MAX)
            limit = lull_least(limit, read_limit(path));
        char *slash = strrchr(group, '/');
        if (!slash) return limit;
        *slash = '\0';
    }
}

// A line is "id:controllers:path". Version 2 names no controllers.
static int64_t limit_of_membership(const char *root, char *line) {
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group) return INT64_MAX;
    if (!*controllers) return limit_of_ancestors(root, "/sys/fs/cgroup", group, "memory.max");
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "memory") == 0)
            return limit_of_ancestors(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    return INT64_MAX;
}

int64_t lull_machine_memory_bytes(const char *root) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    char line[PATH_MAX];
    (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *memberships = fopen(line, "re");
    if (!memberships) return bytes;
    while (fgets(line, sizeof line, memberships)) bytes = lull_least(bytes, limit_of_membership(root, line));
    (void)fclose(memberships);
    return bytes;
}
