// What a run shows to the process that supervises it. The board is shared memory, so it outlasts a crash.
#ifndef LULL_STRESS_DRIVER_BOARD_H
#define LULL_STRESS_DRIVER_BOARD_H

#include <stdatomic.h>
#include <stdint.h>

enum { MOST_THREADS = 1024, BOARD_SEATS = 2 * MOST_THREADS + 1 }; // each may have one child; and the main thread

// Every field of the board is relaxed: it is only reported.
typedef struct {
    _Alignas(64) _Atomic int thread_id; // 0: free
    _Atomic(const char *) activity;     // a literal, whose address is the same after fork
} seat;

typedef struct {
    _Atomic uint64_t operations, objects, cycles, full_cycles, audits, finalizers;
} tally;

typedef struct {
    tally done;
    seat seats[BOARD_SEATS];
} run_board;

extern run_board *board;

static inline void count(_Atomic uint64_t *counter, uint64_t more) {
    atomic_fetch_add_explicit(counter, more, memory_order_relaxed);
}

static inline uint64_t counted(const _Atomic uint64_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

#endif
