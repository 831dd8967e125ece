#include "stats/histogram.h"

#include <pthread.h>
#include <string.h>

#include "tests/support/test.h"

static lull_histogram histogram;

static void assert_near(int64_t got, int64_t wanted) {
    cr_assert_leq(llabs(got - wanted), wanted / 100, "%lld is not within 1%% of %lld", (long long)got,
                  (long long)wanted);
}

Test(histogram, is_all_zero_when_empty) {
    lull_summary summary;
    lull_histogram_summarize(&histogram, &summary);
    cr_assert(!summary.count && !summary.total_ns && !summary.p50_ns && !summary.p999_ns && !summary.max_ns);
}

Test(histogram, takes_percentiles_by_nearest_rank) {
    // The 500th, 990th and 999th of 1,000 are each the last of their value.
    for (int i = 1; i <= 1000; i++) lull_histogram_add(&histogram, i <= 500 ? 10 : i <= 990 ? 20 : i <= 999 ? 30 : 40);
    lull_summary summary;
    lull_histogram_summarize(&histogram, &summary);
    lull_summary wanted = {1000, 500 * 10 + 490 * 20 + 9 * 30 + 40, 10, 20, 30, 40};
    cr_assert(memcmp(&summary, &wanted, sizeof wanted) == 0);
}

Test(histogram, is_within_one_percent_at_every_magnitude) {
    uint64_t random = random_seed();
    for (int bit = 0; bit < 62; bit++) {
        int64_t power = INT64_C(1) << bit;
        const int64_t values[] = {power - 1, power, power + 1, power + (int64_t)random_below(&random, (uint64_t)power)};
        for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
            memset(&histogram, 0, sizeof histogram);
            lull_histogram_add(&histogram, values[i]);
            lull_histogram_add(&histogram, INT64_C(1) << 62); // or the exact maximum would answer
            assert_near(lull_histogram_at_rank(&histogram, 1), values[i]);
        }
    }
}

Test(histogram, holds_the_extremes) {
    lull_histogram_add(&histogram, -5);
    lull_histogram_add(&histogram, INT64_MAX);
    cr_assert_eq(lull_histogram_at_rank(&histogram, 1), 0);
    cr_assert_eq(lull_histogram_at_rank(&histogram, 2), INT64_MAX);
}

enum { THREADS = 4, EACH_ADDS = 50000 };

static void *add_microseconds(void *unused) {
    for (int64_t i = 1; i <= EACH_ADDS; i++) lull_histogram_add(&histogram, i * 1000);
    return unused;
}

Test(histogram, loses_nothing_between_threads) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) cr_assert_eq(pthread_create(&threads[i], NULL, add_microseconds, NULL), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    lull_summary summary;
    lull_histogram_summarize(&histogram, &summary);
    cr_assert_eq(summary.count, THREADS * EACH_ADDS);
    cr_assert_eq(summary.total_ns, INT64_C(1000) * THREADS * EACH_ADDS * (EACH_ADDS + 1) / 2);
    cr_assert_eq(summary.max_ns, EACH_ADDS * 1000);
    assert_near(summary.p50_ns, EACH_ADDS * 500);
    assert_near(summary.p99_ns, EACH_ADDS * 990);
}
