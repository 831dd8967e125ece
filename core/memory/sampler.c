#include "core/memory/sampler.h"

#include "base/clock.h"
#include "base/hash.h"

static size_t draw_below(lull_sampler *sampler, size_t bound) {
    if (!sampler->random) sampler->random = lull_hash((uint64_t)lull_now_ns()) ^ (uintptr_t)sampler;
    return (lull_hash(++sampler->random) >> 16) % bound;
}

size_t lull_sampler_pass(lull_sampler *sampler, lull_sample_stream *stream, size_t period, size_t object_bytes) {
    if (object_bytes >= period) {
        sampler->weight = object_bytes;
        return 0;
    }
    for (sampler->weight = 0; stream->gap < object_bytes;) {
        sampler->weight += stream->stretch;
        size_t drawn = draw_below(sampler, period);
        *stream = (lull_sample_stream){stream->gap + stream->rest + drawn, period - drawn, period};
    }
    stream->gap -= object_bytes;
    if (stream->gap >= UINT16_MAX) return UINT16_MAX; // more than any run, which spares the division
    return stream->gap - stream->gap % object_bytes;
}
