// The paths of the files that a heap writes.
#ifndef LULL_STATS_PATHS_H
#define LULL_STATS_PATHS_H

#include <limits.h>
#include <lull/base.h>

// The descriptor that "stdout" or "stderr" stands for, or -1 for the name of a file.
int lull_path_stream(const char *path);

// LULL_INVALID, naming both settings, if the paths lead to one file, whether or not it exists. Either may be empty.
lull_result lull_paths_check_apart(const char *name, const char *path, const char *other_name, const char *other);

// For a file that is written later: its absolute path. LULL_SYSTEM, naming the setting, if it could not be written now.
lull_result lull_path_for_later(char out[PATH_MAX], const char *name, const char *path);

// Puts a tag before the extension, so that viewers still know the file: run.json becomes run.TAG.json.
// False if that is too long.
bool lull_path_with_tag(char out[PATH_MAX], const char *path, const char *tag);

#endif
