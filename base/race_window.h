// Marks the points of a protocol at which a delay would expose a mistake. The stress build supplies
// lull_race_window and delays there; in every other build the marks compile to nothing. That build also lowers the
// thresholds that its small graphs would never reach.
#ifndef LULL_BASE_RACE_WINDOW_H
#define LULL_BASE_RACE_WINDOW_H

#ifdef LULL_STRESS_BUILD
void lull_race_window(const char *name);
#define LULL_RACE_WINDOW(name) lull_race_window(name)
#define LULL_THRESHOLD(usual, under_stress) (under_stress)
#else
#define LULL_RACE_WINDOW(name) ((void)0)
#define LULL_THRESHOLD(usual, under_stress) (usual)
#endif

#endif
