#include "lab.h"

#include <sys/wait.h>
#include <unistd.h>

static lull_recorder *recorder;
static LIST(lull_track *) tracks;

lull_recorder *trace_begin(int64_t length_ns, lull_trace_setup setup) {
    cr_assert_eq(lull_recorder_create("", "trace.json", &recorder), LULL_OK, "%s", lull_last_error());
    lull_trace_writer_setup(lull_recorder_trace(recorder), &setup);
    lull_record_span(trace_thread("main"), MEASURED_SPAN, 0, length_ns);
    return recorder;
}

lull_track *trace_thread(const char *name) { return *PUSH(tracks) = lull_track_open(recorder, name); }

void trace_end(void) {
    for (; tracks.count; tracks.count--) lull_track_close(tracks.items[tracks.count - 1]);
    lull_recorder_destroy(recorder);
}

// A command that dies frees nothing, which is no leak.
static void leave_at_once(int status, void *unused) {
    (void)unused;
    if (status) _exit(status);
}

finished run_command(void (*command)(int, char **), const char **arguments) {
    int count = 0, status;
    while (arguments[count]) count++;
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        CHECK(freopen("out.txt", "w", stdout) && freopen("err.txt", "w", stderr));
        setbuf(stderr, NULL);
        on_exit(leave_at_once, NULL);
        command(count, (char **)arguments);
        exit(EXIT_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child);
    return (finished){WIFEXITED(status) ? WEXITSTATUS(status) : -1, scratch_read("out.txt"), scratch_read("err.txt")};
}
