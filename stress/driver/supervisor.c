#include "stress/driver/supervisor.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRESS_PERIOD_NS (10 * LULL_SECOND)

run_board *board;

void print_tally(const tally *done) {
    printf("%" PRIu64 " operations, %" PRIu64 " objects, %" PRIu64 " cycles (%" PRIu64 " full), %" PRIu64
           " finalizers, %" PRIu64 " audits\n",
           counted(&done->operations), counted(&done->objects), counted(&done->cycles), counted(&done->full_cycles),
           counted(&done->finalizers), counted(&done->audits));
    fflush(stdout);
}

// What follows prefix on the first line that starts with it.
static void print_field(const char *folder, const char *file, const char *prefix) {
    char path[128], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    FILE *from = fopen(path, "r");
    if (!from) return;
    while (fgets(line, sizeof line, from)) {
        if (strncmp(line, prefix, strlen(prefix)) != 0) continue;
        line[strcspn(line, "\n")] = '\0';
        fprintf(stderr, "  %-16s", line + strlen(prefix));
        break;
    }
    fclose(from);
}

static void print_threads(pid_t child) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*", child);
    glob_t tasks;
    if (glob(pattern, 0, NULL, &tasks)) return;
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        const char *folder = tasks.gl_pathv[i];
        long id = strtol(strrchr(folder, '/') + 1, NULL, 10);
        fprintf(stderr, "  thread %-8ld", id);
        print_field(folder, "comm", "");
        print_field(folder, "status", "State:\t");
        print_field(folder, "wchan", "");
        for (seat *each = board->seats; each < board->seats + BOARD_SEATS; each++)
            if (each->thread_id == id && each->activity) fprintf(stderr, "  in: %s", each->activity);
        fputc('\n', stderr);
    }
    globfree(&tasks);
}

// SIGCHLD is blocked, so that it ends the wait.
static int await_child(pid_t child, const sigset_t *child_signal, int64_t timeout_ns) {
    int64_t start_ns = lull_now_ns(), progress_ns = start_ns, shown_ns = start_ns;
    uint64_t audits = 0;
    int status;
    while (!waitpid(child, &status, WNOHANG)) {
        struct timespec tick = lull_timespec(100 * LULL_MS);
        sigtimedwait(child_signal, NULL, &tick);
        int64_t now_ns = lull_now_ns();
        if (counted(&board->done.audits) != audits) progress_ns = now_ns;
        audits = counted(&board->done.audits);
        if (now_ns - shown_ns >= PROGRESS_PERIOD_NS) {
            printf("  after %" PRId64 " s: ", (now_ns - start_ns) / LULL_SECOND);
            print_tally(&board->done);
            shown_ns = now_ns;
        }
        if (now_ns - progress_ns < timeout_ns) continue;
        fprintf(stderr, "hang: no round has ended for %.3g s\n", (double)timeout_ns / LULL_SECOND);
        print_threads(child);
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        break;
    }
    return status;
}

bool supervise(void (*body)(void), int64_t timeout_ns, tally *total) {
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    signal(SIGCHLD, SIG_DFL); // an inherited SIG_IGN would discard the child's status
    fflush(NULL);
    pid_t child = board == MAP_FAILED ? -1 : fork();
    if (child < 0) {
        fprintf(stderr, "cannot start a run: %s\n", strerror(errno));
        return false;
    }
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
        exit(EXIT_SUCCESS);
    }
    int status = await_child(child, &child_signal, timeout_ns);
    if (WIFSIGNALED(status)) fprintf(stderr, "the run ended by a signal: %s\n", strsignal(WTERMSIG(status)));
    const tally *done = &board->done;
    count(&total->operations, counted(&done->operations));
    count(&total->objects, counted(&done->objects));
    count(&total->cycles, counted(&done->cycles));
    count(&total->full_cycles, counted(&done->full_cycles));
    count(&total->audits, counted(&done->audits));
    count(&total->finalizers, counted(&done->finalizers));
    munmap(board, sizeof *board);
    return status == 0;
}

// The first report ends the run, while its cause is fresh.
#pragma GCC visibility push(default)
const char *__tsan_default_options(void);
const char *__tsan_default_options(void) { return "halt_on_error=1:atexit_sleep_ms=0"; }
#pragma GCC visibility pop
