// Finalizers and disappearing links.
#include "case.h"

#include <fcntl.h>
#include <gc/javaxfc.h>
#include <sys/resource.h>
#include <unistd.h>

typedef void registrar(void *object, GC_finalization_proc fn, void *data, GC_finalization_proc *old_fn,
                       void **old_data);

static int firsts, seconds;

static void check_second_is_intact(void *first, void *counter) {
    CHECK(is_intact(*(void **)first));
    count_finalized(first, counter);
}

// Drops pairs in which the first points at the second, and runs the finalizers of one cycle.
static void drop_pairs(registrar *register_first, registrar *register_second, bool points_at_self) {
    GC_INIT();
    GC_set_finalize_on_demand(1);
    GC_disable();
    for (int i = 0; i < MANY; i++) {
        void **first = GC_MALLOC(2 * sizeof *first);
        first[0] = new_witness();
        first[1] = points_at_self ? first : NULL;
        register_first(first, check_second_is_intact, &firsts, NULL, NULL);
        register_second(first[0], count_finalized, &seconds, NULL, NULL);
    }
    GC_enable();
    GC_gcollect();
    CHECK(!firsts && !seconds);
    GC_invoke_finalizers();
    CHECK(!GC_should_invoke_finalizers());
}

static void expect_in_order(void) {
    CHECK(firsts > MOST && !seconds);
    churn();
    CHECK(GC_should_invoke_finalizers() && GC_invoke_finalizers() > MOST && seconds > MOST);
}

CASE(ordered_finalizers_wait_for_those_that_point_at_them) {
    drop_pairs(GC_register_finalizer, GC_register_finalizer, false);
    expect_in_order();
}

CASE(pointers_to_self_may_be_ignored) {
    drop_pairs(GC_register_finalizer_ignore_self, GC_register_finalizer, true);
    expect_in_order();
}

CASE(unordered_finalizers_run_together) {
    drop_pairs(GC_register_finalizer_no_order, GC_register_finalizer_no_order, true);
    CHECK(firsts > MOST && seconds > MOST);
}

CASE(the_last_finalizers_wait_for_unordered_ones) {
    drop_pairs(GC_register_finalizer_no_order, GC_register_finalizer_unreachable, false);
    expect_in_order();
}

static int warnings;
static void count_warning(char *format, GC_word argument) { (void)format, (void)argument, warnings++; }

CASE(an_ordered_finalizer_in_a_cycle_never_runs) {
    GC_set_warn_proc(count_warning);
    drop_pairs(GC_register_finalizer, GC_register_finalizer, true);
    CHECK(!firsts && !seconds && warnings);
    GC_finalize_all();
    CHECK(firsts == MANY && seconds == MANY);
}

static void check_data(void *object, void *witness) {
    CHECK(is_intact(witness));
    count_finalized(object, &firsts);
}

static int notices;
static void count_notice(void) { notices++; }

CASE(a_finalizer_keeps_its_data_and_may_be_replaced) {
    GC_INIT();
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(count_notice);
    for (int i = 0; i < 2 * MANY; i++) {
        void *object = GC_MALLOC(1), *old_data = &old_data;
        GC_finalization_proc old_fn = check_data;
        GC_REGISTER_FINALIZER(object, count_finalized, &seconds, &old_fn, &old_data);
        CHECK(!old_fn && !old_data);
        GC_REGISTER_FINALIZER(object, i % 2 ? check_data : NULL, new_witness(), &old_fn, &old_data);
        CHECK(old_fn == count_finalized && old_data == &seconds);
    }
    churn();
    CHECK(notices && GC_invoke_finalizers() == firsts && firsts > MOST && firsts <= MANY && !seconds);
}

static void close_file(void *file, void *unused) { (void)unused, close(*(int *)file); }

CASE(lull_dropped_files_do_not_use_up_the_descriptors) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}) == 0);
    for (int i = 0; i < 20 * MANY; i++) {
        int *file = GC_MALLOC_ATOMIC(sizeof *file);
        CHECK((*file = open("/dev/null", O_RDONLY)) >= 0);
        GC_REGISTER_FINALIZER(file, close_file, NULL, NULL, NULL);
    }
}

static int count_cleared(void **links) {
    int count = 0;
    for (int i = 0; i < MANY; i++) count += !links[i];
    return count;
}

CASE(short_links_clear_before_finalizers_and_long_ones_after) {
    GC_INIT();
    GC_set_finalize_on_demand(1);
    void **shorts = malloc(MANY * sizeof *shorts), **longs = GC_MALLOC_ATOMIC(MANY * sizeof *longs),
         *kept = new_witness();
    for (int i = 0; i < MANY; i++) {
        longs[i] = shorts[i] = i ? new_witness() : kept;
        CHECK(GC_general_register_disappearing_link(&shorts[i], shorts[i]) == GC_SUCCESS);
        CHECK(GC_register_long_link(&longs[i], longs[i]) == GC_SUCCESS);
        GC_REGISTER_FINALIZER(longs[i], count_finalized, &firsts, NULL, NULL);
    }
    churn();
    CHECK(count_cleared(shorts) > MOST && !count_cleared(longs) && GC_invoke_finalizers() > MOST);
    churn();
    CHECK(count_cleared(longs) > MOST && shorts[0] == kept && longs[0] == kept && is_intact(kept));
}

CASE(links_move_and_go) {
    GC_INIT();
    void **from = GC_MALLOC_ATOMIC(MANY * sizeof *from), **to = GC_MALLOC_ATOMIC(MANY * sizeof *to);
    for (int i = 0; i < MANY; i++) {
        void *target = from[i] = to[i] = new_witness();
        CHECK(GC_general_register_disappearing_link(&from[i], target) == GC_SUCCESS);
        CHECK(GC_general_register_disappearing_link(&from[i], target) == GC_DUPLICATE);
        CHECK(GC_general_register_disappearing_link(&to[i], target) == GC_SUCCESS);
        CHECK(GC_move_disappearing_link(&from[i], &to[i]) == GC_DUPLICATE && GC_unregister_disappearing_link(&to[i]));
        CHECK(GC_move_disappearing_link(&from[i], &to[i]) == GC_SUCCESS && !GC_unregister_disappearing_link(&from[i]));
        CHECK(GC_move_disappearing_link(&from[i], &to[i]) == GC_NOT_FOUND);
    }
    churn();
    CHECK(count_cleared(to) > MOST && !count_cleared(from));
}

// Clearing such a link would write into whatever had taken its holder's place.
CASE(a_link_goes_with_its_holder) {
    GC_INIT();
    void *volatile target = GC_MALLOC(1);
    for (int i = 0; i < MANY; i++) GC_general_register_disappearing_link(new_witness(), target);
    churn();
    void **later = GC_MALLOC(50 * MANY * sizeof *later);
    for (int i = 0; i < 50 * MANY; i++) later[i] = new_witness();
    target = NULL;
    churn();
    for (int i = 0; i < 50 * MANY; i++) CHECK(is_intact(later[i]));
}
