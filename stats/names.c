// The words for causes, delays and phases. Traces store them, so they never change.
#include <lull/events.h>

#define NAME_IN(names, value) ((size_t)(value) < sizeof(names) / sizeof *(names) ? (names)[value] : "unknown")

const char *lull_cause_name(lull_cause cause) {
    static const char *const names[] = {"request", "heap", "timer", "limit"};
    return NAME_IN(names, cause);
}

const char *lull_delay_name(lull_delay_kind kind) {
    static const char *const names[] = {"any",     "pause",    "handshake", "assist",  "overflow", "wait",
                                        "inspect", "finalize", "allocate",  "counted", "other"};
    return NAME_IN(names, kind);
}

const char *lull_phase_name(lull_phase phase) {
    static const char *const names[] = {"roots", "mark", "weak", "verify", "sweep", "prefault", "release"};
    return NAME_IN(names, phase);
}
