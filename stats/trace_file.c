#include "stats/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/check.h"

static const char CLOSING[] = "\n]\n";

static int write_closing(const lull_trace_file *file) {
    char bytes[sizeof CLOSING];
    lull_text closing = lull_text_in(bytes, sizeof bytes);
    lull_text_add(&closing, CLOSING);
    return lull_text_write(&closing, file->fd);
}

int lull_trace_file_empty(lull_trace_file *file) {
    file->bytes = 0;
    return ftruncate(file->fd, 0) == 0 && lseek(file->fd, 0, SEEK_SET) == 0 ? 0 : errno;
}

static int take(lull_trace_file *file, const char *path) {
    struct stat status;
    if (fstat(file->fd, &status) != 0) return errno;
    file->regular = S_ISREG(status.st_mode);
    if (!file->regular) return 0;
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0) return errno;
    if (!realpath(path, file->path)) (void)snprintf(file->path, sizeof file->path, "%s", path);
    return lull_trace_file_empty(file);
}

int lull_trace_file_open(lull_trace_file *file, const char *path) {
    int stream = lull_path_stream(path); // it is shared, so it is never cut or sought in
    int fd = stream < 0 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : fcntl(stream, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) return errno;
    *file = (lull_trace_file){.fd = fd};
    int error = stream < 0 ? take(file, path) : 0;
    if (error) close(fd);
    return error;
}

// Every heap and child process sees the same LULL_SETTINGS, and none may spoil another's trace.
int lull_trace_file_open_free(lull_trace_file *file, const char *path) {
    char other[PATH_MAX + sizeof ".4294967295"] = "";
    int error = lull_trace_file_open(file, path);
    for (unsigned number = 2; error == EWOULDBLOCK; number++) {
        (void)snprintf(other, sizeof other, "%s.%u", path, number);
        error = lull_trace_file_open(file, other);
    }
    if (!error && other[0]) lull_warn("another heap is tracing to \"%s\", so this one traces to \"%s\"", path, other);
    return error;
}

static bool has_nothing_past(int fd, off_t end) {
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_size <= end;
}

// One call writes the text and its bracket, so that a reader seldom finds the file open-ended.
int lull_trace_file_append(lull_trace_file *file, const lull_text *text) {
    if (text->failed) return ENOMEM;
    struct iovec parts[] = {{text->bytes, text->length},
                            {(void *)(uintptr_t)CLOSING, file->regular ? strlen(CLOSING) : 0}};
    for (struct iovec *part = parts, *end = parts + 2; part < end;) {
        ssize_t written = writev(file->fd, part, (int)(end - part));
        if (written < 0 && errno != EINTR) return errno;
        size_t left = written > 0 ? (size_t)written : 0;
        for (; part < end && left >= part->iov_len; part++) left -= part->iov_len;
        if (part < end) *part = (struct iovec){(char *)part->iov_base + left, part->iov_len - left};
    }
    file->bytes += (int64_t)text->length;
    if (!file->regular) return 0;
    if (lseek(file->fd, file->bytes, SEEK_SET) < 0) return errno;
    LULL_ASSERT_RULE("TRACE-WHOLE", has_nothing_past(file->fd, file->bytes + (off_t)strlen(CLOSING)));
    return 0;
}

int lull_trace_file_close(lull_trace_file *file) {
    int error = file->regular ? 0 : write_closing(file);
    if (file->regular) flock(file->fd, LOCK_UN); // a child of fork may still have the descriptor
    close(file->fd);
    return error;
}
