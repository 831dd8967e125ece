// lull-lab: measures request latency on Lull, and turns traces into reports. lull-lab.1 is the manual.
#include <string.h>

#include "commands.h"
#include "util.h"

static const char USAGE[] =
    "usage: lull-lab run [OPTION...]                measure request latency, and compare settings\n"
    "       lull-lab report TRACE... [-o FILE.html] plot traces written under LULL_SETTINGS=trace=FILE\n"
    "       lull-lab report DIR [-o FILE.html]      show the results of an earlier sweep again\n"
    "\n"
    "  lull-lab run --vary pacing=on,off --vary target_heap_utilization=0.3,0.5,0.8\n"
    "\n"
    "Options of run:\n"
    "  --vary NAME=A,B,...  try each value of a heap setting or workload option; several multiply\n"
    "  --set 'NAME=VALUE'   heap settings for every configuration, on top of LULL_SETTINGS\n"
    "  --repeats N          trials of each configuration, interleaved [3]\n"
    "  --seed N             for arrivals and survival [1]\n"
    "  -o, --output DIR     for the page, CSV, JSON, percentiles and traces [lull-lab-results]\n"
    "  -q, --quiet          show no progress\n"
    "\n"
    "The workload; a list, such as --threads 1,2,4, is a sweep too:\n"
    "  --threads N          threads that serve requests [half the cores, at most 4]\n"
    "  --rate N             requests a second, over all threads [5000]\n"
    "  --allocate SIZE      allocated by each request [32K]\n"
    "  --survival SHARE     the share of that which replaces live data [0.2]\n"
    "  --live SIZE          live data, over all threads [64M]\n"
    "  --duration TIME      measured in each trial [3s]\n"
    "  --warmup TIME        run before that, and not counted [500ms]\n"
    "  --arrivals KIND      poisson or even [poisson]\n"
    "  --wait HOW           spin or sleep between requests; auto spins if a core is spare [auto]\n"
    "  --stall TIME         hold up one request for this long, as a known answer [0]\n";

static bool is_among(int count, char **arguments, const char *word) {
    for (int i = 1; i < count; i++)
        if (strcmp(arguments[i], word) == 0) return true;
    return false;
}

int main(int count, char **arguments) {
    if (count < 2) {
        put(stderr, "%s", USAGE);
        return EXIT_USAGE;
    }
    if (is_among(count, arguments, "--help") || is_among(count, arguments, "-h") || strcmp(arguments[1], "help") == 0)
        put(stdout, "%s", USAGE);
    else if (is_among(count, arguments, "--version"))
        put(stdout, "lull-lab %s\n", lull_version());
    else if (strcmp(arguments[1], "run") == 0)
        command_run(count - 1, arguments + 1);
    else if (strcmp(arguments[1], "report") == 0)
        command_report(count - 1, arguments + 1);
    else
        die_usage("unknown command \"%s\": use run or report", arguments[1]);
    output_close(stdout, "standard output");
    return EXIT_SUCCESS;
}
