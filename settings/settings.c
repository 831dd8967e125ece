// One table names every setting, with its kind and range. Text and setters are checked against it alike.
#include "settings/settings.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/cores.h"
#include "base/error.h"
#include "base/machine.h"
#include "settings/pairs.h"
#include "settings/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MIB (INT64_C(1) << 20)

// Keeps a process on a large machine from starting a thread for every core unless it asks to.
enum { DEFAULT_MAX_WORKERS = 16 };
// Less would hold little beside its head, and is most likely a size that lacks its unit.
enum { LEAST_TRACE_BYTES = 64 << 10 };

typedef enum {
    SWITCH,
    TRISTATE,
    MODE,
    BYTES,
    DURATION,
    COUNT,
    FRACTION,
    LOG_PATH,
    TRACE_PATH,
    FILE_PATH,
    LABEL
} setting_kind;

typedef struct {
    const char *name;
    setting_kind kind;
    size_t offset;
    bool at_creation;
    bool picks_barrier;  // a program that names it may leave barriers out, so the environment must not change it
    int64_t least, most; // the range; 0 as the most means that there is no upper bound
    const char *word;    // if set, it is accepted in place of a number, and means word_value
    int64_t word_value;
    size_t room; // of a text
} setting;

#define FIELD(field, of_kind) .name = #field, .kind = (of_kind), .offset = offsetof(lull_settings, field)
#define TEXT(field, of_kind) FIELD(field, of_kind), .at_creation = true, .room = sizeof((lull_settings *)0)->field
#define TIME(field) .name = #field, .kind = DURATION, .offset = offsetof(lull_settings, field##_ns)

static const setting table[] = {
    {FIELD(autotune, SWITCH)},
    {FIELD(target_heap_bytes, BYTES)},
    {FIELD(min_heap_bytes, BYTES)},
    {FIELD(max_heap_bytes, BYTES), .word = "unlimited", .word_value = INT64_MAX},
    {FIELD(target_heap_utilization, FRACTION)},
    {FIELD(heap_trigger_coefficient, FRACTION)},
    {FIELD(pause_on_target_heap_overflow, TRISTATE)},
    {TIME(regular_interval), .word = "off", .word_value = INT64_MAX},
    {FIELD(finalizer_batch_size, COUNT), .least = 1},
    {TIME(finalizer_max_time_in_task)},
    {TIME(finalizer_min_time_between_tasks)},
    {FIELD(heap_limit_bytes, BYTES), .least = 1},
    {FIELD(pacing, SWITCH)},
    {TIME(watchdog), .word = "off"},
    {FIELD(trace_limit_bytes, BYTES), .least = LEAST_TRACE_BYTES, .word = "unlimited", .word_value = INT64_MAX},
    {FIELD(trace_ring_bytes, BYTES), .least = LEAST_TRACE_BYTES, .word = "off"},
    {TIME(trace_threshold), .word = "off"},
    {FIELD(heap_profile_period_bytes, BYTES), .least = 1, .most = 1024 * MIB, .word = "auto"},
    {.name = "mode",
     .kind = MODE,
     .offset = offsetof(lull_settings, stop_the_world),
     .at_creation = true,
     .picks_barrier = true},
    {FIELD(generational, SWITCH), .at_creation = true, .picks_barrier = true},
    {FIELD(workers, COUNT), .at_creation = true, .least = 1, .most = LULL_MAX_WORKERS},
    {FIELD(verify, SWITCH), .at_creation = true},
    {FIELD(stress, COUNT), .at_creation = true, .word = "off"},
    {TEXT(log, LOG_PATH)},
    {TEXT(trace, TRACE_PATH)},
    {TEXT(heap_profile, FILE_PATH)},
    {TEXT(heap_snapshot, FILE_PATH)},
    {TEXT(name, LABEL)},
};
enum { SETTINGS = sizeof table / sizeof *table };

// The defaults of the schedule and of finalizer tasks are Kotlin/Native's, so that its programs keep their behaviour.
static void set_defaults(lull_settings *out) {
    int64_t cores = lull_least((int64_t)lull_cores_count(), lull_machine_quota_cores(""));
    *out = (lull_settings){
        .autotune = true,
        .pacing = true,
        .target_heap_bytes = 10 * MIB,
        .min_heap_bytes = 5 * MIB,
        .max_heap_bytes = INT64_MAX,
        // The last tenth is for the rest of the process, so that an allocation fails before the kernel kills it.
        .heap_limit_bytes = lull_least(lull_machine_memory_bytes(""), lull_process_allowance_bytes()) / 10 * 9,
        .target_heap_utilization = 0.5,
        .heap_trigger_coefficient = 0.9,
        .regular_interval_ns = 10 * LULL_SECOND,
        .watchdog_ns = 5 * LULL_SECOND, // far beyond any wait for a core, so that a warning means a missing safepoint
        .finalizer_batch_size = 100,
        .finalizer_max_time_in_task_ns = 5 * LULL_MS,
        .finalizer_min_time_between_tasks_ns = 10 * LULL_MS,
        .trace_limit_bytes = 512 * MIB, // each of its two files is then one that a browser's viewer still opens
        .generational = true,
        .workers = cores < DEFAULT_MAX_WORKERS ? cores : DEFAULT_MAX_WORKERS,
    };
}

static lull_result check_range(const setting *row, const lull_settings *settings) {
    const void *field = (const char *)settings + row->offset;
    if (row->kind == FRACTION) {
        double value = *(const double *)field;
        if (value > 0 && value <= 1) return LULL_OK; // which NaN is not
        return lull_fail(LULL_INVALID, "%s: %.15g is out of range; use more than 0 and at most 1", row->name, value);
    }
    if (row->kind != BYTES && row->kind != DURATION && row->kind != COUNT) return LULL_OK;

    int64_t value = *(const int64_t *)field;
    if (row->word && value == row->word_value) return LULL_OK;
    if (row->most && (value < row->least || value > row->most))
        return lull_fail(LULL_INVALID, "%s: %" PRId64 " is out of range; use %" PRId64 " to %" PRId64, row->name, value,
                         row->least, row->most);
    if (value < row->least)
        return lull_fail(LULL_INVALID, "%s: %" PRId64 " is out of range; use %" PRId64 " or more", row->name, value,
                         row->least);
    return LULL_OK;
}

static lull_result parse_number(const setting *row, const char *text, int64_t *out) {
    if (row->word && lull_word_in(text, row->word)) {
        *out = row->word_value;
        return LULL_OK;
    }
    lull_result result = row->kind == BYTES      ? lull_parse_bytes(row->name, text, out)
                         : row->kind == DURATION ? lull_parse_duration_ns(row->name, text, out)
                                                 : lull_parse_count(row->name, text, out);
    return result != LULL_OK && row->word ? lull_fail(result, "%s; or use %s", lull_last_error(), row->word) : result;
}

static lull_result parse_tristate(const char *name, const char *text, lull_tristate *out) {
    bool on;
    lull_result result = lull_parse_switch(name, text, &on);
    if (result == LULL_OK) *out = on ? LULL_ON : LULL_OFF;
    return result;
}

static lull_result parse_mode(const char *text, bool *stop_the_world) {
    *stop_the_world = lull_word_in(text, "stop_the_world");
    if (*stop_the_world || lull_word_in(text, "concurrent")) return LULL_OK;
    return lull_fail(LULL_INVALID, "mode: \"%.100s\" is not a mode; use concurrent or stop_the_world", text);
}

static lull_result keep_text(const setting *row, const char *text, char *out) {
    if (strlen(text) >= row->room)
        return lull_fail(LULL_INVALID, "%s: the value has %zu bytes; the most is %zu", row->name, strlen(text),
                         row->room - 1);
    memcpy(out, text, strlen(text) + 1);
    return LULL_OK;
}

// Nobody who writes log=off wants a file called "off".
static lull_result parse_path(const setting *row, const char *text, char *out) {
    bool is_stdout = lull_word_in(text, "stdout") || strcmp(text, "-") == 0;
    if (lull_word_in(text, LULL_WORDS_OFF " none")) {
        text = "";
    } else if (row->kind != FILE_PATH && is_stdout) {
        text = "stdout";
    } else if (is_stdout || lull_word_in(text, LULL_WORDS_ON " stderr")) {
        if (row->kind != LOG_PATH)
            return lull_fail(LULL_INVALID, "%s: \"%s\" is not a path; use the name of a file, or off", row->name, text);
        text = "stderr";
    }
    return keep_text(row, text, out);
}

static lull_result parse_value(const setting *row, const char *text, lull_settings *settings) {
    void *field = (char *)settings + row->offset;
    switch (row->kind) {
    case SWITCH:
        return lull_parse_switch(row->name, text, field);
    case TRISTATE:
        return parse_tristate(row->name, text, field);
    case MODE:
        return parse_mode(text, field);
    case FRACTION:
        return lull_parse_real(row->name, text, field);
    case LOG_PATH:
    case TRACE_PATH:
    case FILE_PATH:
        return parse_path(row, text, field);
    case LABEL:
        return keep_text(row, text, field);
    default:
        return parse_number(row, text, field);
    }
}

// SETTINGS if there is none.
static size_t row_named(const char *name) {
    size_t i = 0;
    while (i < SETTINGS && !lull_word_in(name, table[i].name)) i++;
    return i;
}

static lull_result refuse_name(const char *name) {
    (void)lull_fail(LULL_INVALID, "\"%s\" is not a setting; use %s", name, table[0].name);
    for (size_t i = 1; i < SETTINGS; i++) (void)lull_fail(LULL_INVALID, "%s, %s", lull_last_error(), table[i].name);
    return LULL_INVALID;
}

// Other tools split their options at these characters, and a path would swallow the pairs that follow.
static lull_result check_runs_on(const lull_pair *pair) {
    for (const char *at = pair->value; !pair->is_quoted && (at = strpbrk(at, ":&|")); at++) {
        char name[sizeof pair->name];
        size_t length = strcspn(at + 1, "=");
        (void)snprintf(name, sizeof name, "%.*s", (int)length, at + 1);
        if (at[1 + length] && row_named(name) < SETTINGS)
            return lull_fail(LULL_INVALID,
                             "%s: \"%.100s\" runs into another pair; put a comma or a space between pairs", pair->name,
                             pair->value);
    }
    return LULL_OK;
}

// Leaves settings half changed when it fails. Sets named[i] for each row that text names.
static lull_result apply_pairs(lull_settings *settings, const char *text, bool creating, bool named[SETTINGS]) {
    while (text && lull_pairs_remain(&text)) {
        lull_pair pair;
        lull_result result = lull_pairs_next(&text, &pair);
        if (result != LULL_OK) return result;

        size_t i = row_named(pair.name);
        if (i == SETTINGS) return refuse_name(pair.name);
        if (table[i].at_creation && !creating)
            return lull_fail(LULL_INVALID,
                             "%s: fixed when the heap is created; set it in lull_options or LULL_SETTINGS%s",
                             table[i].name, table[i].kind == TRACE_PATH ? ", or call lull_tracing_start" : "");

        result = check_runs_on(&pair);
        if (result == LULL_OK) result = parse_value(&table[i], pair.value, settings);
        if (result == LULL_OK) result = check_range(&table[i], settings);
        if (result != LULL_OK) return result;
        named[i] = true;
    }
    return LULL_OK;
}

// An error quotes the text, whose fault may be a character that a terminal does not show.
static lull_result apply(lull_settings *settings, const char *text, bool creating, bool named[SETTINGS]) {
    lull_result result = apply_pairs(settings, text, creating, named);
    if (result == LULL_OK) return result;
    char message[1024];
    lull_text visible = lull_text_in(message, sizeof message);
    lull_text_visible(&visible, lull_last_error());
    return lull_fail(result, "%s", message);
}

static void keep_barrier_choice(lull_settings *settings, const lull_settings *program, const bool named[SETTINGS]) {
    for (size_t i = 0; i < SETTINGS; i++) {
        if (!table[i].picks_barrier || !named[i]) continue;
        bool *value = (bool *)((char *)settings + table[i].offset);
        bool chosen = *(const bool *)((const char *)program + table[i].offset);
        if (*value != chosen) lull_warn("LULL_SETTINGS: %s is ignored, because the program sets it", table[i].name);
        *value = chosen;
    }
}

lull_result lull_settings_create(lull_settings *out, const char *text, const char *environment) {
    lull_settings program;
    bool by_program[SETTINGS] = {0}, by_environment[SETTINGS] = {0};
    set_defaults(&program);
    lull_result result = apply(&program, text, true, by_program);
    if (result != LULL_OK) return result;

    *out = program;
    result = apply(out, environment, true, by_environment);
    if (result != LULL_OK) return lull_fail(result, "LULL_SETTINGS: %s", lull_last_error());
    keep_barrier_choice(out, &program, by_program);
    return LULL_OK;
}

lull_result lull_settings_change(lull_settings *settings, const char *text) {
    lull_settings changed = *settings;
    bool named[SETTINGS] = {0};
    lull_result result = apply(&changed, text, false, named);
    if (result == LULL_OK) *settings = changed;
    return result;
}

lull_result lull_settings_check(const lull_settings *settings) {
    lull_result result = LULL_OK;
    for (size_t i = 0; i < SETTINGS && result == LULL_OK; i++) result = check_range(&table[i], settings);
    return result;
}

static void describe_value(const setting *row, const lull_settings *settings, lull_text *to) {
    const void *field = (const char *)settings + row->offset;
    if (row->room) {
        lull_text_quote(to, field, LULL_QUOTE_JSON);
        return;
    }
    lull_text_add(to, "\"");
    if (row->kind == MODE) {
        lull_text_add(to, settings->stop_the_world ? "stop_the_world" : "concurrent");
    } else if (row->kind == SWITCH || row->kind == TRISTATE) {
        bool on = row->kind == SWITCH ? *(const bool *)field : lull_settings_pause_on_overflow(settings);
        lull_text_add(to, on ? "on" : "off");
    } else if (row->kind == FRACTION) {
        lull_text_fixed(to, lull_most((int64_t)__builtin_round(*(const double *)field * 1e6), 1), 6);
    } else if (row->word && *(const int64_t *)field == row->word_value) {
        lull_text_add(to, row->word);
    } else {
        lull_text_fixed(to, *(const int64_t *)field, 0);
        lull_text_add(to, row->kind == DURATION ? "ns" : "");
    }
    lull_text_add(to, "\"");
}

void lull_settings_describe(const lull_settings *settings, lull_text *to) {
    for (size_t i = 0; i < SETTINGS; i++) {
        lull_text_format(to, "%s\"%s\":", i ? "," : "{", table[i].name);
        describe_value(&table[i], settings, to);
    }
    lull_text_add(to, "}");
}
