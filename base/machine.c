// The formats are those of the kernel's cgroup-v2.rst, cgroup-v1/memory.rst, sched-bwc.rst and proc.rst.
#include "base/machine.h"

#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arithmetic.h"

// What one group's folder allows, or INT64_MAX.
typedef int64_t group_reader(const char *folder);

typedef struct {
    const char *root, *controller;
    group_reader *version_1, *version_2;
} inquiry;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

// The number after prefix on the first line that starts with it, and in *next the one after that. A file that is
// absent, or that says "max" or -1, sets no limit.
static int64_t read_number(const char *folder, const char *name, const char *prefix, int64_t *next) {
    FILE *file = open_in(folder, name);
    if (!file) return INT64_MAX;
    int64_t number = 0;
    for (char line[128], *end; fgets(line, sizeof line, file);) {
        if (strncmp(line, prefix, strlen(prefix)) != 0) continue;
        number = strtoll(line + strlen(prefix), &end, 10);
        if (next) *next = strtoll(end, NULL, 10);
        break;
    }
    (void)fclose(file);
    return number > 0 ? number : INT64_MAX;
}

static int64_t memory_of_version_1(const char *folder) {
    return lull_least(read_number(folder, "memory.limit_in_bytes", "", NULL),
                      read_number(folder, "memory.stat", "hierarchical_memory_limit ", NULL));
}

static int64_t memory_of_version_2(const char *folder) {
    return lull_least(read_number(folder, "memory.max", "", NULL), read_number(folder, "memory.high", "", NULL));
}

static int64_t cores_for(int64_t quota, int64_t period) {
    return quota == INT64_MAX || period <= 0 ? INT64_MAX : (quota - 1) / period + 1;
}

static int64_t cores_of_version_1(const char *folder) {
    return cores_for(read_number(folder, "cpu.cfs_quota_us", "", NULL),
                     read_number(folder, "cpu.cfs_period_us", "", NULL));
}

static int64_t cores_of_version_2(const char *folder) {
    int64_t period = 0, quota = read_number(folder, "cpu.max", "", &period);
    return cores_for(quota, period);
}

static int64_t least_up_to_mount(const char *root, const char *mount, const char *group, group_reader *read_group) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= PATH_MAX) return INT64_MAX;
    int64_t least = read_group(folder);
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(mount), '/'));) {
        *slash = '\0';
        least = lull_least(least, read_group(folder));
    }
    return least;
}

static bool lists(char *words, const char *word) {
    while (words)
        if (strcmp(strsep(&words, ",\n"), word) == 0) return true;
    return false;
}

// A line of mountinfo has the mount's group and its place as its fourth and fifth fields, and after a dash its type,
// source and options. Those two paths are escaped as the first two fields of fstab are, so getmntent decodes them.
static int64_t least_in_mount(const inquiry *asked, char *line, const char *group, bool is_version_2) {
    char *type = strstr(line, " - "), *options = strrchr(line, ' '), decoded[2 * PATH_MAX];
    const char *wanted = is_version_2 ? " - cgroup2 " : " - cgroup ";
    if (!type || strncmp(type, wanted, strlen(wanted)) != 0 ||
        (!is_version_2 && !lists(options + 1, asked->controller)))
        return INT64_MAX;
    for (int field = 0; field < 3 && line; field++) (void)strsep(&line, " ");
    FILE *fields = line && *line ? fmemopen(line, strlen(line), "r") : NULL;
    if (!fields) return INT64_MAX;
    struct mntent mount;
    bool is_parsed = getmntent_r(fields, &mount, decoded, sizeof decoded);
    (void)fclose(fields);
    if (!is_parsed) return INT64_MAX;
    size_t shared = strcmp(mount.mnt_fsname, "/") == 0 ? 0 : strlen(mount.mnt_fsname);
    if (strncmp(group, mount.mnt_fsname, shared) != 0 || (group[shared] && group[shared] != '/')) return INT64_MAX;
    return least_up_to_mount(asked->root, mount.mnt_dir, group + shared,
                             is_version_2 ? asked->version_2 : asked->version_1);
}

// A line is "id:controllers:path", and version 2 names no controllers. The usual place is read too: in some containers
// it is the group itself, though the path that the kernel gives does not lead there.
static int64_t least_of_membership(const inquiry *asked, char *line) {
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n"), usual[64];
    bool is_version_2 = group && !*controllers;
    if (!group || (!is_version_2 && !lists(controllers, asked->controller))) return INT64_MAX;
    (void)snprintf(usual, sizeof usual, "/sys/fs/cgroup/%s", is_version_2 ? "." : asked->controller);
    int64_t least = least_up_to_mount(asked->root, usual, group, is_version_2 ? asked->version_2 : asked->version_1);
    FILE *mounts = open_in(asked->root, "proc/self/mountinfo");
    if (!mounts) return least;
    for (char mount[2 * PATH_MAX]; fgets(mount, sizeof mount, mounts);)
        least = lull_least(least, least_in_mount(asked, mount, group, is_version_2));
    (void)fclose(mounts);
    return least;
}

static int64_t least_of_groups(const inquiry *asked) {
    FILE *memberships = open_in(asked->root, "proc/self/cgroup");
    if (!memberships) return INT64_MAX;
    int64_t least = INT64_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, memberships);)
        least = lull_least(least, least_of_membership(asked, line));
    (void)fclose(memberships);
    return least;
}

int64_t lull_machine_memory_bytes(const char *root) {
    return lull_least((int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                      least_of_groups(&(inquiry){root, "memory", memory_of_version_1, memory_of_version_2}));
}

int64_t lull_machine_quota_cores(const char *root) {
    return least_of_groups(&(inquiry){root, "cpu", cores_of_version_1, cores_of_version_2});
}

int64_t lull_process_allowance_bytes(void) {
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return (int64_t)lull_least(lull_least((size_t)space.rlim_cur, (size_t)data.rlim_cur), (size_t)INT64_MAX);
}
