#include "stress/driver/scenario.h"

SCENARIO(.name = "mixed", .summary = "the steps of all the others together, but for limit's", .mixes_all = true,
         .boxes_words = true)
