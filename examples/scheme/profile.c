// What a program needs to study its own latency and memory: spans, Scheme's frames in profiles, and snapshots.
#include "scheme.h"

// The prelude has no locations, so what it allocates is put down to the nearest call from the program.
static size_t add_frame(lull_source_frame *frame, const code *at) {
    if (!at || !at->where) return 0;
    const pair *where = untag(at->where);
    *frame = (lull_source_frame){at->owner ? symbol_name(at->owner) : "top level", string_of(where->car)->bytes,
                                 (int)integer_of(where->cdr)};
    return 1;
}

// GC: runs inside an allocation, so it only reads. Lull copies the names before the next safepoint.
size_t read_call_stack(void *data, lull_source_frame *frames, size_t most) {
    enum { MOST_WORDS = 4096 }; // a deep recursion in the prelude would make every sample slow
    const interp *t = data;
    size_t count = add_frame(frames, t->roots.pc);
    for (size_t i = t->height; i-- > 0 && count < most && t->height - i < MOST_WORDS;)
        if (is(CODE, t->stack[i])) count += add_frame(&frames[count], untag(t->stack[i]));
    return count;
}

// For with-span, in the prelude. The span is kept in the heap, and gets its name only at its end.
PRIMITIVE(span_begin, "%span-begin", 0, 0) {
    lull_span *span = allocate(t, runtime.bytes, sizeof *span);
    *span = lull_span_begin(t->gc, NULL);
    return tag(INTERNAL, span);
}
PRIMITIVE(span_end, "%span-end", 2, 2) {
    lull_span span = *(lull_span *)expect(t, INTERNAL, arg[0]);
    span.name = expect_c_string(t, arg[1]);
    lull_span_end(t->gc, span);
    return NOTHING;
}

PRIMITIVE(write_snapshot, "gc-snapshot", 1, 1) {
    if (lull_snapshot_write(t->gc, expect_c_string(t, arg[0])) != LULL_OK) fail(t, "%s", lull_last_error());
    return NOTHING;
}
