// An allocation profile as plain data, and its file: pprof's profile.proto, compressed with gzip.
#ifndef LULL_STATS_PPROF_H
#define LULL_STATS_PPROF_H

#include "stats/catalogue.h"

enum { LULL_MOST_FRAMES = 64, LULL_MOST_FRAME_NAME_BYTES = 255 };

// A site is a type and a call stack. Its key ends after the frames that it has.
#define LULL_SOURCE_FRAME (UINT64_C(1) << 63)
typedef struct {
    const char *type;                  // the type's own copy of its name
    uint64_t frames[LULL_MOST_FRAMES]; // the innermost first: an address, or LULL_SOURCE_FRAME and a frame's number
} lull_site_key;

static inline size_t lull_site_key_bytes(size_t depth) {
    return offsetof(lull_site_key, frames) + depth * sizeof(uint64_t);
}

// A runtime's own frame. Its key ends after the names.
typedef struct {
    int line;
    char names[2 * (LULL_MOST_FRAME_NAME_BYTES + 1)]; // of the function and then the file, each terminated
} lull_frame_key;

typedef struct {
    double objects;
    int64_t bytes;
} lull_amount;

typedef struct {
    lull_amount allocated, in_use;
} lull_site_totals;

typedef struct {
    lull_catalogue sites, frames;
    lull_page_list totals; // by site
    int64_t period_bytes, start_ns;
    int64_t lost_bytes; // sampled when there was no memory to note it
} lull_profile_data;

void lull_profile_data_free(lull_profile_data *data);

// Returns 0 or an errno. It uses malloc and the loader.
int lull_pprof_write(const lull_profile_data *data, int fd);

#endif
