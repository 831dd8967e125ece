// Static data, ranges, pushed roots, and stacks of every kind.
#include "case.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10 };

static int finalized;

static void fill(void **slots) {
    for (int i = 0; i < MANY; i++)
        GC_REGISTER_FINALIZER(slots[i] = new_witness(), count_finalized, &finalized, NULL, NULL);
}

static void expect_kept(void **slots) {
    churn();
    for (int i = 0; i < MANY; i++) CHECK(is_intact(slots[i]) && !finalized);
}

static void expect_dropped(void) {
    churn();
    CHECK(finalized > MOST);
}

CASE(static_data_is_a_root_unless_excluded) {
    static void *slots[MANY];
    fill(slots);
    expect_kept(slots);
    GC_exclude_static_roots(slots, slots + MANY);
    expect_dropped();
}

CASE(a_library_is_a_root_while_it_is_loaded) {
    GC_INIT();
    GC_gcollect();
    void *library = dlopen("libplugin.so", RTLD_NOW);
    CHECK(library);
    void **slots = dlsym(library, "plugin_slots");
    fill(slots);
    expect_kept(slots);
    CHECK(dlclose(library) == 0);
    expect_dropped();
}

CASE(lull_the_environment_is_a_root) {
    GC_INIT();
    CHECK(environ[0]);
    environ[0] = new_witness();
    churn();
    churn();
    CHECK(is_intact(environ[0]));
}

CASE(a_range_is_a_root_until_it_is_removed) {
    GC_INIT();
    void **slots = calloc(MANY + 1, sizeof *slots);
    GC_add_roots(slots, slots + 1);
    GC_add_roots(slots, (char *)(slots + MANY) + 3);
    fill(slots);
    GC_remove_roots(slots + 1, slots + 2);
    expect_kept(slots);
    GC_remove_roots(slots, slots + MANY + 1);
    expect_dropped();
}

static void **pushed;
static GC_push_other_roots_proc push_before;
static _Thread_local bool is_main_thread;

static void push_slots(void) {
    CHECK(is_main_thread);
    GC_push_all(pushed, pushed + MANY / 2);
    GC_push_all_eager(pushed + MANY / 2, pushed + MANY);
    push_before();
}

CASE(a_hook_pushes_roots_on_the_thread_that_allocates) {
    GC_INIT();
    is_main_thread = true;
    pushed = calloc(MANY, sizeof *pushed);
    push_before = GC_get_push_other_roots();
    GC_set_push_other_roots(push_slots);
    fill(pushed);
    for (int i = 0; i < 100 * MANY; i++) CHECK(GC_MALLOC(500));
    expect_kept(pushed);
    GC_set_push_other_roots(push_before);
    expect_dropped();
}

CASE(without_interior_pointers_only_stacks_keep_an_object_from_deep_inside) {
    GC_set_all_interior_pointers(0);
    GC_INIT();
    char **deep = GC_MALLOC(MANY * sizeof *deep), *volatile local =
                                                      (char *)memset(GC_MALLOC_ATOMIC(20000), 'l', 20000) + 15000;
    for (int i = 0; i < MANY; i++) {
        GC_REGISTER_FINALIZER(deep[i] = memset(GC_MALLOC_ATOMIC(20000), 0, 20000), count_finalized, &finalized, NULL,
                              NULL);
        deep[i] += 15000;
    }
    expect_dropped();
    CHECK(*local == 'l' && GC_base(local) && deep[0] && GC_size(GC_MALLOC(16)) == 16);
}

static void keep_locals(void) {
    void *slots[MANY];
    fill(slots);
    expect_kept(slots);
}

static ucontext_t caller, coroutine;

static void run_on(void *stack) {
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, keep_locals, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
}

static char *new_stack(void) {
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

CASE(a_coroutine_declares_its_stack_bottom) {
    GC_INIT();
    struct GC_stack_base own;
    void *handle = GC_get_my_stackbottom(&own);
    char *stack = new_stack();
    GC_set_stackbottom(handle, &(struct GC_stack_base){stack + STACK_BYTES});
    run_on(stack);
    GC_set_stackbottom(NULL, &own);
    expect_dropped();
}

CASE(lull_a_coroutine_may_run_in_an_object_or_a_range) {
    void *volatile own = new_witness();
    void *stack = new_stack();
    GC_add_roots(stack, (char *)stack + STACK_BYTES);
    run_on(stack);
    run_on(GC_MALLOC_ATOMIC(STACK_BYTES));
    CHECK(is_intact(own));
}

static void keep_locals_in_handler(int number) { (void)number, keep_locals(); }

CASE(lull_a_handler_may_run_on_its_alternate_stack) {
    void *volatile own = new_witness();
    CHECK(sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = keep_locals_in_handler, .sa_flags = SA_ONSTACK}, NULL) ==
          0);
    CHECK(raise(SIGUSR1) == 0 && is_intact(own));
}

// These two must abort, and the check reads what they say.
CASE(refused_undeclared_stack) {
    GC_INIT();
    run_on(new_stack());
}

CASE(refused_GC_stop_world_external) { GC_stop_world_external(); }
