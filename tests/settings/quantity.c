#include "settings/quantity.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef lull_result parser(const char *name, const char *text, int64_t *out);

static void reads(parser *parse, const char *text, int64_t expected) {
    int64_t value = -1;
    cr_assert_eq(parse("x", text, &value), LULL_OK, "%s", lull_last_error());
    cr_assert_eq(value, expected, "%s gave %" PRId64 ", not %" PRId64, text, value, expected);
}

static void refuses(parser *parse, const char *text, const char *reason) {
    int64_t value = -1;
    cr_assert_eq(parse("x", text, &value), LULL_INVALID, "\"%s\" gave %" PRId64, text, value);
    cr_assert_eq(value, -1);
    const char *error = lull_last_error();
    cr_assert(strncmp(error, "x: ", 3) == 0 && strstr(error, text) && strstr(error, reason), "%s", error);
}

Test(quantity, sizes_are_binary_however_they_are_spelled) {
    const char *spellings[] = {"64M",    "64m",  "64MB", "64mb",  "64MiB", "64Mi",
                               "64 MiB", "+64M", "064M", "64.0M", "65536K"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) reads(lull_parse_bytes, spellings[i], 64 << 20);
    reads(lull_parse_bytes, "1.5G", INT64_C(3) << 29);
    reads(lull_parse_bytes, ".5k", 512);
    reads(lull_parse_bytes, "0.1K", 102);
    reads(lull_parse_bytes, "2T", INT64_C(2) << 40);
    reads(lull_parse_bytes, "17 bytes", 17);
    reads(lull_parse_bytes, "0", 0);
}

Test(quantity, what_is_no_size_is_refused) {
    const char *texts[] = {"", "M", ".", "64X", "64MM", "64M5", "1.2.3M", "0x40", "1e6", "1.5", "1.000", "1.5B", "5ms"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) refuses(lull_parse_bytes, texts[i], "64MiB");
    refuses(lull_parse_bytes, "-1M", "negative");
    refuses(lull_parse_bytes, "1,5G", "comma");
    refuses(lull_parse_bytes, "0.0001K", "rounds down to 0");
}

Test(quantity, the_largest_value_is_read_and_the_next_is_refused) {
    reads(lull_parse_bytes, "9223372036854775807", INT64_MAX);
    refuses(lull_parse_bytes, "9223372036854775808", "too large");
    refuses(lull_parse_bytes, "18446744073709551617", "too large");
    reads(lull_parse_bytes, "8388607.9999999999999999T", INT64_MAX);
    refuses(lull_parse_bytes, "8388608T", "too large");
    reads(lull_parse_duration_ns, "9223372036.854775807s", INT64_MAX);
    refuses(lull_parse_duration_ns, "9223372036.854775808s", "too large");
}

Test(quantity, durations_need_a_unit_unless_they_are_zero) {
    reads(lull_parse_duration_ns, "7ns", 7);
    reads(lull_parse_duration_ns, "500us", 500000);
    reads(lull_parse_duration_ns, "500\u00b5s", 500000);
    reads(lull_parse_duration_ns, "500\u03bcs", 500000);
    reads(lull_parse_duration_ns, "5MS", 5000000);
    reads(lull_parse_duration_ns, "4.35 s", 4350000000);
    reads(lull_parse_duration_ns, "2min", 120000000000);
    reads(lull_parse_duration_ns, "1h", 3600000000000);
    reads(lull_parse_duration_ns, "0", 0);
    reads(lull_parse_duration_ns, "0.0", 0);
    refuses(lull_parse_duration_ns, "5", "5ms");
    refuses(lull_parse_duration_ns, "0.5", "5ms");
    refuses(lull_parse_duration_ns, "1m30s", "5ms");
    refuses(lull_parse_duration_ns, "-2s", "negative");
}

Test(quantity, counts_are_whole_and_have_no_unit) {
    reads(lull_parse_count, "100", 100);
    refuses(lull_parse_count, "1.5", "whole number");
    refuses(lull_parse_count, "1k", "whole number");
}

Test(quantity, reals) {
    const char *halves[] = {"0.5", ".5", "+0.50", "5e-1", "5E-1", "50%", "50 %"};
    for (size_t i = 0; i < sizeof halves / sizeof *halves; i++) {
        double value = 0;
        cr_assert_eq(lull_parse_real("x", halves[i], &value), LULL_OK, "%s", lull_last_error());
        cr_assert_eq(value, 0.5, "%s", halves[i]);
    }
    const char *others[] = {"", ".", "nan", "inf", "-0.5", "0x1p-1", "0,5", "0.5f", "1e", "1e999", "1e-999", "5%%"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        double value = 7;
        cr_assert_eq(lull_parse_real("x", others[i], &value), LULL_INVALID, "%s", others[i]);
        cr_assert_eq(value, 7);
        cr_assert(strstr(lull_last_error(), others[i]), "%s", lull_last_error());
    }
}

Test(quantity, switches) {
    const char *words[] = {"off", "ON", "False", "true", "NO", "Yes", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        bool value = i % 2 == 0;
        cr_assert_eq(lull_parse_switch("x", words[i], &value), LULL_OK);
        cr_assert_eq(value, i % 2 == 1, "%s", words[i]);
    }
    const char *others[] = {"", "o", "onn", "2", "on true"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        cr_assert_eq(lull_parse_switch("x", others[i], &(bool){false}), LULL_INVALID, "%s", others[i]);
}

Test(quantity, any_decimal_agrees_with_wide_arithmetic) {
    static const struct {
        parser *parse;
        const char *suffix;
        int64_t scale;
    } units[] = {{lull_parse_bytes, "K", 1 << 10},
                 {lull_parse_bytes, "GiB", 1 << 30},
                 {lull_parse_bytes, "tb", INT64_C(1) << 40},
                 {lull_parse_duration_ns, "us", 1000},
                 {lull_parse_duration_ns, "h", 3600000000000}};
    uint64_t random = random_seed();
    for (int round = 0; round < 20000; round++) {
        size_t u = random_below(&random, sizeof units / sizeof *units);
        uint64_t digits = random_next(&random), divisor = 10;
        digits >>= random_below(&random, 64);
        int places = 1 + (int)random_below(&random, 18);
        for (int i = 1; i < places; i++) divisor *= 10;

        char text[64];
        snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64 "%s", digits / divisor, places, digits % divisor,
                 units[u].suffix);
        __int128 exact = (__int128)digits * units[u].scale / divisor;
        int64_t value;
        bool read = units[u].parse("x", text, &value) == LULL_OK;
        bool fits = exact <= INT64_MAX && (exact > 0 || digits == 0);
        if (read != fits || (read && value != exact)) cr_assert_fail("%s, with seed %" PRIu64, text, random_seed());
    }
}
