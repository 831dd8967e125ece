// The heap's sizes as Boehm's interface reports and sets them.
#ifndef LULL_BOEHM_STATISTICS_H
#define LULL_BOEHM_STATISTICS_H

#include "boehm/threads.h"

// For GC_init, once the heap exists.
void boehm_statistics_start(void);

// For a leader, after its stop.
void boehm_statistics_note_cycle(int64_t length_ns);

// Adds what a thread has freed and reused to the totals.
void boehm_statistics_add_thread(boehm_thread *own);
void boehm_statistics_add_freed(size_t bytes);

// Of the small objects that were freed since the last cycle, how much is not in use again.
int64_t boehm_statistics_idle_bytes(void);

#endif
