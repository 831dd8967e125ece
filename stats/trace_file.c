#include "stats/trace_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/check.h"

static const char CLOSING[] = "\n]\n";

static int write_closing(const lull_output_file *file) {
    char bytes[sizeof CLOSING];
    lull_text closing = lull_text_in(bytes, sizeof bytes);
    lull_text_add(&closing, CLOSING);
    return lull_text_write(&closing, file->fd);
}

static bool has_nothing_past(int fd, off_t end) {
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_size <= end;
}

// One call writes the text and its bracket, so that a reader seldom finds the file open-ended.
int lull_trace_file_append(lull_output_file *file, const lull_text *text) {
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

int lull_trace_file_close(lull_output_file *file) {
    int error = file->regular ? 0 : write_closing(file);
    int closing_error = lull_output_file_close(file);
    return error ? error : closing_error;
}
