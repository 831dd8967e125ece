#include "stats/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

int lull_output_file_empty(lull_output_file *file) {
    file->bytes = 0;
    return ftruncate(file->fd, 0) == 0 && lseek(file->fd, 0, SEEK_SET) == 0 ? 0 : errno;
}

static int take(lull_output_file *file, const char *path) {
    struct stat status;
    if (fstat(file->fd, &status) != 0) return errno;
    file->regular = S_ISREG(status.st_mode);
    if (!file->regular) return 0;
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0) return errno;
    if (!realpath(path, file->path)) (void)snprintf(file->path, sizeof file->path, "%s", path);
    return lull_output_file_empty(file);
}

int lull_output_file_open(lull_output_file *file, const char *path) {
    int stream = lull_path_stream(path); // it is shared, so it is never cut or sought in
    int fd = stream < 0 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : fcntl(stream, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) return errno;
    *file = (lull_output_file){.fd = fd};
    int error = stream < 0 ? take(file, path) : 0;
    if (error) close(fd);
    return error;
}

// Every heap and child process sees the same LULL_SETTINGS, and none may spoil another's file.
int lull_output_file_open_free(lull_output_file *file, const char *path) {
    char other[PATH_MAX + sizeof ".4294967295"] = "";
    int error = lull_output_file_open(file, path);
    for (unsigned number = 2; error == EWOULDBLOCK; number++) {
        (void)snprintf(other, sizeof other, "%s.%u", path, number);
        error = lull_output_file_open(file, other);
    }
    if (!error && other[0]) lull_warn("another heap is writing \"%s\", so this one writes \"%s\"", path, other);
    return error;
}

int lull_output_file_close(lull_output_file *file) {
    if (file->regular) flock(file->fd, LOCK_UN); // a child of fork may still have the descriptor
    return close(file->fd) == 0 || errno == EINTR ? 0 : errno;
}

const char *lull_output_error(int error) { return error == EWOULDBLOCK ? "a heap is writing it" : strerror(error); }
