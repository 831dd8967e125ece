// Workloads for the calls that no scenario makes. Each accepts an error that an injected failure explains.
#ifndef LULL_STRESS_FAULTS_TOURS_H
#define LULL_STRESS_FAULTS_TOURS_H

void tour_reports(void); // logs, traces, listeners, statistics, the census and paths; many waiting ephemerons
void tour_counted(void);
void tour_address_space(void);

#endif
