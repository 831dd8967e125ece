// USDT probes of the provider "lull", for perf and bpftrace. Each is one no-op until a tracer attaches.
#ifndef LULL_STATS_PROBES_H
#define LULL_STATS_PROBES_H

#if __has_include(<sys/sdt.h>)
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define LULL_PROBE(name, ...) STAP_PROBEV(lull, name, __VA_ARGS__)
#else
#define LULL_PROBE(name, ...) ((void)0)
#endif

#endif
