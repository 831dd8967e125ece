// Collects three times and never destroys its heap. With an argument, it is killed once the trace has all three.
#include <lull.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool trace_has_third_cycle(void) {
    FILE *trace = fopen("trace.json", "r");
    bool found = false;
    for (char line[1024]; trace && !found && fgets(line, sizeof line, trace);)
        found = strstr(line, "\"cat\":\"cycle\",\"args\":{\"epoch\":3,");
    if (trace) fclose(trace);
    return found;
}

int main(int count, char **arguments) {
    (void)arguments;
    static lull_heap *heap;
    lull_thread *self;
    if (lull_heap_create(&(lull_options){.settings = "log=gc.log trace=trace.json"}, &heap) != LULL_OK ||
        lull_attach(heap, NULL, &self) != LULL_OK)
        return EXIT_FAILURE;
    for (int i = 0; i < 3; i++) lull_collect(self);
    if (count == 1) return EXIT_SUCCESS;
    while (!trace_has_third_cycle()) lull_sleep_ns(self, 10000000);
    lull_events_flush(heap); // so that the signal falls between two writes
    return raise(SIGKILL);
}
