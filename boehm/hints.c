// Calls that only tune Boehm's collector or help it along. Their values read back, and change nothing. docs/boehm.md
// lists them.
#include "boehm/heap.h"

int GC_dont_expand, GC_use_entire_heap, GC_dont_precollect, GC_full_freq = 19;
GC_word GC_non_gc_bytes, GC_max_retries;
unsigned long GC_time_limit = GC_TIME_UNLIMITED;

static unsigned long time_limit_ns;
static GC_word bytes_per_finalizer = 10000;
static size_t least_bytes = 1;
static int rate = 10, prior_attempts = 1, allows_manual_vdb;

BOEHM_ACCESSORS(int, dont_expand, GC_dont_expand)
BOEHM_ACCESSORS(int, dont_precollect, GC_dont_precollect)
BOEHM_ACCESSORS(int, full_freq, GC_full_freq)
BOEHM_ACCESSORS(GC_word, non_gc_bytes, GC_non_gc_bytes)
BOEHM_ACCESSORS(GC_word, max_retries, GC_max_retries)
BOEHM_ACCESSORS(unsigned long, time_limit, GC_time_limit)
BOEHM_ACCESSORS(GC_word, allocd_bytes_per_finalizer, bytes_per_finalizer)
BOEHM_ACCESSORS(size_t, min_bytes_allocd, least_bytes)
BOEHM_ACCESSORS(int, rate, rate)
BOEHM_ACCESSORS(int, max_prior_attempts, prior_attempts)
BOEHM_ACCESSORS(int, manual_vdb_allowed, allows_manual_vdb)

void GC_set_time_limit_tv(struct GC_timeval_s limit) {
    GC_set_time_limit(limit.tv_ms);
    BOEHM_SET(time_limit_ns, limit.tv_nsec);
}

struct GC_timeval_s GC_get_time_limit_tv(void) {
    return (struct GC_timeval_s){GC_get_time_limit(), BOEHM_GET(time_limit_ns)};
}

// No cycle is incremental, as on a platform where Boehm's cannot be, so no store needs reporting.
void GC_enable_incremental(void) { boehm_ensure_ready(); }
int GC_is_incremental_mode(void) { return 0; }
int GC_incremental_protection_needs(void) { return GC_PROTECTS_NONE; }
void GC_start_incremental_collection(void) {}
void GC_change_stubborn(const void *object) { (void)object; }
void GC_end_stubborn_change(const void *object) { (void)object; }
void GC_ptr_store_and_dirty(void *slot, const void *value) { *(const void **)slot = value; }

// Every displacement within an object's first page is valid.
void GC_register_displacement(size_t bytes) { (void)bytes; }

// Every fork is handled, and an alternate stack is found unasked.
void GC_set_handle_fork(int mode) { (void)mode; }
void GC_atfork_prepare(void) {}
void GC_atfork_parent(void) {}
void GC_atfork_child(void) {}

void GC_register_altstack(void *stack, GC_word stack_bytes, void *alternate, GC_word alternate_bytes) {
    (void)stack, (void)stack_bytes, (void)alternate, (void)alternate_bytes;
}

void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe) { (void)kind, (void)describe; }
void GC_push_finalizer_structures(void) {}
void GC_noop1(GC_word word) { (void)word; }
void GC_deinit(void) {}
