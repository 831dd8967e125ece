// Makes each run in a process of its own, so that a crash, a sanitizer's report and a hang all end in a report.
#ifndef LULL_STRESS_DRIVER_SUPERVISOR_H
#define LULL_STRESS_DRIVER_SUPERVISOR_H

#include <stdio.h>

#include "stress/driver/run.h"

// Calls body in a child, which follows run.plan, and adds its work to total. A child that finishes no audit
// for timeout_ns is hung. False, with the reason on standard error, unless it exits with 0.
bool supervise(void (*body)(void), int64_t timeout_ns, tally *total);

void print_tally(const tally *done);

#endif
