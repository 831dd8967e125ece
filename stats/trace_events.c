#include "stats/trace_events.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"

// A thread's row is its id in the system. Cycles and stops overlap the collector's phases without nesting in them, so
// each has a row of its own, above any id that Linux gives.
enum { CYCLE_ROW = 5000001, STOP_ROW };
enum { MOST_NAME_BYTES = 200 };

static void add_number(lull_text *text, const char *before, int64_t value) {
    lull_text_add(text, before);
    lull_text_fixed(text, value, 0);
}

static void add_microseconds(lull_text *text, const char *before, int64_t ns) {
    lull_text_add(text, before);
    lull_text_fixed(text, ns, 3);
}

static void add_string(lull_text *text, const char *before, const char *string) {
    lull_text_add(text, before);
    lull_text_quote(text, string, LULL_QUOTE_JSON);
}

static const char *boolean(bool value) { return value ? "true" : "false"; }

// Leaves the event's object open.
static lull_text *begin(lull_trace_text *to, const char *type, const char *name, int64_t row, int64_t ns) {
    lull_text *text = &to->text;
    add_string(text, ",\n{\"name\":", name);
    add_string(text, ",\"ph\":", type);
    add_number(text, ",\"pid\":", to->pid);
    add_number(text, ",\"tid\":", row);
    add_microseconds(text, ",\"ts\":", ns);
    return text;
}

static lull_text *begin_instant(lull_trace_text *to, const char *name, int64_t ns) {
    lull_text_add(begin(to, "i", name, CYCLE_ROW, ns), ",\"s\":\"t\"");
    return &to->text;
}

static void name_row(lull_trace_text *to, int64_t row, const char *name) {
    add_string(begin(to, "M", "thread_name", row, 0), ",\"args\":{\"name\":", name);
    lull_text_add(&to->text, "}}");
}

void lull_trace_add_head(lull_trace_text *to, int64_t start_ns, bool is_partial) {
    lull_text_format(&to->text,
                     "[\n{\"name\":\"lull_trace\",\"ph\":\"M\",\"pid\":%d,\"tid\":0,\"ts\":0,"
                     "\"args\":{\"version\":%d}}",
                     to->pid, LULL_TRACE_VERSION);
    add_string(begin(to, "M", "process_name", 0, 0), ",\"args\":{\"name\":", program_invocation_short_name);
    lull_text_add(&to->text, "}}");
    name_row(to, CYCLE_ROW, "cycles");
    name_row(to, STOP_ROW, "stops");
    lull_text_format(begin_instant(to, "lull_start", start_ns), ",\"args\":{\"partial\":%s}}", boolean(is_partial));
}

// Microseconds since 1970 fit a double exactly, which is how most readers hold a number.
void lull_trace_add_clock(lull_trace_text *to, int64_t ns, int64_t unix_ns) {
    add_number(begin_instant(to, "lull_clock", ns), ",\"args\":{\"unix_us\":", unix_ns / LULL_US);
    lull_text_add(&to->text, "}}");
}

void lull_trace_add_settings(lull_trace_text *to, int64_t ns, const char *json) {
    lull_text_format(begin_instant(to, "lull_settings", ns), ",\"args\":%s}", json);
}

void lull_trace_add_setup(lull_trace_text *to, const lull_trace_setup *setup) {
    lull_text_format(begin(to, "M", "lull_setup", 0, 0),
                     ",\"args\":{\"stop_the_world\":%s,\"generational\":%s,\"pacing\":%s,\"workers\":%" PRId64
                     ",\"boehm\":%s}}",
                     boolean(setup->stop_the_world), boolean(setup->generational), boolean(setup->pacing),
                     setup->workers, boolean(setup->is_boehm));
}

static int64_t row_of(const lull_event *event) {
    return event->system_id ? event->system_id : STOP_ROW + (int64_t)event->thread_id;
}

void lull_trace_add_thread(lull_trace_text *to, const lull_event *of) { name_row(to, row_of(of), of->thread_name); }

static void add_counter(lull_trace_text *to, const char *name, const char *unit, int64_t ns, int64_t value) {
    add_string(begin(to, "C", name, 0, ns), ",\"args\":{", unit);
    add_number(&to->text, ":", value);
    lull_text_add(&to->text, "}}");
}

static void add_goals(lull_trace_text *to, int64_t ns, int64_t target_bytes, int64_t trigger_bytes) {
    if (target_bytes == to->target_bytes && trigger_bytes == to->trigger_bytes) return;
    add_counter(to, "target", "bytes", ns, to->target_bytes = target_bytes);
    add_counter(to, "trigger", "bytes", ns, to->trigger_bytes = trigger_bytes);
}

void lull_trace_add_heap(lull_trace_text *to, int64_t ns, const lull_stats *stats) {
    add_counter(to, "heap", "bytes", ns, stats->heap_bytes);
    add_counter(to, "committed", "bytes", ns, stats->committed_bytes);
    add_goals(to, ns, stats->target_bytes, stats->trigger_bytes);
}

// Leaves the event's arguments open.
static lull_text *begin_slice(lull_trace_text *to, const lull_event *event, const char *category, const char *name,
                              int64_t row) {
    lull_text *text = begin(to, "X", name, row, event->start_ns);
    add_microseconds(text, ",\"dur\":", event->end_ns - event->start_ns);
    add_string(text, ",\"cat\":", category);
    lull_text_add(text, ",\"args\":{");
    if (event->kind != LULL_EVENT_SPAN) add_number(text, "\"epoch\":", (int64_t)event->epoch);
    return text;
}

static void add_cycle(lull_trace_text *to, const lull_event *event) {
    const lull_cycle_info *cycle = event->cycle.info;
    add_counter(to, "heap", "bytes", cycle->start_ns, cycle->bytes_before);
    add_counter(to, "heap", "bytes", cycle->end_ns, cycle->bytes_after);
    if (cycle->full) add_counter(to, "live", "bytes", cycle->end_ns, cycle->live_bytes);
    add_goals(to, cycle->end_ns, event->cycle.target_bytes, event->cycle.trigger_bytes);

    lull_text *text = begin_slice(to, event, "cycle", cycle->full ? "full" : "young", CYCLE_ROW);
    add_string(text, ",\"cause\":", lull_cause_name(cycle->cause));
    add_number(text, ",\"bytes_before\":", cycle->bytes_before);
    add_number(text, ",\"bytes_after\":", cycle->bytes_after);
    add_number(text, ",\"live_bytes\":", cycle->live_bytes);
    add_number(text, ",\"target_bytes\":", event->cycle.target_bytes);
    add_number(text, ",\"marked\":", (int64_t)cycle->marked_count);
    add_number(text, ",\"swept\":", (int64_t)cycle->swept_count);
}

void lull_trace_add_event(lull_trace_text *to, const lull_event *event) {
    int64_t row = row_of(event);
    switch (event->kind) {
    case LULL_EVENT_DELAY:
        begin_slice(to, event, "delay", lull_delay_name(event->delay), row);
        if (event->cause[0]) add_string(&to->text, ",\"cause\":", event->cause);
        if (event->core_wait_ns > 0) add_microseconds(&to->text, ",\"core_wait_us\":", event->core_wait_ns);
        break;
    case LULL_EVENT_STOP:
        begin_slice(to, event, "stop", "stop", STOP_ROW);
        add_microseconds(&to->text, ",\"time_to_safepoint_us\":", event->stop.time_to_safepoint_ns);
        add_string(&to->text, ",\"last_thread\":", event->stop.last_thread);
        break;
    case LULL_EVENT_PHASE:
        begin_slice(to, event, "phase", lull_phase_name(event->phase), row);
        break;
    case LULL_EVENT_CYCLE:
        add_cycle(to, event);
        break;
    case LULL_EVENT_SPAN:
        begin_slice(to, event, "span", event->span, row);
        if (event->core_wait_ns >= 0) add_microseconds(&to->text, "\"core_wait_us\":", event->core_wait_ns);
        break;
    }
    lull_text_add(&to->text, "}}");
}

// Each type is a counter of its own, told from others of its name by its id.
void lull_trace_add_type(lull_trace_text *to, int64_t ns, const lull_type_bytes *type) {
    char name[sizeof "type " + MOST_NAME_BYTES];
    (void)snprintf(name, sizeof name, "type %.*s", (int)lull_text_fit(type->name, MOST_NAME_BYTES), type->name);
    add_number(begin(to, "C", name, 0, ns), ",\"cat\":\"type\",\"id\":", type->id);
    add_number(&to->text, ",\"args\":{\"bytes\":", type->bytes);
    lull_text_add(&to->text, "}}");
}

void lull_trace_add_dropped(lull_trace_text *to, int64_t ns, uint64_t dropped) {
    add_counter(to, "dropped", "events", ns, (int64_t)dropped);
}

void lull_trace_add_end(lull_trace_text *to, int64_t ns) { lull_text_add(begin_instant(to, "lull_end", ns), "}"); }
