#include "scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

static char directory[PATH_MAX];

static struct text {
    struct text *next;
    char bytes[];
} * texts;

void scratch_enter(void) {
    snprintf(directory, sizeof directory, "%s/lull-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    CHECK(mkdtemp(directory) && chdir(directory) == 0);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scratch_leave(void) {
    CHECK(nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS) == 0);
    for (struct text *next; texts; texts = next) {
        next = texts->next;
        free(texts);
    }
}

char *scratch_read(const char *path) {
    FILE *file = fopen(path, "r");
    struct stat status;
    CHECK(file && fstat(fileno(file), &status) == 0);
    struct text *text = malloc(sizeof *text + (size_t)status.st_size + 1);
    CHECK(text);
    text->bytes[fread(text->bytes, 1, (size_t)status.st_size, file)] = '\0';
    fclose(file);
    text->next = texts;
    texts = text;
    return text->bytes;
}

void scratch_write(const char *path, const char *bytes, size_t length) {
    FILE *file = fopen(path, "w");
    CHECK(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

finished scratch_run(const char **arguments) {
    enum { MOST_ARGUMENTS = 64 };
    char suite[PATH_MAX] = "", program[PATH_MAX];
    CHECK(readlink("/proc/self/exe", suite, sizeof suite - 1) > 0);
    snprintf(program, sizeof program, "%s/%s", dirname(suite), arguments[0]);
    const char *emulated[MOST_ARGUMENTS] = {"qemu-aarch64", program}, **command = emulated + !UNDER_QEMU;
    for (size_t i = 1; arguments[i]; i++) {
        CHECK(i + 2 < MOST_ARGUMENTS);
        emulated[i + 1] = arguments[i];
    }
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "out.txt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "err.txt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    pid_t child;
    int status;
    CHECK(posix_spawnp(&child, command[0], &files, NULL, (char **)command, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child);
    posix_spawn_file_actions_destroy(&files);
    return (finished){WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), scratch_read("out.txt"),
                      scratch_read("err.txt")};
}

size_t count_of(const char *text, const char *part) {
    size_t count = 0, length = strlen(part);
    for (; *text; text++) count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}
