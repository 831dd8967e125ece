#include "plan.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "settings/quantity.h"
#include "settings/settings.h"

#define DIGITS "0123456789"

enum { MOST_THREADS = 4000, MOST_REPEATS = 1000 };

static const struct option OPTIONS[] = {
    {"threads", required_argument, NULL, 'w'},
    {"rate", required_argument, NULL, 'w'},
    {"live", required_argument, NULL, 'w'},
    {"allocate", required_argument, NULL, 'w'},
    {"survival", required_argument, NULL, 'w'},
    {"arrivals", required_argument, NULL, 'w'},
    {"wait", required_argument, NULL, 'w'},
    {"stall", required_argument, NULL, 'w'},
    {"duration", required_argument, NULL, 'w'},
    {"warmup", required_argument, NULL, 'w'},
    {"set", required_argument, NULL, 's'},
    {"vary", required_argument, NULL, 'v'},
    {"repeats", required_argument, NULL, 'r'},
    {"seed", required_argument, NULL, 'e'},
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {0},
};

static void accept(lull_result result) {
    if (result != LULL_OK) die_usage("%s", lull_last_error());
}

static int64_t count_within(const char *name, const char *text, int64_t most) {
    int64_t count;
    accept(lull_parse_count(name, text, &count));
    if (count < 1 || count > most) die_usage("%s: %s is not from 1 to %" PRId64, name, text, most);
    return count;
}

static int64_t time_within(const char *name, const char *text, int64_t least_ns) {
    const int64_t day_ns = 86400 * LULL_SECOND;
    int64_t ns;
    accept(lull_parse_duration_ns(name, text, &ns));
    if (ns < least_ns || ns > day_ns) die_usage("%s: %s is not from %s to a day", name, text, TIME(least_ns));
    return ns;
}

static int64_t bytes_within(const char *name, const char *text) {
    int64_t bytes;
    accept(lull_parse_bytes(name, text, &bytes));
    // Less than one tree is most likely a size in megabytes that lacks its unit.
    if ((bytes && bytes < 1024) || bytes > INT64_C(1) << 40)
        die_usage("%s: %s is neither 0 nor from 1K to 1T; give a unit, as in 64M", name, text);
    return bytes;
}

// Unlike a size, 20k requests are 20,000.
static double rate_of(const char *text) {
    char *rest;
    double rate = strtod(text, &rest);
    if (*rest == 'k' || *rest == 'K' || *rest == 'M') rate *= *rest++ == 'M' ? 1e6 : 1e3;
    if (rest == text || (*rest && strcmp(rest, "/s") != 0) || !(rate >= 1 && rate <= 1e8))
        die_usage("rate: \"%s\" is not a number of requests a second from 1 to 100M, such as 5000 or 20k", text);
    return rate;
}

// False if name is not one of the workload's.
static bool set_workload(workload *load, const char *name, const char *text) {
    if (lull_word_in(name, "threads")) {
        load->threads = count_within(name, text, MOST_THREADS);
    } else if (lull_word_in(name, "rate")) {
        load->rate = rate_of(text);
    } else if (lull_word_in(name, "live")) {
        load->live_bytes = bytes_within(name, text);
    } else if (lull_word_in(name, "allocate")) {
        load->request_bytes = bytes_within(name, text);
    } else if (lull_word_in(name, "survival")) {
        accept(lull_parse_real(name, text, &load->survival));
        if (load->survival > 1) die_usage("survival: %s is not a share from 0 to 1, such as 0.05 or 5%%", text);
    } else if (lull_word_in(name, "arrivals")) {
        if (!lull_word_in(text, "poisson even")) die_usage("arrivals: \"%s\" is neither poisson nor even", text);
        load->even_arrivals = lull_word_in(text, "even");
    } else if (lull_word_in(name, "wait")) {
        if (!lull_word_in(text, "auto spin sleep")) die_usage("wait: \"%s\" is not auto, spin or sleep", text);
        load->wait = lull_word_in(text, "auto") ? WAIT_AUTO : lull_word_in(text, "spin") ? WAIT_SPIN : WAIT_SLEEP;
    } else if (lull_word_in(name, "stall")) {
        load->stall_ns = time_within(name, text, 0);
    } else if (lull_word_in(name, "duration")) {
        load->duration_ns = time_within(name, text, LULL_MS);
    } else if (lull_word_in(name, "warmup")) {
        load->warmup_ns = time_within(name, text, 0);
    } else {
        return false;
    }
    return true;
}

static char *trimmed(const char *text, size_t length) {
    for (; length && *text == ' '; length--) text++;
    while (length && text[length - 1] == ' ') length--;
    return format_text("%.*s", (int)length, text);
}

// Whether a list reads as well as one number with a comma in it: 2,500 or 10,000, or 1,5G with a decimal comma.
static bool may_be_one_number(const char *name, const char *list) {
    for (const char *comma = list; (comma = strchr(comma + 1, ','));)
        if (isdigit((unsigned char)comma[-1]) && comma[1] == '0' && isdigit((unsigned char)comma[2])) return true;
    size_t first = strspn(list, DIGITS);
    if (first < 1 || first > 2 || list[0] == '0' || list[first] != ',' || strchr(list + first + 1, ',')) return false;
    size_t second = strspn(list + first + 1, DIGITS);
    char after = list[first + 1 + second];
    if (!second || after == '.' || lull_word_in(name, "workers") || (lull_word_in(name, "threads") && first == 2))
        return false;
    return second == 3 || isalpha((unsigned char)after);
}

// Takes name, which is allocated.
static void add_factor(plan *made, char *name, const char *list) {
    list += strspn(list, " ");
    if (*list && may_be_one_number(name, list))
        die_usage("%s: %s may be one number or a list; write a number with no comma, as in 2500 or 1.5G, and such a "
                  "list with a space, as in '2, 500'",
                  name, list);
    EACH (other, made->factors)
        if (strcasecmp(other->name, name) == 0) die_usage("%s is varied twice; give all its values in one list", name);
    if (made->factors.count == MOST_FACTORS) die_usage("at most %d things can vary at once", MOST_FACTORS);
    factor *added = PUSH(made->factors);
    added->name = name;
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ",");
        if (memchr(list, '=', length)) die_usage("--vary takes one name; give \"%s\" a --vary of its own", list);
        *PUSH(added->values) = trimmed(list, length);
    }
    if (!added->values.count) die_usage("%s has no values; write, say, --vary pacing=on,off", name);
}

static void append(char **text, const char *separator, char *more) {
    char *joined = format_text("%s%s%s", *text, **text && *more ? separator : "", more);
    free(*text);
    free(more);
    *text = joined;
}

static void take_option(plan *made, workload *load, int letter, const char *name, const char *value) {
    const char *equals = strchr(value, '=');
    if (letter == 'w' && strchr(value, ','))
        add_factor(made, format_text("%s", name), value);
    else if (letter == 'w')
        set_workload(load, name, value);
    else if (letter == 's')
        append(&made->settings, " ", format_text("%s", value));
    else if (letter == 'v' && equals)
        add_factor(made, trimmed(value, (size_t)(equals - value)), equals + 1);
    else if (letter == 'v')
        die_usage("--vary %s has no values; write, say, --vary pacing=on,off", value);
    else if (letter == 'r')
        made->repeats = count_within("repeats", value, MOST_REPEATS);
    else
        accept(lull_parse_count("seed", value, &made->seed));
}

static int64_t core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

static void check_settings(const char *text) {
    lull_settings settings;
    accept(lull_settings_create(&settings, text, NULL));
    if (settings.trace[0]) die_usage("trace cannot be set: each configuration's trace goes to the output directory");
}

// The index counts through the factors' values, the last factor fastest.
static configuration configuration_at(const plan *made, workload load, size_t index, size_t total, bool collector) {
    configuration one = {.label = format_text("%s", collector ? "" : "no collector"),
                         .settings = collector ? format_text("%s", made->settings) : NULL};
    for (size_t i = 0; i < made->factors.count; i++) {
        const factor *varied = &made->factors.items[i];
        total /= varied->values.count;
        const char *value = varied->values.items[index / total % varied->values.count];
        bool is_setting = !set_workload(&load, varied->name, value);
        if (!collector && (is_setting || lull_word_in(varied->name, "live survival"))) continue;
        if (is_setting) append(&one.settings, " ", format_text("%s=%s", varied->name, value));
        append(&one.label, " ", format_text("%s=%s", varied->name, value));
        one.values[i] = value;
    }
    if (!one.label[0]) append(&one.label, "", format_text("%s", made->settings[0] ? made->settings : "defaults"));
    if (collector) check_settings(one.settings);
    // Spinning keeps the kernel's wake-up out of the figures, but only while it leaves the collector a core.
    if (load.wait == WAIT_AUTO) load.wait = load.threads < core_count() ? WAIT_SPIN : WAIT_SLEEP;
    if (load.rate * (double)load.duration_ns / 1e9 < 1)
        die_usage("at rate %g, no request arrives in a duration of %s", load.rate, TIME(load.duration_ns));
    one.load = load;
    return one;
}

// Configurations that differ only in what the collector sees share one measurement of noise.
static size_t add_noise(plan *made, configuration noise) {
    for (size_t i = 0; i < made->configurations.count; i++) {
        const configuration *other = &made->configurations.items[i];
        if (other->settings || strcmp(other->label, noise.label) != 0) continue;
        free(noise.label);
        return i;
    }
    noise.noise = made->configurations.count;
    *PUSH(made->configurations) = noise;
    return noise.noise;
}

static void expand(plan *made, workload load) {
    size_t total = 1;
    EACH (varied, made->factors) {
        total *= varied->values.count;
        if (total > MOST_CONFIGURATIONS) die_usage("a sweep has at most %d configurations", MOST_CONFIGURATIONS);
    }
    for (size_t i = 0; i < total; i++) {
        configuration one = configuration_at(made, load, i, total, true);
        *PUSH(made->configurations) = one;
    }
    for (size_t i = 0; i < total; i++) {
        size_t noise = add_noise(made, configuration_at(made, load, i, total, false));
        made->configurations.items[i].noise = noise;
    }
}

// "x.html" names the page, and puts the other files in x/.
static void set_output(plan *made, const char *output) {
    size_t length = strlen(output), suffix = strlen(".html");
    if (!length) die_usage("--output needs a directory");
    while (length > 1 && output[length - 1] == '/') length--;
    bool is_page = length > suffix && strcasecmp(output + length - suffix, ".html") == 0;
    made->directory = format_text("%.*s", (int)(is_page ? length - suffix : length), output);
    made->page = format_text(is_page ? "%s.html" : "%s/report.html", made->directory);
}

plan plan_parse(int count, char **arguments) {
    const char *environment = getenv("LULL_SETTINGS"), *output = "lull-lab-results";
    plan made = {.settings = format_text("%s", environment ? environment : ""), .repeats = 3, .seed = 1};
    workload load = {.threads = (int64_t)fmin(fmax((double)core_count() / 2, 1), 4),
                     .live_bytes = 64 << 20,
                     .request_bytes = 32 << 10,
                     .rate = 5000,
                     .survival = 0.2, // enough that a generational heap runs a full cycle in each trial
                     .duration_ns = 3 * LULL_SECOND,
                     .warmup_ns = 500 * LULL_MS};
    optind = 0;
    for (int letter, index = 0; (letter = getopt_long(count, arguments, ":o:q", OPTIONS, &index)) != -1;) {
        if (letter == ':') die_usage("%s needs a value", arguments[optind - 1]);
        if (letter == '?' && optopt && arguments[optind - 1][1] != '-') die_usage("unknown option -%c", optopt);
        if (letter == '?')
            die_usage("unknown option %s; a heap setting goes in --set or --vary", arguments[optind - 1]);
        if (letter == 'o')
            output = optarg;
        else if (letter == 'q')
            made.quiet = true;
        else
            take_option(&made, &load, letter, OPTIONS[index].name, optarg);
    }
    if (optind < count)
        die_usage("unexpected \"%s\"; a list with spaces needs quotes, and a setting goes in --set or --vary",
                  arguments[optind]);
    expand(&made, load);
    set_output(&made, output);
    return made;
}

void plan_free(plan *made) {
    EACH (varied, made->factors) {
        EACH (value, varied->values) free(*value);
        free(varied->values.items);
        free(varied->name);
    }
    EACH (one, made->configurations) {
        free(one->label);
        free(one->settings);
    }
    free(made->factors.items);
    free(made->configurations.items);
    free(made->settings);
    free(made->directory);
    free(made->page);
}
