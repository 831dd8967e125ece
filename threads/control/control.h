// Decides when cycles run and who waits for them, by applying policy/ to a live heap. It owns the settings, and
// the one lock behind all of these calls. Any thread may make them, unless noted.
#ifndef LULL_THREADS_CONTROL_CONTROL_H
#define LULL_THREADS_CONTROL_CONTROL_H

#include "policy/schedule.h"
#include "threads/control/history.h"
#include "threads/control/parts.h"

// NULL if there is no memory for it.
lull_control *lull_control_create(const lull_control_parts *parts, const lull_settings *settings);
void lull_control_destroy(lull_control *control);
// In a child of fork, which has that many of the program's threads attached.
void lull_control_after_fork(lull_control *control, unsigned threads);

// ---- Settings and statistics ----

lull_settings lull_control_settings(lull_control *control);
// Has edit change a copy of the settings, and adopts that if edit succeeds.
lull_result lull_control_edit(lull_control *control, lull_result (*edit)(lull_settings *, const void *),
                              const void *data);
// Fills in what it knows, and zeroes the rest.
void lull_control_read(lull_control *control, lull_stats *out);
lull_cycle_info lull_control_last_cycle(lull_control *control);
lull_epochs lull_control_epochs(lull_control *control);

// ---- The program's threads ----

void lull_control_count_thread(lull_control *control, int change);
unsigned lull_control_threads(lull_control *control);

// The heap has grown, and is about to grow by pending_bytes more. This never waits: a suspension takes effect at
// each thread's next safepoint. Returns how much the thread may allocate before it reports again.
int64_t lull_control_report(lull_control *control, int64_t pending_bytes);
void lull_control_add_external(lull_control *control, int64_t delta);
void lull_control_add_finalizers(lull_control *control, int64_t count);

// As lull_control_request, for a scarce thing that dead objects may be holding. 0 if no cycle may start for that.
uint64_t lull_control_request_relief(lull_control *control, bool full);

// Brings the timer's next full cycle forward, for garbage that finalizers have let go of.
void lull_control_follow_up(lull_control *control);

// The epoch of a cycle that reads its roots after this call.
uint64_t lull_control_request(lull_control *control, bool full);
// For the stress setting, unless cycles are disabled: ends the running cycle, starts another, and waits until that
// is held open or is over. The caller is native.
void lull_control_stress(lull_control *control);
// Lets a cycle that is held open go on.
void lull_control_hurry(lull_control *control);
// Until that cycle is swept. The caller is native or not attached.
void lull_control_await(lull_control *control, uint64_t epoch);

// Holds off the automatic cycles, and returns the last epoch that was already asked for.
uint64_t lull_control_disable(lull_control *control);
bool lull_control_enable(lull_control *control); // false if they were not disabled

bool lull_control_has_pending_cycle(const lull_control *control); // takes no lock
bool lull_control_is_suspending(const lull_control *control);     // a hint that takes no lock
uint64_t lull_control_suspension(lull_control *control);          // the cycle that mutators must wait for, or 0

// ---- Allocations at the hard limit ----

// Suspends every thread until a new full cycle ends, or else until those already asked for do. Returns that epoch,
// or 0 if there is none. Everybody waits, or they would fill the room as fast as the cycle makes it.
uint64_t lull_control_suspend_for_room(lull_control *control, bool new_cycle);
bool lull_control_room_is_worth_waiting(lull_control *control);
int64_t lull_control_room_left_bytes(lull_control *control); // see lull_hard_limit
void lull_control_room_refused(lull_control *control);       // the program has been told, so the count starts again

// ---- The collector ----

// Asks for a cycle if the timer is due. Returns when to call again.
int64_t lull_control_heed_timer(lull_control *control);
// True while none of the program's threads is attached. After a false, the next such time wakes the collector.
bool lull_control_is_deserted(lull_control *control);
// If the stress setting started the running cycle, waits until something needs it to end.
void lull_control_hold_open(lull_control *control);
// Starts the pending cycle, and fills in its epoch, cause and kind. False if there is none.
bool lull_control_start_cycle(lull_control *control, lull_cycle_info *out);
// Inside the pause, before any root is read. It takes no lock.
void lull_control_flip(lull_control *control, uint64_t epoch, bool full);
// Completes info, lets the waiters go, and returns the new target.
lull_target lull_control_finish_cycle(lull_control *control, lull_cycle_info *info, const lull_cycle_outcome *outcome);

#endif
