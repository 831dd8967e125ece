// lull-stress: its options, and the runs that they ask for.
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "settings/pairs.h"
#include "settings/quantity.h"
#include "settings/settings.h"
#include "stats/paths.h"
#include "stats/text.h"
#include "stress/driver/scenario.h"
#include "stress/driver/supervisor.h"

enum { EXIT_USAGE = 2, MOST_CHOSEN = 64 };

typedef struct {
    const scenario *chosen[MOST_CHOSEN];
    size_t chosen_count;
    const char *settings;
    int64_t seed, threads, duration_ns, timeout_ns;
} request;

static void print_help(void) {
    puts("Usage: lull-stress [OPTION]...\n"
         "Mutates shared graphs from many threads, and checks the collector against a model.\n\n"
         "  --seed N          default: from the clock\n"
         "  --threads N       mutator threads; default 4, or the scenario's own number\n"
         "  --duration TIME   for all runs together, such as 90, 500ms or 10min; default 1min\n"
         "  --scenario NAMES  split by commas; default all\n"
         "  --settings TEXT   heap settings, such as 'verify=on mode=concurrent'; each scenario\n"
         "                    runs with both values of mode and generational, unless named here\n"
         "  --timeout TIME    a round that takes this long is a hang; default 1min\n"
         "  --list            print the scenarios' names\n"
         "  --help, --version\n\nScenarios:");
    for (const scenario *each = scenarios; each; each = each->next) printf("  %-13s %s\n", each->name, each->summary);
}

__attribute__((noreturn)) static void refuse(const char *reason) {
    if (reason) fprintf(stderr, "lull-stress: %s\n", reason);
    fputs("Try 'lull-stress --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static int64_t read_count(const char *name, const char *text) {
    int64_t number;
    if (lull_parse_count(name, text, &number) != LULL_OK) refuse(lull_last_error());
    return number;
}

// A bare number is in seconds.
static int64_t read_time(const char *name, const char *text) {
    char with_unit[64];
    bool bare = *text && !text[strspn(text, "0123456789.")] && strlen(text) < sizeof with_unit - 1;
    snprintf(with_unit, sizeof with_unit, "%ss", text);
    int64_t ns;
    if (lull_parse_duration_ns(name, bare ? with_unit : text, &ns) != LULL_OK) refuse(lull_last_error());
    return ns;
}

static void choose(request *asked, const scenario *chosen) {
    for (size_t i = 0; i < asked->chosen_count; i++)
        if (asked->chosen[i] == chosen) return;
    asked->chosen[asked->chosen_count++] = chosen;
}

static void choose_all(request *asked) {
    for (const scenario *each = scenarios; each; each = each->next) choose(asked, each);
}

static void read_scenarios(request *asked, char *names) {
    if (!names[strspn(names, ", ")]) refuse("--scenario: no name is given");
    for (char *name; (name = strtok_r(names, ", ", &names));) {
        if (!strcasecmp(name, "all")) {
            choose_all(asked);
        } else if (scenario_named(name)) {
            choose(asked, scenario_named(name));
        } else {
            fprintf(stderr, "lull-stress: --scenario: \"%s\" is unknown; accepted are all", name);
            for (const scenario *each = scenarios; each; each = each->next) fprintf(stderr, ", %s", each->name);
            fputc('\n', stderr);
            refuse(NULL);
        }
    }
}

static void read_option(request *asked, int option) {
    switch (option) {
    case 's':
        asked->seed = read_count("--seed", optarg);
        return;
    case 'd':
        asked->duration_ns = read_time("--duration", optarg);
        return;
    case 'c':
        read_scenarios(asked, optarg);
        return;
    case 'e':
        asked->settings = optarg;
        return;
    case 't':
        asked->threads = read_count("--threads", optarg);
        if (asked->threads < 1 || asked->threads > MOST_THREADS) refuse("--threads: accepted are 1 to 1024");
        return;
    case 'o':
        asked->timeout_ns = read_time("--timeout", optarg);
        if (!asked->timeout_ns) refuse("--timeout: accepted is a time over 0");
        return;
    case 'l':
        for (const scenario *each = scenarios; each; each = each->next) puts(each->name);
        break;
    case 'h':
        print_help();
        break;
    case 'v':
        printf("lull-stress %s\n", lull_version());
        break;
    default:
        refuse(NULL);
    }
    exit(EXIT_SUCCESS);
}

static request read_request(int argc, char **argv) {
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},     {"threads", required_argument, NULL, 't'},
        {"duration", required_argument, NULL, 'd'}, {"scenario", required_argument, NULL, 'c'},
        {"settings", required_argument, NULL, 'e'}, {"timeout", required_argument, NULL, 'o'},
        {"list", no_argument, NULL, 'l'},           {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},        {0},
    };
    request asked = {.settings = "",
                     .seed = (int64_t)(scramble((uint64_t)lull_now_ns()) % 1000000000),
                     .duration_ns = 60 * LULL_SECOND,
                     .timeout_ns = 60 * LULL_SECOND};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) read_option(&asked, option);
    if (optind < argc) {
        fprintf(stderr, "lull-stress: \"%s\" is not an option; settings with spaces need quotes\n", argv[optind]);
        refuse(NULL);
    }
    if (!asked.chosen_count) choose_all(&asked);
    return asked;
}

// The variable joins --settings, so that the command that repeats a run is complete.
static char *gather_settings(const char *given) {
    const char *inherited = getenv("LULL_SETTINGS");
    char *settings;
    if (asprintf(&settings, "%s%s%s", given, inherited && *given ? " " : "", inherited ? inherited : "") < 0)
        refuse("no memory for the settings");
    unsetenv("LULL_SETTINGS");
    lull_settings parsed;
    if (lull_settings_create(&parsed, settings, NULL) != LULL_OK) refuse(lull_last_error());
    return settings;
}

static bool names(const char *settings, const char *name) {
    lull_pair pair;
    while (lull_pairs_remain(&settings) && lull_pairs_next(&settings, &pair) == LULL_OK)
        if (lull_word_in(pair.name, name)) return true;
    return false;
}

static void print_quoted(const char *text) {
    fputc('\'', stderr);
    for (; *text; text++) *text == '\'' ? fputs("'\\''", stderr) : fputc(*text, stderr);
    fputc('\'', stderr);
}

static void print_repeat_command(void) {
    const run_plan *plan = &run.plan;
    fputs("FAILED. The seed fixes each thread's choices but not their timing, so a repeat may need longer:\n  ",
          stderr);
    print_quoted(program_invocation_name);
    fprintf(stderr, " --seed %" PRIu64 " --scenario %s --duration %" PRId64 "ms", plan->seed, plan->scenario->name,
            plan->duration_ns / LULL_MS);
    if (plan->threads) fprintf(stderr, " --threads %u", plan->threads);
    fputs(" --settings ", stderr);
    print_quoted(plan->settings);
    fputc('\n', stderr);
}

// Every run would replace a file of the one before, so each gets its own, such as trace.03-churn.json.
static void add_own_path(lull_text *text, const char *name, const char *path, const char *tag) {
    struct stat status;
    if (!path[0] || lull_path_stream(path) >= 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) return;
    char own[PATH_MAX];
    if (!lull_path_with_tag(own, path, tag)) refuse("--settings: a path is too long");
    const char *quote = !own[strcspn(own, ",; \t\r\n\v\f")] ? "" : strchr(own, '"') ? "'" : "\"";
    lull_text_format(text, " %s=%s%s%s", name, quote, own, quote);
}

static void add_own_paths(lull_text *text, const char *settings, size_t number, const scenario *of) {
    lull_settings parsed;
    if (lull_settings_create(&parsed, settings, NULL) != LULL_OK) refuse(lull_last_error());
    char tag[64];
    snprintf(tag, sizeof tag, "%02zu-%s", number, of->name);
    add_own_path(text, "trace", parsed.trace, tag);
    add_own_path(text, "heap_profile", parsed.heap_profile, tag);
    add_own_path(text, "heap_snapshot", parsed.heap_snapshot, tag);
}

static bool run_all(const request *asked, const char *settings, tally *total) {
    static const char *const modes[] = {"mode=concurrent ", "mode=stop_the_world "};
    static const char *const ages[] = {"generational=on ", "generational=off "};
    size_t mode_count = names(settings, "mode") ? 1 : 2, age_count = names(settings, "generational") ? 1 : 2;
    size_t collectors = mode_count * age_count, runs = collectors * asked->chosen_count;
    bool passed = true;
    for (size_t i = 0; passed && i < runs; i++) {
        lull_text built = {0};
        lull_text_format(&built, "%s%s%s", mode_count > 1 ? modes[i % collectors / age_count] : "",
                         age_count > 1 ? ages[i % age_count] : "", settings);
        if (runs > 1) add_own_paths(&built, settings, i + 1, asked->chosen[i / collectors]);
        if (built.failed) refuse("no memory for the settings");
        char *text = built.bytes;
        if (!*settings) text[built.length - 1] = '\0';
        run.plan = (run_plan){asked->chosen[i / collectors], text, (uint64_t)asked->seed, (unsigned)asked->threads,
                              asked->duration_ns / (int64_t)runs};
        printf("[%zu/%zu] %s: %s\n", i + 1, runs, run.plan.scenario->name, text);
        passed = supervise(run_scenario, asked->timeout_ns, total);
        if (!passed) print_repeat_command();
        free(text);
    }
    return passed;
}

int main(int argc, char **argv) {
    request asked = read_request(argc, argv);
    char *settings = gather_settings(asked.settings);
    printf("seed %" PRId64 "\n", asked.seed);
    tally total = {0};
    bool passed = run_all(&asked, settings, &total);
    free(settings);
    printf("%s: ", passed ? "passed" : "failed");
    print_tally(&total);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
