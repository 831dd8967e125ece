// Disappearing links. Both calls are for a leader, once marking has ended.
#ifndef LULL_BOEHM_LINKS_H
#define LULL_BOEHM_LINKS_H

// Before anything is marked for a finalizer: clears the short links to what is unmarked.
void boehm_links_clear_short(void);

// Afterwards: clears the long ones, and forgets those that lie in dead objects.
void boehm_links_clear_long(void);

#endif
