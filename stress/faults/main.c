// Fails each of the library's calls for memory, mappings and threads in turn: once, and then for good.
//
// The workloads first run unharmed until they have reached every call site that the disassembly lists.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "settings/quantity.h"
#include "stress/driver/scenario.h"
#include "stress/driver/supervisor.h"
#include "stress/faults/inject.h"
#include "stress/faults/tours.h"

#define TIMEOUT_NS (60 * LULL_SECOND)
// Some calls depend on timing. Each try at reaching one runs twice as long as the last.
#define FIRST_TRY_NS (10 * LULL_MS)
enum { TRIES = 10, MOST_SITES = 512 };

static const struct {
    void (*body)(void);
    const char *scenario, *settings;
} workloads[] = {
    {tour_counted, NULL, ""},
    {tour_address_space, NULL, ""},
    {tour_reports, NULL, "log=/dev/null trace=/dev/zero"},
    {run_scenario, "mixed", ""},
    {run_scenario, "large", "target_heap_bytes=1M min_heap_bytes=1M verify=on"},
};
enum { WORKLOADS = sizeof workloads / sizeof *workloads };

// Several may share a line of source, where the compiler has copied it.
static struct {
    uintptr_t returns_to;
    char line[256];
} sites[MOST_SITES];
static size_t site_count;

static uint64_t seed;
static tally total;

static void read_sites(const char *path) {
    FILE *from = fopen(path, "r");
    REQUIRE(from, "cannot read %s", path);
    for (char text[256], *rest; site_count < MOST_SITES && fgets(text, sizeof text, from); site_count++) {
        sites[site_count].returns_to = strtoull(text, &rest, 16);
        snprintf(sites[site_count].line, sizeof text, "%.*s", (int)strcspn(rest + 1, "\n"), rest + 1);
    }
    fclose(from);
    REQUIRE(site_count && site_count < MOST_SITES, "%s lists %zu call sites", path, site_count);
}

static const char *line_of(const call_path *path) {
    for (size_t i = 0; i < site_count; i++)
        if (sites[i].returns_to == path->returns[0]) return sites[i].line;
    fail("the list of call sites lacks a call of %s at %#" PRIxPTR, path->function, path->returns[0]);
}

static const char *unreached_line(void) {
    for (size_t i = 0; i < site_count; i++) {
        size_t path = 0;
        while (path < injection->path_count && strcmp(line_of(&injection->paths[path]), sites[i].line) != 0) path++;
        if (path == injection->path_count) return sites[i].line;
    }
    return NULL;
}

static void run_workload(void) { run_without_leaks(workloads[injection->workload].body); }

static bool try_workload(unsigned workload, unsigned try) {
    const char *name = workloads[workload].scenario;
    injection->workload = workload;
    run.plan = (run_plan){name ? scenario_named(name) : NULL, workloads[workload].settings, seed + try, 0,
                          FIRST_TRY_NS << try};
    return supervise(run_workload, TIMEOUT_NS, &total);
}

static void reach_every_site(void) {
    for (unsigned try = 0; unreached_line(); try++) {
        REQUIRE(try < TRIES, "no workload reaches the call at %s; add to a scenario or to a tour", unreached_line());
        for (unsigned workload = 0; workload < WORKLOADS; workload++)
            REQUIRE(try_workload(workload, try), "workload %u fails unharmed, with seed %" PRIu64, workload, seed);
    }
}

// False if the path was not taken again.
static bool fail_path(const call_path *path, bool keeps_failing, unsigned tries) {
    injection->failing = path;
    injection->keeps_failing = keeps_failing;
    injection->failures = 0;
    for (unsigned try = 0; try < tries && !injection->failures; try++)
        REQUIRE(try_workload(path->workload, try),
                "that was with %s failing %s at %s, called from %#" PRIxPTR " and %#" PRIxPTR
                "; repeat it with: make faults SEED=%" PRIu64 " SITE=%s",
                path->function, keeps_failing ? "always" : "once", line_of(path), path->returns[1], path->returns[2],
                seed, line_of(path));
    return injection->failures;
}

static bool is_first_at_its_line(const call_path *path) {
    const call_path *first = injection->paths;
    while (strcmp(line_of(first), line_of(path)) != 0) first++;
    return first == path;
}

int main(int argc, char **argv) {
    int64_t number;
    REQUIRE(argc == 3 || argc == 4, "usage: lull-faults SITES_FILE SEED [FILE:LINE]; `make faults` runs it");
    REQUIRE(lull_parse_count("SEED", argv[2], &number) == LULL_OK, "%s", lull_last_error());
    seed = (uint64_t)number;
    unsetenv("LULL_SETTINGS");
    read_sites(argv[1]);
    injection = mmap(NULL, sizeof *injection, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(injection != MAP_FAILED, "no memory for the call paths");
    reach_every_site();

    // A failure may lead to further paths, which join the end of the list. Every line must be made to fail; a
    // further path to the same line may be too rare to meet again.
    size_t lines = 0, paths = 0;
    for (const call_path *path = injection->paths; path < injection->paths + injection->path_count; path++) {
        if (argc == 4 && !strstr(line_of(path), argv[3])) continue;
        bool first = is_first_at_its_line(path);
        bool met = fail_path(path, false, first ? TRIES : 1);
        REQUIRE(met || !first, "the call at %s was not reached again", line_of(path));
        if (met && injection->failures > 1) fail_path(path, true, 1);
        lines += first;
        paths += met;
    }
    REQUIRE(lines, "no call site matches \"%s\"", argv[argc - 1]);
    printf("failed %zu call sites, by %zu paths\npassed: ", lines, paths);
    print_tally(&total);
    return EXIT_SUCCESS;
}
