#include "results.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const KEYS[METRICS] = {
    "p50_ns",         "p99_ns", "p999_ns",     "max_ns",          "requests",        "unserved",
    "worst_delay_ns", "cycles", "full_cycles", "peak_heap_bytes", "collector_share",
};

const char *metric_key(metric which) { return KEYS[which]; }

static metric metrics_of(const outcome *of) { return of->of->settings ? METRICS : WORST_DELAY; }

void write_csv(FILE *out, const sweep *done) {
    put(out, "format_version,configuration,collector");
    EACH (varied, done->plan->factors) {
        put(out, ",");
        put_csv(out, varied->name);
    }
    for (metric which = 0; which < METRICS; which++)
        put(out, ",%s,%s_low,%s_high", KEYS[which], KEYS[which], KEYS[which]);
    EACH (each, done->outcomes) {
        put(out, "\n%d,", RESULTS_VERSION);
        put_csv(out, each->of->label);
        put(out, ",%s", each->of->settings ? "true" : "false");
        for (size_t i = 0; i < done->plan->factors.count; i++) {
            put(out, ",");
            if (each->of->values[i]) put_csv(out, each->of->values[i]);
        }
        for (metric which = 0; which < METRICS; which++) {
            spread figure = each->figures[which];
            put(out, which < metrics_of(each) ? ",%.15g,%.15g,%.15g" : ",,,", figure.median, figure.low, figure.high);
        }
    }
    put(out, "\n");
}

static json_t *workload_json(const workload *load) {
    return json_pack("{sI sf sI sI sf ss ss sI sI sI}", "threads", (json_int_t)load->threads, "rate", load->rate,
                     "live_bytes", (json_int_t)load->live_bytes, "allocate_bytes", (json_int_t)load->request_bytes,
                     "survival", load->survival, "arrivals", load->even_arrivals ? "even" : "poisson", "wait",
                     load->wait == WAIT_SPIN ? "spin" : "sleep", "duration_ns", (json_int_t)load->duration_ns,
                     "warmup_ns", (json_int_t)load->warmup_ns, "stall_ns", (json_int_t)load->stall_ns);
}

static json_t *outcome_json(const plan *planned, const outcome *of) {
    json_t *figures = json_object(), *varied = json_object();
    for (metric which = 0; which < metrics_of(of); which++) {
        json_t *repeats = json_array();
        for (int64_t round = 0; round < planned->repeats; round++)
            json_array_append_new(repeats, json_real(of->repeats[round].figures[which]));
        spread figure = of->figures[which];
        json_object_set_new(figures, KEYS[which],
                            json_pack("{sf sf sf so}", "median", figure.median, "low", figure.low, "high", figure.high,
                                      "repeats", repeats));
    }
    for (size_t i = 0; i < planned->factors.count; i++)
        if (of->of->values[i])
            json_object_set_new(varied, planned->factors.items[i].name, json_string(of->of->values[i]));
    json_error_t error;
    json_t *whole =
        json_pack_ex(&error, 0, "{ss ss ss? so so so}", "label", of->of->label, "files", of->stem, "settings",
                     of->of->settings, "varied", varied, "workload", workload_json(&of->of->load), "figures", figures);
    if (!whole) die("cannot put %s in JSON: %s", of->of->label, error.text);
    return whole;
}

void write_json(FILE *out, const sweep *done) {
    struct utsname system;
    uname(&system);
    json_t *outcomes = json_array();
    EACH (each, done->outcomes) json_array_append_new(outcomes, outcome_json(done->plan, each));
    json_t *whole = json_pack("{si ss s{ss ss si} sI sI so}", "lull_lab_results", RESULTS_VERSION, "lull",
                              lull_version(), "machine", "architecture", system.machine, "kernel", system.release,
                              "cores", (int)sysconf(_SC_NPROCESSORS_ONLN), "repeats", (json_int_t)done->plan->repeats,
                              "seed", (json_int_t)done->plan->seed, "configurations", outcomes);
    if (!whole) die("out of memory");
    json_dumpf(whole, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15)); // the stream keeps any failure
    put(out, "\n");
    json_decref(whole);
}

// Each bucket stands for its samples: a rank inside it gives its value.
static double deviation_of(const lull_histogram *latency, uint64_t count, double mean) {
    double squares = 0;
    uint64_t rank = 0;
    for (size_t i = 0; i < LULL_HISTOGRAM_BUCKETS; i++) {
        uint64_t inside = latency->counts[i];
        if (inside) squares += (double)inside * pow((double)lull_histogram_at_rank(latency, rank + 1) - mean, 2);
        rank += inside;
    }
    return sqrt(squares / (double)count);
}

void write_percentiles(FILE *out, const lull_histogram *latency) {
    enum { TICKS_PER_HALVING = 5 }; // HdrHistogram's default
    uint64_t count = lull_histogram_count(latency);
    put(out, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount", "1/(1-Percentile)");
    double share = 0;
    for (int tick = 0; count; tick++) {
        uint64_t rank = (uint64_t)fmax(ceil(share * (double)count - 1e-6), 1);
        put(out, "%12.6f %2.12f %10" PRIu64 " %14.2f\n", (double)lull_histogram_at_rank(latency, rank) / 1e6, share,
            rank, 1 / (1 - share));
        if (rank == count) break;
        share += ldexp(1.0 / TICKS_PER_HALVING, -1 - tick / TICKS_PER_HALVING);
    }
    double max = (double)latency->max, mean = count ? (double)latency->total / (double)count : 0;
    put(out, "%12.6f %2.12f %10" PRIu64 "\n", max / 1e6, 1.0, count);
    put(out, "#[Mean    = %12.6f, StdDeviation   = %12.6f]\n", mean / 1e6,
        count ? deviation_of(latency, count, mean) / 1e6 : 0);
    put(out, "#[Max     = %12.6f, Total count    = %12" PRIu64 "]\n", max / 1e6, count);
    put(out, "#[Buckets = %12d, SubBuckets     = %12d]\n", LULL_HISTOGRAM_BUCKETS >> LULL_HISTOGRAM_SUB_BITS,
        1 << LULL_HISTOGRAM_SUB_BITS);
}
