#include "stats/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

int lull_path_stream(const char *path) {
    return strcmp(path, "stdout") == 0 ? STDOUT_FILENO : strcmp(path, "stderr") == 0 ? STDERR_FILENO : -1;
}

static const char *name_in(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Of the file, with no name; or else of its folder, with the name that the file would have there.
static const char *identify(const char *path, struct stat *out) {
    int stream = lull_path_stream(path);
    if ((stream < 0 ? stat(path, out) : fstat(stream, out)) == 0) return S_ISREG(out->st_mode) ? "" : NULL;
    char folder[PATH_MAX + 1];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name_in(path) - path), path);
    return stat(folder, out) == 0 ? name_in(path) : NULL;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    const char *name = identify(path, &first), *other_name = identify(other, &second);
    return name && other_name && first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
           strcmp(name, other_name) == 0;
}

lull_result lull_paths_check_apart(const char *name, const char *path, const char *other_name, const char *other) {
    if (!path[0] || !other[0] || (strcmp(path, other) != 0 && !is_same_file(path, other))) return LULL_OK;
    return lull_fail(LULL_INVALID, "%s=%.200s and %s=%.200s are the same file; give each a file of its own", name, path,
                     other_name, other);
}

lull_result lull_path_for_later(char out[PATH_MAX], const char *name, const char *path) {
    char folder[PATH_MAX + 1], resolved[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name_in(path) - path), path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int error = exists && S_ISDIR(status.st_mode) ? EISDIR : 0;
    if (!error && (!realpath(folder, resolved) || access(exists ? path : resolved, W_OK) != 0)) error = errno;
    if (!error && snprintf(out, PATH_MAX, "%s/%s", resolved, name_in(path)) >= PATH_MAX) error = ENAMETOOLONG;
    return error ? lull_fail(LULL_SYSTEM, "%s: cannot write to \"%.500s\": %s", name, path, strerror(error)) : LULL_OK;
}

bool lull_path_with_tag(char out[PATH_MAX], const char *path, const char *tag) {
    const char *name = name_in(path), *dot = strrchr(name, '.');
    if (!dot || dot == name) dot = name + strlen(name);
    return snprintf(out, PATH_MAX, "%.*s.%s%s", (int)(dot - path), path, tag, dot) < PATH_MAX;
}
