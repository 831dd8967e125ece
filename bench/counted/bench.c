// Times the cycle collector: the post-and-comment loop beside PHP, and garbage that points at live data.
// Usage: bench-counted [post.php]. With the script, it runs the php on PATH.
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/counted/programs.h"

enum {
    ROUNDS = 9, // each figure is the median of these, and the things compared take turns
    POSTS = 200000,
    LIVE_NODES = 200000,
    SHORT_LOOPS = 50000,
    LONG_LOOPS = 7000000, // enough for full runs of a generational space to count
};

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double samples[ROUNDS]) {
    qsort(samples, ROUNDS, sizeof *samples, compare);
    return samples[ROUNDS / 2];
}

static lull_rc_stats posts_in_lull(unsigned flags) {
    lull_rc *space = new_space(flags);
    drop_posts(space, POSTS);
    lull_rc_stats status = status_of(space);
    lull_rc_destroy(space);
    return status;
}

static lull_rc_stats posts_in_php(char *script) {
    char php[] = "php", no_ini[] = "-n", count[32], line[256] = "";
    snprintf(count, sizeof count, "%d", POSTS);
    int ends[2], result = -1;
    pid_t child;
    posix_spawn_file_actions_t actions;
    if (pipe(ends) == 0 && posix_spawn_file_actions_init(&actions) == 0) {
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        if (posix_spawnp(&child, php, &actions, NULL, (char *[]){php, no_ini, script, count, NULL}, environ) == 0)
            waitpid(child, &result, 0);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        if (read(ends[0], line, sizeof line - 1) <= 0) result = -1;
        close(ends[0]);
    }
    if (result != 0) {
        fprintf(stderr, "bench-counted: php %s failed\n%s", script, line);
        exit(1);
    }
    char *rest = line;
    lull_rc_stats status = {.runs = strtoull(rest, &rest, 10)};
    status.roots = strtoull(rest, &rest, 10);
    status.collected = strtoull(rest, &rest, 10);
    status.collector_ns = strtoll(rest, &rest, 10);
    status.application_ns = strtoll(rest, &rest, 10);
    return status;
}

static void bench_posts(char *script) {
    static const char *const names[] = {"Lull", "Lull, generational", "PHP"};
    int contenders = script ? 3 : 2;
    double collector_ms[3][ROUNDS], total_ms[3][ROUNDS];
    lull_rc_stats last[3];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < contenders; i++) {
            last[i] = i == 2 ? posts_in_php(script) : posts_in_lull(i ? LULL_RC_GENERATIONAL : 0);
            collector_ms[i][round] = (double)last[i].collector_ns / 1e6;
            total_ms[i][round] = (double)last[i].application_ns / 1e6;
        }
    }
    printf("%d posts with a comment each\n", POSTS);
    printf("%-20s %6s %7s %10s %13s %9s\n", "", "runs", "roots", "collected", "collector ms", "total ms");
    for (int i = 0; i < contenders; i++)
        printf("%-20s %6" PRIu64 " %7" PRIu64 " %10" PRIu64 " %13.2f %9.2f\n", names[i], last[i].runs, last[i].roots,
               last[i].collected, median(collector_ms[i]), median(total_ms[i]));
    if (script)
        printf("Lull's collector time is %.2f of PHP's.\n", median(collector_ms[0]) / median(collector_ms[2]));
    else
        printf("PHP is skipped.\n");
}

static double ns_per_freed(unsigned flags, long live_nodes, long loops) {
    lull_rc *space = new_space(flags);
    node *live = live_nodes ? new_chain(space, live_nodes) : NULL;
    lull_rc_stats before = status_of(space);
    drop_loops(space, &node_class, live, loops);
    lull_rc_stats after = status_of(space);
    lull_rc_destroy(space);
    return (double)(after.collector_ns - before.collector_ns) / (double)(after.collected - before.collected);
}

static void bench_live_data(unsigned flags, long loops) {
    double alone[ROUNDS], beside[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        alone[round] = ns_per_freed(flags, 0, loops);
        beside[round] = ns_per_freed(flags, LIVE_NODES, loops);
    }
    printf("%-20s %9ld %12.1f %12.1f %7.2f\n", flags ? "Lull, generational" : "Lull", loops, median(alone),
           median(beside), median(beside) / median(alone));
}

int main(int argc, char **argv) {
    if (argc > 2) {
        fprintf(stderr, "usage: bench-counted [post.php]\n");
        return 2;
    }
    bench_posts(argv[1]);
    printf("\nCollector ns per freed object, for cycles that point at a live list\n");
    printf("%-20s %9s %12s %6d nodes %7s\n", "", "cycles", "no list", LIVE_NODES, "ratio");
    bench_live_data(0, SHORT_LOOPS);
    bench_live_data(LULL_RC_GENERATIONAL, SHORT_LOOPS);
    bench_live_data(LULL_RC_GENERATIONAL, LONG_LOOPS);
    return 0;
}
