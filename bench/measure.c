#include "measure.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/lab/util.h"

enum { TIMEOUT_SECONDS = 300, LINE_BYTES = 256 };

__attribute__((noreturn)) static void become(const char *folder, const benchmark *work, const collector *on) {
    alarm(TIMEOUT_SECONDS); // it lasts through exec
    char *program = format_text("%s/%s", folder, on->program);
    if (on->java_flag)
        execlp("java", "java", on->java_flag, format_text("-Xmx%dm", work->java_heap_mib),
               "-XX:+UseTransparentHugePages", "-cp", program, "Yardstick", work->name, NULL);
    else
        execl(program, program, work->name, NULL);
    err(EXIT_FAILURE, "cannot run %s", on->java_flag ? "java" : program);
}

// The figures are on the line that starts with the checksum. The JVM may print warnings around it.
static void read_result(int from, char result[LINE_BYTES]) {
    FILE *output = fdopen(from, "r");
    if (!output) err(EXIT_FAILURE, "fdopen");
    for (char line[LINE_BYTES]; fgets(line, sizeof line, output);)
        if (strstr(line, "checksum=") == line) memcpy(result, line, sizeof line);
    fclose(output);
}

static double in_ms(struct timeval time) { return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3; }

figures measure(const char *folder, const benchmark *work, collector_id on) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) err(EXIT_FAILURE, "pipe");
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) err(EXIT_FAILURE, "fork");
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        become(folder, work, &collectors[on]);
    }
    close(ends[1]);
    char line[LINE_BYTES] = "";
    read_result(ends[0], line);

    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0) err(EXIT_FAILURE, "wait4");
    const char *name = collectors[on].name;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        die("%s on %s did not end within %d s", work->name, name, TIMEOUT_SECONDS);
    if (WIFSIGNALED(status)) die("%s on %s died: %s", work->name, name, strsignal(WTERMSIG(status)));
    if (status) die("%s on %s exited with status %d", work->name, name, WEXITSTATUS(status));
    if (!*line) die("%s on %s printed no checksum", work->name, name);
    int64_t checksum = strtoll(line + strlen("checksum="), NULL, 10);
    if (checksum != work->checksum)
        die("%s on %s gave the checksum %" PRId64 ", not %" PRId64, work->name, name, checksum, work->checksum);

    static const char *const keys[CPU_MS] = {" ms=", " p50_us=", " p99_us=", " p999_us=", " max_us=", " end_mib="};
    figures result;
    for (figure_id figure = 0; figure < CPU_MS; figure++) {
        const char *pair = strstr(line, keys[figure]);
        result.of[figure] = pair ? strtod(pair + strlen(keys[figure]), NULL) : NAN;
    }
    result.of[CPU_MS] = in_ms(usage.ru_utime) + in_ms(usage.ru_stime);
    result.of[PEAK_MIB] = (double)usage.ru_maxrss / 1024;
    return result;
}
