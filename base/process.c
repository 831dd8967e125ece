#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char text[32];
} thread_name;

// Empty if the thread is gone.
static thread_name name_of(long id) {
    thread_name name = {""};
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%ld/comm", id);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return name;
    if (read(fd, name.text, sizeof name.text - 1) < 0) name.text[0] = '\0';
    close(fd);
    return name;
}

// A program whose own name has the prefix hands that name to its threads.
static bool is_lulls(thread_name name, thread_name of_main) {
    return strncmp(name.text, LULL_THREAD_PREFIX, strlen(LULL_THREAD_PREFIX)) == 0 &&
           strcmp(name.text, of_main.text) != 0;
}

bool lull_program_has_ended(void) {
    // The link goes when the main thread exits. Reading it takes no descriptor from a program that is running.
    char first;
    if (readlink("/proc/self/exe", &first, 1) >= 0 || errno != ENOENT) return false;
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return false;
    thread_name of_main = name_of(getpid());
    bool ended = true;
    for (const struct dirent *each; ended && (each = readdir(threads));) {
        long id = strtol(each->d_name, NULL, 10);
        ended = !id || id == getpid() || is_lulls(name_of(id), of_main);
    }
    closedir(threads);
    return ended;
}
