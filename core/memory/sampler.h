// Chooses the objects that a profile samples.
//
// The bytes that a thread allocates of one shape are cut into stretches of a period, and one byte of each is drawn at
// random. An object stands for the stretches whose bytes fall in it. So every byte has the same chance whatever rhythm
// the program has, and a total is out by less than a period for each shape. A run ends just before a sampled cell,
// which leaves the inline path as it is.
//
// Threads: as the allocator.
#ifndef LULL_CORE_MEMORY_SAMPLER_H
#define LULL_CORE_MEMORY_SAMPLER_H

#include <stddef.h>
#include <stdint.h>

// All zero has not begun.
typedef struct {
    size_t gap;     // from the next cell to the next drawn byte
    size_t rest;    // from that byte to the end of its stretch
    size_t stretch; // the length of that
} lull_sample_stream;

typedef struct {
    uint64_t random;
    size_t weight; // the bytes that the object just made stands for; 0 unless it is sampled
    lull_sample_stream large;
} lull_sampler;

// For the next object of a stream: sets the weight. Returns how many bytes after it may go without another call.
size_t lull_sampler_pass(lull_sampler *sampler, lull_sample_stream *stream, size_t period, size_t object_bytes);

#endif
