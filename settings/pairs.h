// Splits settings text into name=value pairs. It knows no name and reads no value.
#ifndef LULL_SETTINGS_PAIRS_H
#define LULL_SETTINGS_PAIRS_H

#include <limits.h>
#include <lull/base.h>

typedef struct {
    char name[64];        // a longer one is cut short, and is no setting's name anyway
    char value[PATH_MAX]; // without its quotes
    bool is_quoted;
} lull_pair;

// Moves *text past commas, semicolons, white space and byte-order marks. Returns whether anything is left.
bool lull_pairs_remain(const char **text);

// Reads the pair at *text, and moves past it.
lull_result lull_pairs_next(const char **text, lull_pair *out);

#endif
