// The flip with its barrier: two mutators rewire a small heap through a cycle, young or full, whose duties
// are ragged and whose marker runs beside them.
//
// Mirrors core/marking/marking.c: lull_marking_flip, lull_marking_consume_remset
// Mirrors core/memory/memory.c: lull_memory_flip
// Mirrors core/marking/barrier.h: lull_barrier_record, lull_barrier_overwrote, lull_barrier_target
// Mirrors core/marking/barrier.c: lull_barrier_flip, lull_barrier_refresh
// Mirrors threads/mutator/store.c: lull_store_slow
// Mirrors threads/collector/flip.c: join_cycle
// Mirrors threads/collector/tracing.c: lull_cycle_mark
// Mirrors core/marking/marker.c: take_chunk, scan_card, step, mark_edges
//
// The stop is taken as stop.pml proves it, and the end of marking as termination.pml does. An object has one
// slot, a mutator one root, and a log is a set of bits. Checked: nothing reachable is still condemned at
// the end, and REM-COMPLETE.
//
// Broken NO_DELETION_LOG: assertion violated
// Broken MARKED_HOLDER_SKIPS_LOG: assertion violated
// Broken ONLY_OLD_HOLDERS_REMEMBERED: assertion violated
// Broken STAMP_OUTLIVES_THE_FLIP: assertion violated
// Broken RUNS_BEFORE_ITS_DUTY: assertion violated

#define OBJECTS 4 // numbered from 1; 0 is NULL
#define GLOBAL 1  // in a root range
#define FRESH 4   // the one that can be allocated
#define STORES 2  // by both mutators together
#define BIT(object) (1 << (object))

#define YOUNG_TAGS 3
#define OLD_COLOURS 12
byte newborn = 1, old = 4, condemned;
bool is_full, takes_logs;

byte side[OBJECTS + 1], slot[OBJECTS + 1];
byte roots[2];
#define root roots[_pid]
bool marking[2], owes_duty[2], in_store[2];
byte snapshot[2], remembered[2];
byte remset, sealed, chunks;
byte cards[OBJECTS + 1], stamps[2] = 1; // each object has a card of its own
#ifdef STAMP_OUTLIVES_THE_FLIP
#define STAMP 1
#else
#define STAMP 2
#endif
byte stores;
bool over;

hidden byte i, round, reachable;

inline join_cycle(self) {
    atomic {
        sealed = sealed | (is_full -> 0 : remembered[self]);
        remembered[self] = 0;
        stamps[self] = STAMP;
        marking[self] = takes_logs;
        chunks = (chunks | snapshot[self] | BIT(roots[self])) & ~1;
        snapshot[self] = 0;
        owes_duty[self] = false
    }
}

#if defined MARKED_HOLDER_SKIPS_LOG
#define LOGS(to) (side[to] & condemned)
#elif defined NO_DELETION_LOG
#define LOGS(to) false
#else
#define LOGS(to) true
#endif

#ifdef ONLY_OLD_HOLDERS_REMEMBERED
#define REMEMBERS(to) (side[to] & old)
#else
#define REMEMBERS(to) true
#endif

#ifdef RUNS_BEFORE_ITS_DUTY
#define MAY_RUN(self) !over
#else
#define MAY_RUN(self) (!over && !owes_duty[self])
#endif

#define ANY_SHARED 5 // a new object or, once there is none left, the one in GLOBAL

inline store_slow(self, target, word) {
    d_step { // lull_barrier_record
        MAY_RUN(self) && target && stores < STORES;
        stores++;
        to = target;
        value = (word != ANY_SHARED -> word : (side[FRESH] -> slot[GLOBAL] : FRESH));
        in_store[self] = true;
        side[value] = (value == FRESH && !side[FRESH] -> newborn : side[value]);
        if
        :: side[to] & newborn
        :: else ->
           snapshot[self] = (snapshot[self] | (marking[self] && LOGS(to) -> BIT(slot[to]) : 0)) & ~1;
           if
           :: cards[to] != stamps[self] && side[value] & newborn && REMEMBERS(to) ->
              cards[to] = stamps[self];
              remembered[self] = remembered[self] | BIT(to)
           :: else
           fi
        fi
    };
    d_step { slot[to] = value; in_store[self] = false; to = 0; value = 0 }
}

// Its choices come back to the top of the loop, which is a safepoint.
active[2] proctype mutator() {
    byte to, value;
    side[GLOBAL];
end:
    do
    :: d_step { MAY_RUN(_pid) -> root = slot[(root -> root : GLOBAL)] }
    :: d_step { MAY_RUN(_pid) -> root = 0 }
    :: d_step { MAY_RUN(_pid) && !side[FRESH] -> side[FRESH] = newborn; root = FRESH }
    :: store_slow(_pid, GLOBAL, root)
    :: store_slow(_pid, root, ANY_SHARED)
    :: store_slow(_pid, root, 0)
    :: d_step { // flush_remembered, when the thread's log is full
           MAY_RUN(_pid) && !owes_duty[_pid] && !condemned && remembered[_pid];
           remset = remset | remembered[_pid];
           remembered[_pid] = 0
       }
    :: owes_duty[_pid] -> join_cycle(_pid)
    od
}

#define AT_SAFEPOINTS (!in_store[0] && !in_store[1])

inline take_one(set, taken) {
    for (i : 1 .. OBJECTS) { taken = (set & BIT(i) -> i : taken) };
    set = set & ~BIT(taken)
}

inline check_the_heap() {
    reachable = BIT(GLOBAL) | BIT(roots[0]) | BIT(roots[1]);
    for (round : 1 .. OBJECTS) {
        for (i : 1 .. OBJECTS) { reachable = reachable | (reachable & BIT(i) -> BIT(slot[i]) : 0) }
    };
    for (i : 1 .. OBJECTS) {
        assert(!(reachable & BIT(i) && side[i] & condemned));
        assert(!(side[i] & old && side[slot[i]] & newborn) || (remset | remembered[0] | remembered[1]) & BIT(i))
    };
    skip
}

active proctype collector() {
    byte object;
    side[GLOBAL];
    atomic { // lull_core_flip
        AT_SAFEPOINTS;
        if
        :: is_full = true
        :: is_full = false
        fi;
        sealed = (is_full -> 0 : remset);
        remset = 0;
        condemned = (is_full -> newborn | old : newborn);
        newborn = newborn ^ YOUNG_TAGS;
        old = (is_full -> old ^ OLD_COLOURS : old);
        takes_logs = true;
        chunks = BIT(GLOBAL);
        owes_duty[0] = true;
        owes_duty[1] = true
    };
    !owes_duty[0] && !owes_duty[1];
    do
    :: d_step { sealed -> take_one(sealed, object); chunks = (chunks | (side[object] & old -> BIT(slot[object]) : 0)) & ~1; object = 0 }
    :: d_step { // mark_edges
           !sealed && chunks;
           take_one(chunks, object);
           if
           :: side[object] & condemned -> side[object] = old
           :: else -> object = 0
           fi
       };
       d_step { chunks = (chunks | BIT(slot[object])) & ~1; object = 0 }
    :: d_step {
           !sealed && !chunks && AT_SAFEPOINTS;
           chunks = (snapshot[0] | snapshot[1]) & ~1;
           snapshot[0] = 0;
           snapshot[1] = 0;
           over = !chunks
       }
    :: over -> break
    od;
    atomic { check_the_heap() }
}

// An old object that both mutators see, and a chain of two young ones behind it.
init {
    d_step {
        side[GLOBAL] = old; side[2] = newborn; side[3] = newborn;
        slot[GLOBAL] = 2; slot[2] = 3;
        remembered[1] = BIT(GLOBAL); cards[GLOBAL] = 1
    }
}
