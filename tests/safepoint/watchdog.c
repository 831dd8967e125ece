// The watchdog, on a world with no heap: it names each thread that is late, and only those, and says for how long.
#include "safepoint/member.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

enum { PATIENCE_MS = 20 };

static lull_world world;
static _Atomic int duties_done;

static void do_nothing(void *data) { (void)data; }

static void count_duty(lull_member *member) {
    (void)member;
    duties_done++;
}

static void *make_pause(void *data) {
    lull_world_pause(&world, do_nothing, data, count_duty);
    return NULL;
}

static void *make_handshake(void *data) {
    lull_world_handshake(&world, count_duty);
    return data;
}

// Reads one report, which must be about the laggard, and returns the time in it.
static long reported_ms(FILE *reports, const char *request) {
    char line[1024], start[256];
    snprintf(start, sizeof start, "lull: watchdog: thread \"lag\\ngard\" (tid %d) has held up a %s for ", gettid(),
             request);
    CHECK(fgets(line, sizeof line, reports));
    if (strncmp(line, start, strlen(start)) != 0) return -1;
    char *unit;
    long time = strtol(line + strlen(start), &unit, 10);
    return strncmp(unit, " ms;", 4) == 0 ? time : -1;
}

// This thread is both members: one that rests in the native state, and one that is managed and does not poll.
static void hold_up(void *(*make)(void *), const char *request) {
    lull_member resting, laggard;
    uint32_t states[2];
    lull_world_init(&world, 2);
    world.watchdog.patience_ns = PATIENCE_MS * LULL_MS;
    world.watchdog.waiters = 1;
    lull_member_join(&resting, &world, &states[0], "resting");
    lull_member_join(&laggard, &world, &states[1], "lag\ngard");
    lull_member_turn_managed(&laggard);

    int ends[2], saved = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    FILE *reports = fdopen(ends[0], "r");
    int64_t start_ns = lull_now_ns();
    pthread_t coordinator;
    CHECK(reports && pthread_create(&coordinator, NULL, make, NULL) == 0);
    long first_ms = reported_ms(reports, request), second_ms = reported_ms(reports, request);
    int64_t elapsed_ms = (lull_now_ns() - start_ns) / LULL_MS;
    lull_member_poll(&laggard);
    CHECK(pthread_join(coordinator, NULL) == 0 && dup2(saved, STDERR_FILENO) >= 0);
    fclose(reports);

    cr_assert_geq(first_ms, PATIENCE_MS);
    cr_assert_geq(second_ms, first_ms + PATIENCE_MS);
    cr_assert_leq(second_ms, elapsed_ms);
    cr_assert_eq(duties_done, 2);
}

Test(watchdog, it_names_who_holds_up_a_stop_and_for_how_long) { hold_up(make_pause, "stop"); }

Test(watchdog, it_names_who_holds_up_a_handshake_and_for_how_long) { hold_up(make_handshake, "handshake"); }
