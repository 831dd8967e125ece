// The index of free pages, against a plain search.
#include "core/memory/first_fit.h"

#include "tests/support/test.h"

enum { MOST_WORDS = 300 };
static uint64_t words[MOST_WORDS];

static bool is_free(size_t page) { return page / 64 < MOST_WORDS && words[page / 64] >> page % 64 & 1; }

static uint32_t plain_find(uint32_t count) {
    for (uint32_t page = 0, run = 0; page < MOST_WORDS * 64; page++) {
        run = is_free(page) ? run + 1 : 0;
        if (run == count) return page + 1 - count;
    }
    return LULL_NO_FIT;
}

Test(first_fit, finds_the_lowest_run_as_it_grows) {
    uint64_t random = random_seed();
    lull_first_fit fit = {0};
    cr_assert_eq(lull_fit_find(&fit, 1), LULL_NO_FIT);
    for (size_t step = 0; step < SCALED(6000, 1000); step++) {
        size_t used = 1 + step % 1000 * (MOST_WORDS - 1) / 1000, word = random_below(&random, used);
        const uint64_t choices[] = {
            0, UINT64_MAX, UINT64_MAX, random_next(&random), UINT64_MAX << step % 64, UINT64_MAX >> step % 64};
        CHECK(lull_fit_grow(&fit, used));
        lull_fit_set(&fit, word, words[word] = choices[random_below(&random, 6)]);

        uint32_t count = 1 + (uint32_t)random_below(&random, step % 2 ? 20 : 400), first = lull_fit_find(&fit, count);
        CHECK(first == plain_find(count));
        if (first == LULL_NO_FIT) continue;
        uint32_t run = lull_fit_run_from(&fit, first, UINT32_MAX);
        CHECK(run >= count && is_free(first + run - 1) && !is_free(first + run) &&
              lull_fit_run_from(&fit, first, count) == count);
        CHECK(lull_fit_run_before(&fit, first + run, UINT32_MAX) == run);
    }
    lull_fit_destroy(&fit);
}
