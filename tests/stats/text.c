#include "stats/text.h"

#include "tests/support/test.h"

static void assert_quoted(const char *string, lull_quoting quoting, const char *wanted) {
    lull_text text = {0};
    lull_text_quote(&text, string, quoting);
    cr_assert_str_eq(text.bytes, wanted);
    lull_text_free(&text);
}

Test(text, quotes_for_json_and_prometheus) {
    assert_quoted("a\"b\\c\nd\te", LULL_QUOTE_JSON, "\"a\\\"b\\\\c\\nd\\u0009e\"");
    assert_quoted("a\"b\\c\nd\te", LULL_QUOTE_PROMETHEUS, "\"a\\\"b\\\\c\\nd�e\"");
    assert_quoted("é线🙂", LULL_QUOTE_JSON, "\"é线🙂\"");
}

Test(text, replaces_what_is_not_utf8) {
    assert_quoted("caf\xE9", LULL_QUOTE_JSON, "\"caf�\"");
    assert_quoted("\xC0\xAF", LULL_QUOTE_JSON, "\"��\"");           // overlong
    assert_quoted("\xED\xA0\x80", LULL_QUOTE_JSON, "\"���\"");      // a surrogate
    assert_quoted("\xF4\x90\x80\x80", LULL_QUOTE_JSON, "\"����\""); // past U+10FFFF
}

Test(text, escapes_what_cannot_be_seen_in_fixed_room) {
    char bytes[24];
    lull_text text = lull_text_in(bytes, sizeof bytes);
    lull_text_visible(&text, "\"\xEF\xBB\xBF\xC2\x9B\n");
    cr_assert_str_eq(bytes, "\"\\ufeff\\u009b\\n");
    lull_text_add(&text, "more than fits");
    cr_assert(text.failed && text.bytes == bytes && strlen(bytes) == 15);
}

Test(text, writes_fixed_point_exactly) {
    lull_text text = {0};
    const int64_t values[] = {0, 7, -1500, INT64_MIN};
    for (size_t i = 0; i < 4; i++) {
        lull_text_fixed(&text, values[i], 3);
        lull_text_add(&text, " ");
    }
    lull_text_fixed(&text, 0, 0);
    cr_assert_str_eq(text.bytes, "0.000 0.007 -1.500 -9223372036854775.808 0");
    lull_text_free(&text);
}

static void assert_figure(lull_figure figure, const char *wanted) { cr_assert_str_eq(figure.text, wanted); }

Test(text, rounds_figures_to_three_digits) {
    assert_figure(lull_figure_ns(0), "0 ns");
    assert_figure(lull_figure_ns(999), "999 ns");
    assert_figure(lull_figure_ns(1050), "1.05 us");
    assert_figure(lull_figure_ns(9999), "10.0 us");
    assert_figure(lull_figure_ns(999700), "1.00 ms");
    assert_figure(lull_figure_ns(INT64_C(7200000000000)), "7200 s");
    assert_figure(lull_figure_bytes(48 << 20), "48.0 MiB");
    assert_figure(lull_figure_bytes(-1536), "-1.50 KiB");
    assert_figure(lull_figure_bytes(INT64_MAX), "8.00 EiB");
}
