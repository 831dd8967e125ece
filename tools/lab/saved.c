#include "saved.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results.h"

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// The largest sweep writes less, so a larger file is a trace, and is not read twice.
enum { MOST_RESULTS_BYTES = 64 << 20 };

// NULL unless the file is a JSON object that is marked as results.
static json_t *load_results(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_RESULTS_BYTES) return NULL;
    if (access(path, R_OK) != 0) return NULL;
    lull_text text = read_file(path);
    const char *start = skip_space(text.bytes);
    json_t *results = *start == '{' && strstr(start, "\"lull_lab_results\"") ? json_loads(start, 0, NULL) : NULL;
    lull_text_free(&text);
    return results;
}

bool is_saved_sweep(const char *path) {
    char *inside = format_text("%s/results.json", path);
    json_t *results = load_results(is_folder(path) ? inside : path);
    bool found = results;
    json_decref(results);
    free(inside);
    return found;
}

// NULL unless it names files of the folder itself.
static const char *stem_in(const json_t *saved) {
    const char *stem = json_string_value(json_object_get(saved, "files"));
    return stem && stem[0] && !strchr(stem, '/') ? stem : NULL;
}

void saved_sweep_remove(const char *directory, const sweep *kept) {
    char *path = format_text("%s/results.json", directory);
    json_t *results = load_results(path), *saved;
    free(path);
    size_t index;
    json_array_foreach(json_object_get(results, "configurations"), index, saved) {
        const char *stem = stem_in(saved), *const endings[] = {"trace.json", "hgrm"};
        EACH (each, kept->outcomes)
            if (stem && strcmp(each->stem, stem) == 0) stem = NULL;
        for (size_t i = 0; stem && i < LENGTH(endings); i++) {
            path = format_text("%s/%s.%s", directory, stem, endings[i]);
            if (unlink(path) != 0 && errno != ENOENT) die("cannot remove %s: %s", path, strerror(errno));
            free(path);
        }
    }
    json_decref(results);
}

static configuration configuration_in(const char *path, size_t index, json_t *saved) {
    const char *label, *wait;
    json_t *settings;
    double threads, live, allocated, duration_ns;
    workload load = {0};
    json_error_t error;
    if (json_unpack_ex(saved, &error, 0, "{ss so s{sF sF sF sF sF ss sF}}", "label", &label, "settings", &settings,
                       "workload", "threads", &threads, "rate", &load.rate, "live_bytes", &live, "allocate_bytes",
                       &allocated, "survival", &load.survival, "wait", &wait, "duration_ns", &duration_ns) != 0)
        die("%s is damaged in the label, settings or workload of configuration %zu: %s", path, index + 1, error.text);
    load.threads = whole_number(threads);
    load.live_bytes = whole_number(live);
    load.request_bytes = whole_number(allocated);
    load.duration_ns = whole_number(duration_ns);
    load.wait = strcmp(wait, "spin") == 0 ? WAIT_SPIN : WAIT_SLEEP;
    const char *text = json_string_value(settings);
    return (configuration){.label = visible_text(label), .settings = text ? visible_text(text) : NULL, .load = load};
}

// Noise is measured once for the configurations whose requests are the same.
static size_t noise_of(const char *path, const plan *planned, const workload *load) {
    EACH (other, planned->configurations)
        if (!other->settings && other->load.threads == load->threads && other->load.rate == load->rate &&
            other->load.request_bytes == load->request_bytes && other->load.duration_ns == load->duration_ns &&
            other->load.wait == load->wait)
            return (size_t)(other - planned->configurations.items);
    die("%s is damaged: a configuration has no measurement without a collector", path);
}

static outcome outcome_in(const char *path, const plan *planned, const configuration *of, json_t *saved) {
    if (!stem_in(saved)) die("%s is damaged: %s names no files", path, of->label);
    outcome read = {.of = of, .stem = format_text("%s", stem_in(saved))};
    for (metric which = 0; which < (of->settings ? METRICS : WORST_DELAY); which++) {
        spread *figure = &read.figures[which];
        if (json_unpack(saved, "{s{s{sF sF sF}}}", "figures", metric_key(which), "median", &figure->median, "low",
                        &figure->low, "high", &figure->high) != 0 ||
            !(0 <= figure->low && figure->low <= figure->median && figure->median <= figure->high &&
              figure->high < 0x1p62))
            die("%s is damaged: %s has no valid %s", path, of->label, metric_key(which));
    }
    char *trace = format_text("%s/%s.trace.json", planned->directory, read.stem);
    if (of->settings) read.typical = recording_read(trace, of->label);
    free(trace);
    return read;
}

sweep saved_sweep_read(const char *path, plan *out) {
    char *file = format_text(is_folder(path) ? "%s/results.json" : "%s", path);
    const char *slash = strrchr(file, '/');
    json_t *results = load_results(file), *list = json_object_get(results, "configurations"), *saved;
    int64_t version = whole_number(json_number_value(json_object_get(results, "lull_lab_results")));
    if (version > RESULTS_VERSION)
        die("%s: result format %d is newer than this lull-lab; use a newer lull-lab", file, (int)version);
    *out = (plan){.settings = format_text("%s", ""),
                  .repeats = whole_number(json_number_value(json_object_get(results, "repeats"))),
                  .directory = format_text("%.*s.", slash ? (int)(slash + 1 - file) : 0, file)};
    size_t index;
    json_array_foreach(list, index, saved) {
        configuration one = configuration_in(file, index, saved);
        *PUSH(out->configurations) = one;
    }
    if (version < 1 || out->repeats < 1 || !out->configurations.count || !out->configurations.items->settings)
        die("%s is damaged: it lacks its version, its repeats or its configurations", file);
    sweep done = {.plan = out};
    EACH (one, out->configurations) {
        one->noise = noise_of(file, out, &one->load);
        outcome read = outcome_in(file, out, one, json_array_get(list, done.outcomes.count));
        *PUSH(done.outcomes) = read;
    }
    json_decref(results);
    free(file);
    return done;
}
