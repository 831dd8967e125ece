#include "stress/driver/scenario.h"

SCENARIO(.name = "graph", .summary = "only the ordinary steps: every layout, store and kind of root")
