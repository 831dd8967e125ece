// A watchful cycle: logs that are held back, and a second snapshot that does without them.
//
// Mirrors threads/collector/tracing.c: end_without_logs, end_inside_stop, end_with_logs
// Mirrors core/marking/restart.c: lull_marking_restart
// Mirrors core/marking/barrier.c: lull_barrier_refresh, lull_barrier_keep_old_key
// Mirrors core/marking/snapshot_log.c: drop_repeats
// Mirrors core/marking/grey.c: lull_grey_release_held, lull_grey_drop_held
//
// A root range leads to GLOBAL, and a weak reference alone to TARGET, which has a child. A mutator with two roots reads,
// allocates, loads and stores. flip.pml covers the steps within a store, and termination.pml the end of marking.
// In some runs CHILD is instead the value of a pair that has been scanned, and waits for TARGET, the pair's key. The
// mutator may give that pair GLOBAL for a key.
//
// Checked: nothing reachable is still condemned at the end, and a second snapshot frees a target that was only read.
//
// Broken FORGETS_CONDEMNED_STORES: assertion violated
// Broken FORGETS_AN_OLD_KEY: assertion violated
// Broken SPARES_NEWBORNS: assertion violated
// Broken ROOTS_GO_BY_THE_FLAG: assertion violated
// Broken DROPS_LOGS_AT_A_MISSED_BUDGET: assertion violated
// Broken KEEPS_LOGS: assertion violated

#define OBJECTS 4 // numbered from 1; 0 is NULL
#define GLOBAL 1
#define TARGET 2
#define CHILD 3
#define FRESH 4
#define STORES 3
#define BIT(object) (1 << (object))

// Sets of objects. logged has those with LULL_SIDE_LOGGED, and cards the holders that are remembered.
byte condemned = BIT(GLOBAL) | BIT(TARGET) | BIT(CHILD), marked, newborn;
byte grey = BIT(GLOBAL), held, logged, cards, sealed;
byte slot[OBJECTS + 1], roots[2];
byte stores, snapshots;
bool holding = true, stopped, over, was_kept;
bool is_pair, is_rekeyed, old_key_is_remembered;
hidden byte i, round, reachable, object;

#ifdef FORGETS_CONDEMNED_STORES
#define REMEMBERED newborn
#else
#define REMEMBERED (newborn | condemned)
#endif

#define RUNS (!stopped && !over)

inline log(word) {
    object = BIT(word) & condemned & ~logged;
    logged = logged | object;
    held = held | (holding -> object : 0);
    grey = grey | (holding -> 0 : object)
}

inline store(to, value) {
    d_step {
        RUNS && to && stores < STORES;
        stores++;
        was_kept = was_kept || value == TARGET;
        if
        :: BIT(to) & newborn
        :: else -> log(slot[to]); cards = cards | (BIT(value) & REMEMBERED -> BIT(to) : 0)
        fi;
        slot[to] = value
    }
}


active proctype mutator() {
    if :: is_pair = true :: skip fi;
    slot[TARGET] = CHILD;
end:
    do
    :: d_step { RUNS -> roots[0] = TARGET; log(TARGET) }
    :: d_step { RUNS && !((condemned | marked | newborn) & BIT(FRESH)) -> newborn = BIT(FRESH); roots[1] = FRESH }
    :: d_step { RUNS -> roots[0] = slot[(roots[0] -> roots[0] : GLOBAL)] }
    :: d_step { RUNS -> roots[0] = 0 }
    :: d_step { RUNS -> roots[1] = 0 }
    :: store(GLOBAL, roots[0])
    :: store(GLOBAL, roots[1])
    :: store(roots[1], roots[0])
    :: store((is_pair && roots[0] == TARGET -> 0 : roots[0]), 0)
    :: d_step {
           RUNS && is_pair && !is_rekeyed && roots[0] == TARGET;
           is_rekeyed = true;
           was_kept = true;
#ifndef FORGETS_AN_OLD_KEY
           old_key_is_remembered = true;
#endif
           log(TARGET)
       }
    od
}

inline take_one(set) {
    for (i : 1 .. OBJECTS) { object = (set & BIT(i) -> i : object) };
    set = set & ~BIT(object)
}

inline mark_a_step() {
    if
    :: d_step { sealed -> take_one(sealed); grey = (grey | (BIT(object) & marked -> BIT(slot[object]) : 0)) & ~1 }
    :: d_step {
           grey;
           take_one(grey);
           grey = (grey | (BIT(object) & condemned -> BIT(slot[object]) : 0)) & ~1;
           marked = marked | BIT(object) & condemned;
           condemned = condemned & ~BIT(object)
       }
    fi
}

inline take_snapshot() {
    snapshots++;
    was_kept = was_kept || roots[0] == TARGET;
#ifndef SPARES_NEWBORNS
    condemned = condemned | newborn;
    newborn = 0;
#endif
    sealed = cards;
    cards = 0;
    grey = (BIT(roots[0]) | BIT(roots[1]) | (old_key_is_remembered -> BIT(TARGET) : 0)) & ~1;
    old_key_is_remembered = false;
#ifdef ROOTS_GO_BY_THE_FLAG
    grey = grey & ~logged;
#endif
#ifdef KEEPS_LOGS
    grey = grey | held;
#endif
    stopped = true
}

#define QUIET (!grey && !sealed)

active proctype collector() {
    slot[TARGET];
    do
    :: mark_a_step()
    :: d_step { QUIET && holding && !stopped && snapshots < 2 -> take_snapshot() }
    :: d_step { // the budget is missed
           stopped && !QUIET;
#ifdef DROPS_LOGS_AT_A_MISSED_BUDGET
           held = 0;
#endif
           stopped = false
       }
    :: d_step { QUIET && holding && !stopped -> grey = held; held = 0; holding = false }
    :: d_step { QUIET && (stopped || !holding) -> over = true }; break
    od;
    atomic {
        reachable = BIT(GLOBAL) | BIT(roots[0]) | BIT(roots[1]) | (is_rekeyed -> BIT(CHILD) : 0);
        for (round : 1 .. OBJECTS) {
            for (i : 1 .. OBJECTS) { reachable = reachable | (reachable & BIT(i) -> BIT(slot[i]) : 0) }
        };
        assert(!(reachable & condemned));
        assert(!stopped || was_kept || condemned & BIT(TARGET))
    }
}
