// Runs real programs on Boehm and through lull-run in turn, checks that their output is the same, and prints the
// medians. Usage: compare BUILD RUNS, in a folder that has the workloads.
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "settings/quantity.h"
#include "tools/lab/util.h"

enum { WALL, COLLECTING, LONGEST_PAUSE, PEAK, FIGURES };
enum { ON_LULL, ON_BOEHM, COLLECTORS };
enum { MOST_RUNS = 99, TIMEOUT_S = 300 };

static const struct {
    const char *name, *preparation, *command;
} programs[] = {
    {"guile", "guile -c '(compile-file \"rewrite.scm\")'", "guile rewrite.scm"},
    {"ecl", "true", "ecl --norc --shell polynomials.lisp"},
    {"neko", "nekoc ledger.neko", "neko ledger.n"},
    {"w3m", "awk -f tables.awk > tables.html", "w3m -dump tables.html"},
};

static struct rusage run_shell(const char *command) {
    pid_t child = fork();
    if (!child) {
        alarm(TIMEOUT_S);
        execlp("sh", "sh", "-c", command, NULL);
        _exit(EXIT_FAILURE);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) err(EXIT_FAILURE, "cannot run %s", command);
    if (status) die("%s failed with status %d", command, status);
    return usage;
}

static void measure(const char *build, const char *program, int on, double figures[FIGURES][MOST_RUNS], size_t run) {
    char *command =
        format_text("exec %s%s env LD_PRELOAD=./probe.so LULL_BENCH_PROBE=probe.txt %s > output.%d < /dev/null",
                    on == ON_LULL ? build : "", on == ON_LULL ? "/lull-run" : "", program, on);
    int64_t start_ns = lull_now_ns();
    figures[PEAK][run] = (double)run_shell(command).ru_maxrss / 1024;
    figures[WALL][run] = (double)(lull_now_ns() - start_ns) / LULL_MS;
    lull_text probed = read_file("probe.txt");
    char *rest = probed.bytes;
    figures[COLLECTING][run] = strtod(rest, &rest) / LULL_MS;
    figures[LONGEST_PAUSE][run] = strtod(rest, &rest) / LULL_MS;
    lull_text_free(&probed);
    free(command);
}

int main(int argc, char **argv) {
    int64_t runs;
    if (argc != 3) die("expected BUILD RUNS, as `make bench-programs` passes them");
    if (lull_parse_count("RUNS", argv[2], &runs) != LULL_OK) die("%s", lull_last_error());
    if (runs < 1 || runs > MOST_RUNS) die("RUNS is %s, but must be from 1 to %d", argv[2], MOST_RUNS);
    printf("Medians of %s, as Lull / Boehm = ratio.\n\n%-6s%24s%24s%24s%24s\n", argv[2], "", "wall ms", "collecting ms",
           "longest pause ms", "peak MiB");
    double logs = 0;
    for (size_t i = 0; i < LENGTH(programs); i++) {
        double figures[COLLECTORS][FIGURES][MOST_RUNS];
        run_shell(programs[i].preparation);
        for (size_t run = 0; run < (size_t)runs; run++) {
            for (int on = 0; on < COLLECTORS; on++) measure(argv[1], programs[i].command, on, figures[on], run);
            run_shell("cmp output.0 output.1");
        }
        printf("%-6s", programs[i].name);
        for (int figure = 0; figure < FIGURES; figure++) {
            double lull = spread_of(figures[ON_LULL][figure], (size_t)runs).median,
                   boehm = spread_of(figures[ON_BOEHM][figure], (size_t)runs).median;
            printf(" %8.0f / %5.0f = %.2f", lull, boehm, lull / boehm);
            if (figure == WALL) logs += log(lull / boehm);
        }
        putchar('\n');
        fflush(stdout);
    }
    size_t count = LENGTH(programs);
    printf("\nThe geometric mean of wall time is %.2f of Boehm's.\n", exp(logs / (double)count));
}
