// The layout that the inline paths read, by name.
#include <lull/jit.h>
#include <lull/roots.h>
#include <string.h>

#include "base/error.h"

static const struct {
    const char *name;
    int64_t value;
} CONSTANTS[] = {
    {"thread.poll", offsetof(lull_thread_head, poll)},
    {"thread.row_count", offsetof(lull_thread_head, row_count)},
    {"thread.rows", offsetof(lull_thread_head, rows)},
    {"thread.filter", offsetof(lull_thread_head, filter)},
    {"thread.first_granule", offsetof(lull_thread_head, first_granule)},
    {"thread.granule_count", offsetof(lull_thread_head, granule_count)},
    {"thread.sides", offsetof(lull_thread_head, sides)},
    {"thread.newborn_tag", offsetof(lull_thread_head, newborn_tag)},
    {"thread.card_bias", offsetof(lull_thread_head, card_bias)},
    {"thread.uncarded", offsetof(lull_thread_head, uncarded)},
    {"thread.card_stamp", offsetof(lull_thread_head, card_stamp)},
    {"thread.frames", offsetof(lull_thread_head, frames)},
    {"thread.finalizers_due", offsetof(lull_thread_head, finalizers_due)},
    {"run.cursor", offsetof(lull_run, cursor)},
    {"run.limit", offsetof(lull_run, limit)},
    {"run.bytes", sizeof(lull_run)},
    {"frame.below", offsetof(lull_frame, below)},
    {"frame.slots", offsetof(lull_frame, slots)},
    {"frame.count", offsetof(lull_frame, count)},
    {"frame.bytes", sizeof(lull_frame)},
    {"inline_max_bytes", LULL_INLINE_MAX_BYTES},
    {"granule_shift", __builtin_ctz(LULL_GRANULE_BYTES)},
    {"card_shift", __builtin_ctz(LULL_CARD_BYTES)},
    {"filter_shift", __builtin_ctz(LULL_FILTER_SPAN_BYTES)},
    {"filter_mask", LULL_FILTER_BYTES - 1},
};

const char *lull_jit_constant_name(size_t index) {
    return index < sizeof CONSTANTS / sizeof *CONSTANTS ? CONSTANTS[index].name : NULL;
}

int64_t lull_jit_constant(const char *name) {
    for (size_t i = 0; name && lull_jit_constant_name(i); i++)
        if (strcmp(CONSTANTS[i].name, name) == 0) return CONSTANTS[i].value;
    lull_fail(LULL_INVALID, "lull_jit_constant: \"%.100s\": accepted are the names that lull_jit_constant_name lists",
              name ? name : "(NULL)");
    return -1;
}
