// Marks the points of a protocol at which a delay would expose a mistake. The stress build supplies
// lull_delicate_point and delays there; in every other build the marks compile to nothing.
#ifndef LULL_BASE_RACE_WINDOW_H
#define LULL_BASE_RACE_WINDOW_H

#ifdef LULL_STRESS_BUILD
void lull_delicate_point(const char *name);
#define LULL_DELICATE(name) lull_delicate_point(name)
#else
#define LULL_DELICATE(name) ((void)0)
#endif

#endif
