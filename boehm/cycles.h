// Leading cycles, with the program's hooks around them.
#ifndef LULL_BOEHM_CYCLES_H
#define LULL_BOEHM_CYCLES_H

#include "boehm/threads.h"

extern const lull_leader boehm_leader;

// On an errand, before an allocation of that many bytes: leads a cycle if one is due.
void boehm_collect_if_due(boehm_thread *own, size_t bytes);

// For GC_free of a large object, under the lock.
void boehm_cycles_note_freed(size_t bytes);

#endif
