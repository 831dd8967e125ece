#include "commands.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "advice.h"
#include "page.h"
#include "results.h"
#include "saved.h"

// With its parents.
static void make_directory(const char *path) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *part = format_text("%.*s", (int)(end - path), path);
        if (mkdir(part, 0777) != 0 && errno != EEXIST) die("cannot create %s: %s", path, strerror(errno));
        free(part);
    }
    char *inside = format_text("%s/.", path);
    if (access(inside, W_OK) != 0) die("cannot write in %s: %s", path, strerror(errno));
    free(inside);
}

// Takes path, which is allocated.
static void write_file(char *path, void (*write_to)(FILE *, const sweep *), const sweep *done) {
    FILE *out = output_open(path);
    write_to(out, done);
    output_close(out, path);
    free(path);
}

static void write_pooled_percentiles(const plan *planned, const outcome *of) {
    lull_histogram *pooled = allocate(1, sizeof *pooled);
    for (int64_t round = 0; round < planned->repeats; round++)
        lull_histogram_merge(pooled, &of->repeats[round].trial.latency);
    char *path = format_text("%s/%s.hgrm", planned->directory, of->stem);
    FILE *out = output_open(path);
    write_percentiles(out, pooled);
    output_close(out, path);
    free(path);
    free(pooled);
}

void command_run(int count, char **arguments) {
    plan planned = plan_parse(count, arguments);
    make_directory(planned.directory);
    sweep done = sweep_run(&planned);
    write_table(stdout, &done);
    saved_sweep_remove(planned.directory, &done);
    write_file(format_text("%s/results.csv", planned.directory), write_csv, &done);
    write_file(format_text("%s/results.json", planned.directory), write_json, &done);
    write_file(format_text("%s/latency.svg", planned.directory), write_latency_chart, &done);
    write_file(format_text("%s", planned.page), write_page, &done);
    EACH (each, done.outcomes) write_pooled_percentiles(&planned, each);
    put(stdout, "\nOpen %s. The CSV, JSON, percentiles and traces are in %s/.\n", planned.page, planned.directory);
    sweep_free(&done);
    plan_free(&planned);
}

// Frees text.
static void print_finding(char *text) {
    int indent = 2;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")); indent = 4) put(stdout, "%*s%s\n", indent, "", line);
    free(text);
}

static void print_spans(const recording *run) {
    enum { MOST_NAMES = 10 };
    span_groups groups = span_groups_of(run);
    for (size_t i = 0; i < groups.count && i < MOST_NAMES; i++) print_finding(explain_group(&groups.items[i]));
    if (groups.count > MOST_NAMES) print_finding(format_text("Other names of spans: %zu.", groups.count - MOST_NAMES));
    span_groups_free(groups);
}

// `report -o *.json`, with the page's name forgotten, would destroy the first trace.
static void refuse_to_overwrite_data(const char *output) {
    struct stat status;
    FILE *existing = stat(output, &status) == 0 && S_ISREG(status.st_mode) ? fopen(output, "r") : NULL;
    if (!existing) return;
    int first = fgetc(existing);
    (void)fclose(existing);
    if (first == '[' || first == '{')
        die_usage("%s holds JSON, and the page would replace it; give -o FILE.html", output);
}

static void report_sweep(const char *path, const char *output) {
    plan planned;
    sweep done = saved_sweep_read(path, &planned);
    write_table(stdout, &done);
    write_file(format_text("%s", output), write_page, &done);
    put(stdout, "\nOpen %s.\n", output);
    sweep_free(&done);
    plan_free(&planned);
}

void command_report(int count, char **arguments) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'}, {0}};
    const char *output = "report.html";
    optind = 0;
    for (int letter; (letter = getopt_long(count, arguments, ":o:", options, NULL)) != -1; output = optarg)
        if (letter != 'o') die_usage(letter == ':' ? "%s needs a value" : "unknown option %s", arguments[optind - 1]);
    if (optind == count) die_usage("report needs a trace; a program writes one under LULL_SETTINGS=trace=FILE");
    refuse_to_overwrite_data(output);
    for (int i = optind; i < count; i++) {
        if (!is_saved_sweep(arguments[i])) continue;
        if (count - optind > 1) die_usage("%s holds a sweep's results; give it alone, or only traces", arguments[i]);
        report_sweep(arguments[i], output);
        return;
    }

    recordings runs = {0};
    for (int i = optind; i < count; i++) recordings_read(&runs, arguments[i], arguments[i]);
    EACH (run, runs)
        EACH (warning, (*run)->warnings) warnx("warning: %s: %s", (*run)->title, *warning);
    FILE *out = output_open(output);
    page_of_traces(out, runs);
    output_close(out, output);
    EACH (run, runs) {
        put(stdout, "%s\n", (*run)->title);
        print_spans(*run);
        print_finding(explain_run(*run));
        print_finding(advise(*run));
        recording_free(*run);
    }
    put(stdout, "Open %s.\n", output);
    free(runs.items);
}
