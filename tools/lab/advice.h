// A recording in plain words. The caller frees each text, which is not markup and may hold anybody's names.
#ifndef LULL_TOOLS_LAB_ADVICE_H
#define LULL_TOOLS_LAB_ADVICE_H

#include "blame.h"

char *explain_delay(const recording *run, found_slice found);
char *explain_span(const recording *run, found_slice found); // the collector's part in it
char *explain_shares(const blame *of);                       // in percent
char *explain_group(const span_group *group);                // on several lines
char *explain_run(const recording *run);                     // what dominates
char *advise(const recording *run);                          // what to try

#endif
