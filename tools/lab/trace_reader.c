// Reads a trace one event at a time, so that a file that was cut short gives all that it holds, and a long
// one never exists as a single JSON tree.
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "recording.h"
#include "stats/trace_events.h"

typedef struct {
    recording *run;
    const char *path;
    json_t *track_of_row, *index_of_name, *index_of_type; // hash tables, to indexes in run's lists
    int64_t version;
    bool from_lull, ended;
    size_t events, malformed;
    size_t stray_line; // where something follows the trace that is no other
    int64_t dropped;
} reader;

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// -1 unless it is a number from 0 to 2^62 when scaled, so that two may be added.
static int64_t number_at(const json_t *object, const char *key, double scale) {
    const json_t *number = json_object_get(object, key);
    double value = json_number_value(number) * scale;
    return json_is_number(number) && value >= 0 && value < 0x1p62 ? llround(value) : -1;
}

// The index that the table holds for key, after giving it `fresh` if it held none.
static size_t index_in(json_t *table, const char *key, size_t fresh) {
    const json_t *index = json_object_get(table, key);
    if (index) return (size_t)json_integer_value(index);
    if (json_object_set_new_nocheck(table, key, json_integer((json_int_t)fresh))) die("out of memory");
    return fresh;
}

static const char *intern(reader *in, const char *name) {
    size_t index = index_in(in->index_of_name, name, in->run->names.count);
    if (index >= in->run->names.count) *PUSH(in->run->names) = visible_text(name);
    return in->run->names.items[index];
}

static track *track_of(reader *in, const json_t *event) {
    char row[48];
    int64_t id = number_at(event, "tid", 1);
    (void)snprintf(row, sizeof row, "thread %" PRId64, id);
    size_t index = index_in(in->track_of_row, row, in->run->tracks.count);
    if (index >= in->run->tracks.count)
        *PUSH(in->run->tracks) = (track){.name = intern(in, row), .system_id = in->version > 1 ? id : 0};
    return &in->run->tracks.items[index];
}

// A thread that attaches again under another name gets another track, so that each event keeps the name that it had.
static void name_track(reader *in, const json_t *event, const char *name) {
    track *thread = track_of(in, event);
    if (thread->name != name && thread->delays.count + thread->spans.count && in->version > 1) {
        char row[48];
        (void)snprintf(row, sizeof row, "thread %" PRId64, number_at(event, "tid", 1));
        char *key = format_text("%s %s", row, thread->name);
        index_in(in->track_of_row, key, (size_t)(thread - in->run->tracks.items));
        free(key);
        key = format_text("%s %s", row, name);
        json_object_del(in->track_of_row, row);
        index_in(in->track_of_row, row, index_in(in->track_of_row, key, in->run->tracks.count));
        free(key);
        thread = track_of(in, event);
    }
    thread->name = name;
}

static void note_time(reader *in, int64_t ns) {
    if (ns < in->run->start_ns) in->run->start_ns = ns;
    if (ns > in->run->end_ns) in->run->end_ns = ns;
}

static void check_version(const reader *in, int64_t version) {
    if (version < 1) die("%s: its lull_trace event has no valid version", in->path);
    if (version > LULL_TRACE_VERSION)
        die("%s: trace format %" PRId64 " is newer than this lull-lab, which reads format %d; use a newer lull-lab",
            in->path, version, LULL_TRACE_VERSION);
}

static void take_metadata(reader *in, const json_t *event, const char *name, const json_t *args) {
    if (strcmp(name, "lull_trace") == 0) {
        check_version(in, in->version = number_at(args, "version", 1));
        in->from_lull = true;
    } else if (strcmp(name, "lull_setup") == 0) {
        in->run->stop_the_world = json_is_true(json_object_get(args, "stop_the_world"));
        in->run->generational = json_is_true(json_object_get(args, "generational"));
        in->run->is_boehm = json_is_true(json_object_get(args, "boehm"));
        in->run->pacing = json_is_true(json_object_get(args, "pacing"));
    } else if (strcmp(name, "thread_name") == 0 && text_at(args, "name")[0]) {
        name_track(in, event, intern(in, text_at(args, "name")));
    }
}

static bool take_counter(reader *in, const char *name, int64_t ns, const json_t *args) {
    static const char *const names[COUNTERS] = {"heap", "target", "trigger", "live"};
    if (strcmp(name, "dropped") == 0) in->dropped = number_at(args, "events", 1);
    for (counter which = 0; which < COUNTERS; which++) {
        if (strcmp(name, names[which]) != 0) continue;
        const json_t *bytes = json_object_get(args, "bytes");
        if (!json_is_number(bytes)) return false;
        // A target may be INT64_MAX.
        *PUSH(in->run->counters[which]) = (sample){ns, (int64_t)fmin(fmax(json_number_value(bytes), 0), 0x1p62)};
    }
    return true;
}

static bool take_type(reader *in, const json_t *event, const char *name, int64_t ns, const json_t *args) {
    int64_t bytes = number_at(args, "bytes", 1);
    if (bytes < 0 || strncmp(name, "type ", strlen("type ")) != 0) return false;
    char *key = format_text("%" PRId64 " %s", number_at(event, "id", 1), name);
    size_t index = index_in(in->index_of_type, key, in->run->types.count);
    free(key);
    if (index >= in->run->types.count) PUSH(in->run->types)->name = intern(in, name + strlen("type "));
    *PUSH(in->run->types.items[index].bytes) = (sample){ns, bytes};
    return true;
}

static void take_settings(reader *in, json_t *args) {
    lull_text pairs = {0};
    const char *key;
    json_t *value;
    json_object_foreach(args, key, value) if (text_at(args, key)[0])
        lull_text_format(&pairs, "%s%s=%s", pairs.length ? " " : "", key, json_string_value(value));
    if (pairs.length) in->run->settings = intern(in, pairs.bytes);
    lull_text_free(&pairs);
}

static void take_instant(reader *in, const char *name, int64_t ns, json_t *args) {
    int64_t unix_us = number_at(args, "unix_us", 1);
    if (strcmp(name, "lull_end") == 0) in->ended = true;
    if (strcmp(name, "lull_settings") == 0) take_settings(in, args);
    if (strcmp(name, "lull_start") == 0 && json_is_true(json_object_get(args, "partial"))) in->run->whole_from_ns = ns;
    if (strcmp(name, "lull_clock") == 0 && unix_us >= 0 && unix_us < INT64_MAX / 2000)
        *PUSH(in->run->clock) = (sample){ns, unix_us * 1000 - ns};
}

// Leaves result at -1 if no value of the range has that name.
#define FIND_NAMED(result, name_of, first, last, name)       \
    for (int value = (first); value <= (int)(last); value++) \
        if (strcmp(name_of(value), name) == 0) (result) = value

static bool take_slice(reader *in, const json_t *event, const char *name, int64_t ns, const json_t *args) {
    const char *category = text_at(event, "cat");
    int64_t length_ns = number_at(event, "dur", 1000), epoch = number_at(args, "epoch", 1);
    if (length_ns < 0) return false;
    slice found = {.start_ns = ns, .end_ns = ns + length_ns, .epoch = epoch < 0 ? 0 : (uint64_t)epoch, .kind = -1};
    found.core_wait_ns = number_at(args, "core_wait_us", 1000);
    if (found.core_wait_ns > length_ns) found.core_wait_ns = length_ns;
    slices *list;
    if (strcmp(category, "delay") == 0) {
        FIND_NAMED(found.kind, lull_delay_name, LULL_DELAY_PAUSE, LULL_DELAY_KINDS - 1, name);
        found.cause = intern(in, text_at(args, "cause"));
        list = &track_of(in, event)->delays;
    } else if (strcmp(category, "phase") == 0) {
        FIND_NAMED(found.kind, lull_phase_name, LULL_PHASE_ROOTS, LULL_PHASE_RELEASE, name);
        list = &track_of(in, event)->phases;
    } else if (strcmp(category, "cycle") == 0) {
        FIND_NAMED(found.kind, lull_cause_name, LULL_BY_REQUEST, LULL_BY_LIMIT, text_at(args, "cause"));
        found.full = strcmp(name, "full") == 0;
        list = &in->run->cycles;
    } else if (strcmp(category, "stop") == 0) {
        found.time_to_safepoint_ns = number_at(args, "time_to_safepoint_us", 1000);
        found.kind = found.time_to_safepoint_ns < 0 ? -1 : 0;
        found.name = intern(in, text_at(args, "last_thread"));
        list = &in->run->stops;
    } else { // a span, whether Lull wrote it or a tool merged it in
        found.kind = 0;
        found.name = intern(in, name);
        list = &track_of(in, event)->spans;
    }
    if (found.kind < 0) return false;
    note_time(in, found.end_ns);
    *PUSH(*list) = found;
    return true;
}

// False for an event that lacks what its kind needs.
static bool take_event(reader *in, const json_t *event) {
    const char *type = text_at(event, "ph"), *name = text_at(event, "name");
    json_t *args = json_object_get(event, "args");
    if (strcmp(type, "M") == 0) {
        take_metadata(in, event, name, args);
        return true;
    }
    int64_t ns = number_at(event, "ts", 1000);
    if (ns < 0 || !type[0]) return false;
    if (strcmp(type, "X") == 0 && !take_slice(in, event, name, ns, args)) return false;
    bool is_type = strcmp(text_at(event, "cat"), "type") == 0;
    if (strcmp(type, "C") == 0 && !(is_type ? take_type(in, event, name, ns, args) : take_counter(in, name, ns, args)))
        return false;
    if (strcmp(type, "i") == 0) take_instant(in, name, ns, args);
    note_time(in, ns);
    return true;
}

static void refuse_foreign(const char *path, const lull_text *text) {
    const char *at = skip_space(text->bytes);
    if (at == text->bytes + text->length)
        die("%s is empty; a program writes a trace under LULL_SETTINGS=trace=FILE", path);
    if (strncmp(at, "\x1F\x8B", 2) == 0) die("%s is compressed; unpack it with gunzip first", path);
    if (strncmp(at, "\xFF\xFE", 2) == 0 || strncmp(at, "\xFE\xFF", 2) == 0) die("%s is UTF-16; a trace is UTF-8", path);
    if (strncmp(at, "lull: ", 6) == 0) die("%s is a log, not a trace; use the setting trace=FILE", path);
    if (*at != '{' || !strstr(at, "\"lull_lab_results\"")) return;
    json_error_t error;
    if (json_loads(at, 0, &error)) die("%s holds a sweep's results, which must be a file beside their traces", path);
    die("%s holds a sweep's results that are damaged on line %d (%s)", path, error.line, visible_text(error.text));
}

// Lull writes a bare array. Tools that save a trace again often wrap it as {"traceEvents": [...]}. NULL for neither.
static const char *find_events(const char *at, bool may_be_wrapped) {
    static const char key[] = "\"traceEvents\"";
    const char *wrapped = may_be_wrapped ? strstr(at, key) : NULL;
    if (wrapped) at = wrapped + strlen(key) + strspn(wrapped + strlen(key), " \t\r\n:");
    return *at == '[' ? at + 1 : NULL;
}

static size_t line_at(const lull_text *text, const char *at) {
    size_t line = 1;
    for (const char *byte = text->bytes; byte < at; byte++) line += *byte == '\n';
    return line;
}

static bool is_head(const json_t *event) {
    return strcmp(text_at(event, "ph"), "M") == 0 && strcmp(text_at(event, "name"), "lull_trace") == 0;
}

// Where the next trace's events start after damage, or NULL. The writer begins each in the same way.
static const char *find_next_head(const char *at, const char *end) {
    static const char head[] = "{\"name\":\"lull_trace\"";
    return memmem(at, (size_t)(end - at), head, strlen(head));
}

// Reads one trace, and leaves *from at the first event of the next, or NULL. Returns what is wrong with the JSON.
static char *take_events(reader *in, const lull_text *text, const char **from) {
    const char *at = *from, *end = text->bytes + text->length;
    for (;; in->events++) {
        at = skip_space(at + strspn(at, " \t\r\n,"));
        *from = *at == '[' ? at + 1 : NULL; // a trace from a pipe may lack its bracket
        if (at == end || *from) return NULL;
        if (*at == ']') {
            at = skip_space(at + 1);
            bool is_wrapped = *at == '}' || *at == ',' || *at == '{';
            *from = find_events(at, is_wrapped);
            if (!*from) *from = find_next_head(at, end);
            in->stray_line = at == end || is_wrapped || *at == '[' ? 0 : line_at(text, at);
            return NULL;
        }
        json_error_t error;
        json_t *event = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
        if (!event) *from = find_next_head(at + 1, end);
        if (!event && end - at - error.position < 4) // at most a part of one character is left
            return format_text("is cut short in the middle of an event, on line %zu", line_at(text, end));
        if (!event) return format_text("is damaged on line %zu (%s)", line_at(text, at + error.position), error.text);
        if (in->from_lull && is_head(event)) *from = at;
        if (!*from) in->malformed += !take_event(in, event);
        json_decref(event);
        if (*from) return NULL;
        at += error.position;
    }
}

static void add_warnings(const reader *in, const char *damage) {
    recording *run = in->run;
    if (damage)
        *PUSH(run->warnings) =
            format_text("The trace %s. The report covers the %zu events before.", damage, in->events);
    else if (!in->ended)
        *PUSH(run->warnings) = format_text("The trace is cut short: the program was killed or is still running. The "
                                           "report covers the %zu events that were written.",
                                           in->events);
    if (in->stray_line)
        *PUSH(run->warnings) = format_text("Line %zu is no part of a trace, and is left out.", in->stray_line);
    if (in->malformed)
        *PUSH(run->warnings) = format_text("Events left out for a missing or invalid field: %zu.", in->malformed);
    if (in->dropped > 0)
        *PUSH(run->warnings) = format_text("Events dropped because they came faster than they were written: %" PRId64
                                           ". Spans go first, so record fewer of them.",
                                           in->dropped);
}

// NULL if a later array in the file holds no trace.
static recording *read_one(const char *path, const lull_text *text, const char **from, bool is_first) {
    recording *run = allocate(1, sizeof *run);
    *run = (recording){.start_ns = INT64_MAX, .generational = true, .pacing = true};
    reader in = {.run = run, .path = path, .track_of_row = json_object(), .index_of_name = json_object()};
    in.index_of_type = json_object();
    char *found = take_events(&in, text, from), *damage = found ? visible_text(found) : NULL;
    if (is_first && !in.from_lull && damage)
        die("%s is not a usable Lull trace: it %s, before any lull_trace event", path, damage);
    if (is_first && !in.from_lull)
        die("%s is not a Lull trace: none of its %zu events is named lull_trace", path, in.events);
    if (run->start_ns == INT64_MAX) run->start_ns = 0;
    add_warnings(&in, damage);
    recording_settle(run);

    free(found);
    free(damage);
    json_decref(in.track_of_row);
    json_decref(in.index_of_name);
    json_decref(in.index_of_type);
    if (in.from_lull) return run;
    recording_free(run);
    return NULL;
}

void recordings_read(recordings *into, const char *path, const char *title) {
    lull_text text = read_file(path);
    refuse_foreign(path, &text);
    const char *start = skip_space(text.bytes), *at = find_events(start, *start == '{');
    if (!at) die("%s is not a Lull trace: it does not hold a JSON array of trace events", path);
    size_t first = into->count;
    do {
        const char *from = at;
        recording *run = read_one(path, &text, &at, into->count == first);
        if (run)
            *PUSH(*into) = run;
        else
            *PUSH(into->items[into->count - 1]->warnings) =
                format_text("What starts on line %zu is no Lull trace, and is left out.", line_at(&text, from));
    } while (at);
    char *name = visible_text(title);
    for (size_t i = first, count = into->count - first; i < into->count; i++)
        into->items[i]->title =
            count > 1 ? format_text("%s, trace %zu of %zu", name, i - first + 1, count) : format_text("%s", name);
    free(name);
    lull_text_free(&text);
}

recording *recording_read(const char *path, const char *title) {
    recordings runs = {0};
    recordings_read(&runs, path, title);
    recording *first = runs.items[0];
    for (size_t i = 1; i < runs.count; i++) recording_free(runs.items[i]);
    free(runs.items);
    return first;
}
