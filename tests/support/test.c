#include "tests/support/test.h"

#include <stdio.h>
#include <unistd.h>

void check_failed(const char *file, int line, const char *condition) {
    dprintf(STDERR_FILENO, "%s:%d: CHECK failed: %s\n", file, line, condition);
    abort();
}

uint64_t random_seed(void) {
    const char *text = getenv("LULL_TEST_SEED");
    if (!text) return 1;
    char *end;
    uint64_t seed = strtoull(text, &end, 0);
    cr_assert(*text && !*end, "LULL_TEST_SEED=%s is not a whole number", text);
    return seed;
}

// SplitMix64: every seed, 0 too, gives a good sequence.
uint64_t random_next(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}
