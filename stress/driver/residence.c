#include "stress/driver/residence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sanitizer.h"
#include "stress/driver/run.h"
#include "threads/mutator/thread.h"

#if defined __SANITIZE_THREAD__ || defined UNDER_QEMU || LULL_ASAN
enum { IS_MEASURABLE = false };
#else
enum { IS_MEASURABLE = true };
#endif

// A tract that is marked for a huge page counts whole, though the kernel may have none to give.
#define ROUNDING_BYTES (INT64_C(4) << 20)

// What /proc has resident in the heap's range and its tables. The driver's own memory lies elsewhere.
static int64_t resident_bytes(const lull_arena *arena) {
    uintptr_t start = (uintptr_t)arena->base,
              end = (uintptr_t)(arena->tract_watch + arena->most_bytes / LULL_TRACT_BYTES);
    FILE *maps = fopen("/proc/self/smaps", "r");
    REQUIRE(maps, "the driver cannot read /proc/self/smaps");
    int64_t kib = 0;
    bool is_ours = false;
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        uintptr_t low = strtoul(line, &rest, 16);
        if (*rest == '-') is_ours = low >= start && low < end;
        if (is_ours && strncmp(line, "Rss:", 4) == 0) kib += strtol(line + 4, NULL, 10);
    }
    fclose(maps);
    return kib << 10;
}

// The collector may be paging in or giving back meanwhile, so the kernel's figure lies between two of Lull's.
void residence_check(const lull_thread *self) {
    if (!IS_MEASURABLE || atomic_load_explicit(&run.system_has_failed, memory_order_relaxed)) return;
    const lull_ledger *ledger = &self->allocator.memory->ledger;
    int64_t outside = lull_counter(&ledger->record_bytes) + lull_counter(&ledger->log_bytes);
    lull_stats before, after;
    lull_heap_stats(run.heap, &before);
    int64_t resident = resident_bytes(&self->allocator.memory->arena) + outside;
    lull_heap_stats(run.heap, &after);
    int64_t least = lull_least(before.committed_bytes, after.committed_bytes),
            most = lull_most(before.committed_bytes, after.committed_bytes);
    REQUIRE(resident - resident / 11 <= after.limit_bytes + ROUNDING_BYTES,
            "%lld bytes are resident under a limit of %lld", (long long)resident, (long long)after.limit_bytes);
    REQUIRE(resident <= most + most / 10 + ROUNDING_BYTES / 4 && resident >= least - least / 10 - ROUNDING_BYTES,
            "%lld bytes are resident, and committed_bytes is %lld", (long long)resident,
            (long long)after.committed_bytes);
}
