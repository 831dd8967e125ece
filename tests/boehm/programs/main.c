#include <stdio.h>
#include <unistd.h>

#include "case.h"

enum { MOST_CASES = 64, WITNESS_BYTES = 40, TIMEOUT_S = 60 };

static struct {
    const char *name;
    void (*run)(void);
} cases[MOST_CASES];
static size_t case_count;

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: %s\n", file, line, condition);
    _exit(1);
}

void add_case(const char *name, void (*run)(void)) {
    CHECK(case_count < MOST_CASES);
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void churn(void) {
    for (int round = 0; round < 2; round++) {
        GC_clear_stack(NULL);
        GC_gcollect();
        for (int i = 0; i < 20 * MANY; i++) memset(GC_MALLOC_ATOMIC(WITNESS_BYTES), 0xdd, WITNESS_BYTES);
    }
}

void *new_witness(void) { return memset(GC_MALLOC_ATOMIC(WITNESS_BYTES), 'w', WITNESS_BYTES); }

bool is_intact(const void *witness) {
    const char *bytes = witness;
    return GC_base((void *)(uintptr_t)witness) && bytes[0] == 'w' && memcmp(bytes, bytes + 1, WITNESS_BYTES - 1) == 0;
}

void count_finalized(void *object, void *counter) {
    (void)object;
    ++*(int *)counter;
}

int main(int argc, char **argv) {
    alarm(TIMEOUT_S);
    for (size_t i = 0; i < case_count; i++) {
        if (argc < 2) puts(cases[i].name);
        if (argc < 2 || strcmp(argv[1], cases[i].name) != 0) continue;
        cases[i].run();
        return 0;
    }
    return argc > 1;
}
