#include "safepoint/watchdog.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/error.h"
#include "stats/text.h"

int64_t lull_watchdog_deadline(const lull_watchdog *watchdog, int64_t since_ns) {
    int64_t patience_ns = lull_counter(&watchdog->patience_ns);
    return patience_ns ? lull_add_saturating(since_ns, patience_ns) : LULL_NEVER;
}

void lull_watchdog_report(const char *thread, int system_id, const char *request, int64_t waited_ns) {
    char quoted[512]; // a name is short enough for every byte of it to be escaped
    lull_text name = lull_text_in(quoted, sizeof quoted);
    lull_text_quote(&name, thread, LULL_QUOTE_JSON);
    lull_warn("watchdog: thread %s (tid %d) has held up a %s for %" PRId64
              " ms; it must call lull_safepoint, or block inside lull_call_native",
              quoted, system_id, request, waited_ns / LULL_MS);
}
