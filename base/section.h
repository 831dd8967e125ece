// Sections: the stretches of Lull's work that a fork must not cut. Every hold of a lock is one. They nest, and
// none waits for a cycle, a safepoint or the program, so a fork waits for them only briefly.
//
// FORK-WHOLE: a child of fork has no lock held and no section half done. The fork handlers repair the rest.
#ifndef LULL_BASE_SECTION_H
#define LULL_BASE_SECTION_H

#include <stdbool.h>

void lull_section_enter(void);
void lull_section_leave(void);
// True in a peek too.
bool lull_in_section(void);

// A peek holds a lock with no section, and waits for nothing. Another thread's fork may cut it. But a fork by its own
// thread, from a signal handler, must not wait for sections, which may be waiting for that lock.
extern _Thread_local volatile bool lull_is_peeking;

static inline void lull_set_peeking(bool is_peeking) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // The two fences order it for this thread's signal handlers.
    lull_is_peeking = is_peeking;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void lull_section_end_scope(const bool *unused) {
    (void)unused;
    lull_section_leave();
}

// Makes the rest of the enclosing block a section.
#define LULL_SECTION() \
    __attribute__((cleanup(lull_section_end_scope), unused)) const bool lull_scope = (lull_section_enter(), true)

// For a thread that forks, outside any section: waits for the other threads' sections, and holds off new ones.
void lull_sections_hold_off(void);
// For that thread afterwards, in the parent.
void lull_sections_admit(void);

// First of all in every child, which goes on to admit if it held off. False if some section may have been cut.
bool lull_sections_after_fork(bool were_held_off);

#endif
