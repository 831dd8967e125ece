// lull-run: becomes the program that it is given, with Lull's libgc first on the loader's path.
#include <errno.h>
#include <limits.h>
#include <lull/base.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "settings/settings.h"

// As env and the shells have them.
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char help[] =
    "Usage: lull-run [--] PROGRAM [ARGUMENT]...\n"
    "Runs a program that was built for Boehm's collector (libgc.so.1) on Lull, with no rebuild.\n"
    "The program takes lull-run's place, so its signals and exit status are its own.\n\n"
    "  --help, --version\n\n"
    "LULL_SETTINGS holds Lull's settings. For a line about each cycle, or a trace for lull-lab:\n"
    "  LULL_SETTINGS=log=stderr lull-run guile script.scm\n"
    "  LULL_SETTINGS=trace=gc.json lull-run ecl --shell job.lisp\n";

__attribute__((noreturn)) static void give_up(int status, const char *subject, const char *why) {
    fprintf(stderr, "lull-run: %s: %s\n", subject, why);
    exit(status);
}

// This program's own file lies beside the library, and users start it through a link.
static void find_library(char folder[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - 1);
    if (length < 0) give_up(EXIT_OWN_FAILURE, "cannot find its own file", strerror(errno));
    folder[length] = '\0';
    *strrchr(folder, '/') = '\0';
    char library[PATH_MAX + sizeof "/libgc.so.1"];
    snprintf(library, sizeof library, "%s/libgc.so.1", folder);
    if (access(library, R_OK) != 0) give_up(EXIT_OWN_FAILURE, library, strerror(errno));
    if (strpbrk(folder, ":;")) give_up(EXIT_OWN_FAILURE, folder, "the loader's path cannot carry : or ;");
}

int main(int argc, char **argv) {
    char **command = argv + 1;
    if (argc > 1 && (!strcmp(*command, "--help") || !strcmp(*command, "-h"))) return fputs(help, stdout) < 0;
    if (argc > 1 && !strcmp(*command, "--version")) return printf("lull-run %s\n", lull_version()) < 0;
    if (argc > 1 && !strcmp(*command, "--"))
        command++;
    else if (argc > 1 && **command == '-')
        give_up(EXIT_OWN_FAILURE, *command, "no such option; try 'lull-run --help'");
    if (argc < 2 || !*command) give_up(EXIT_OWN_FAILURE, "no program is given", "try 'lull-run --help'");

    lull_settings settings;
    if (lull_settings_create(&settings, "mode=stop_the_world generational=off", getenv("LULL_SETTINGS")) != LULL_OK)
        give_up(EXIT_OWN_FAILURE, "cannot start", lull_last_error());

    char folder[PATH_MAX], *path;
    find_library(folder);
    const char *before = getenv("LD_LIBRARY_PATH");
    bool has_path = before && *before; // an empty entry would mean the current folder
    if (asprintf(&path, "%s%s%s", folder, has_path ? ":" : "", has_path ? before : "") < 0 ||
        setenv("LD_LIBRARY_PATH", path, 1) != 0)
        give_up(EXIT_OWN_FAILURE, "LD_LIBRARY_PATH", strerror(errno));
    execvp(*command, command);
    give_up(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, *command, strerror(errno));
}
