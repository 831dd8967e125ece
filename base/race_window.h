// Marks the points of a protocol at which a delay would expose a mistake. The stress build supplies
// lull_race_window and delays there; in every other build the marks compile to nothing.
#ifndef LULL_BASE_RACE_WINDOW_H
#define LULL_BASE_RACE_WINDOW_H

#ifdef LULL_STRESS_BUILD
void lull_race_window(const char *name);
#define LULL_RACE_WINDOW(name) lull_race_window(name)
#else
#define LULL_RACE_WINDOW(name) ((void)0)
#endif

#endif
