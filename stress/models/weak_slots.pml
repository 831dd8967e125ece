// A program's weak slots, read and copied while a cycle ends, marks for a finalizer, and clears them.
//
// Mirrors threads/mutator/weak_reads.c: lull_weak_load, lull_weak_settle
// Mirrors core/marking/weak_slots.c: lull_trace_weak, clear_if_dead, clear_slots, lull_weak_slots_clear
// Mirrors threads/collector/tracing.c: marking_has_ended, clear_weak, settle_in_two_steps, lull_cycle_settle
//
// A live holder has two weak slots, both late or both not. The first alone leads to KEY, which has a child and perhaps a
// finalizer that needs it. termination.pml covers the steps within lull_weak_keep.
//
// Checked: nothing that the mutator or a slot has is freed, a late slot reads as 0 only if its referent is freed, any
// other never gives what only a finalizer keeps, and the collector clears no word that the mutator stored.
//
// Broken WITHHOLDS_AFTER_THE_HANDSHAKE: assertion violated
// Broken GIVES_THE_VERDICT_BEFORE_SPARING: assertion violated
// Broken SEES_NO_READER_OFF: assertion violated
// Broken CLEARS_BY_A_STORE: assertion violated

#define KEY 1
#define CHILD 2
#define LIVE 3
#define BIT(object) (1 << (object))

mtype = { MARKING, ENDING, DECIDED, IDLE };
mtype stage = MARKING;

byte condemned = BIT(KEY) | BIT(CHILD), grey, spared, freed; // sets
byte slot[2], child = CHILD, held;                          // child is the strong slot of KEY
bool is_late, has_finalizer, is_ready, flagged, withheld, asked, read_nothing, stored_live;

inline log(object) {
    if
    :: BIT(object) & condemned && (stage == MARKING || stage == ENDING) -> grey = grey | BIT(object); stage = MARKING
    :: else
    fi
}

inline weak_load(index) {
    is_idle = stage == IDLE;
    word = slot[index];
    d_step {
        if
        :: word && !is_idle && BIT(word) & condemned && stage != MARKING && stage != ENDING ->
           read_nothing = read_nothing || word == KEY
        :: else ->
           if
           :: word && !is_idle -> log(word)
           :: else
           fi;
           held = word;
           assert(is_late || !(BIT(held) & spared))
        fi;
        word = 0;
        is_idle = false
    }
}

active proctype mutator() {
    byte word, loads;
    bool is_idle;
    is_ready;
end:
    do
    :: asked -> asked = false
    :: d_step { loads < 2 && !(is_late && withheld) -> loads++ };
       if
       :: weak_load(0)
       :: weak_load(1)
       fi
    :: d_step { held -> slot[1] = held }
    :: d_step { !stored_live -> log(slot[0]); slot[0] = LIVE; stored_live = true }
    :: d_step { held == KEY && child -> log(child); held = child; child = 0 }
    :: d_step { held -> held = 0 }
    od
}

inline handshake() {
    asked = true;
    !asked
}

inline mark_all(sparing) {
    do
    :: d_step {
           grey;
           at = (grey & BIT(KEY) -> KEY : CHILD);
           grey = grey & ~BIT(at);
           spared = spared | (sparing -> BIT(at) & condemned : 0);
           condemned = condemned & ~BIT(at)
       };
       d_step { grey = grey | (at == KEY -> BIT(child) & condemned : 0); at = 0 }
    :: else -> break
    od;
    skip
}

inline clear_weak(is_last) {
    if
    :: flagged ->
       for (at : 0 .. 1) {
           seen = slot[at];
           if
           :: BIT(seen) & condemned && (is_last || !is_late) ->
#ifdef CLEARS_BY_A_STORE
              slot[at] = 0
#else
              d_step { slot[at] = (slot[at] == seen -> 0 : slot[at]) }
#endif
           :: else
           fi
       };
#ifndef SEES_NO_READER_OFF
       handshake()
#endif
    :: else
    fi
}

active proctype collector() {
    byte at, seen;
    atomic {
        if :: is_late = true :: skip fi;
        if :: has_finalizer = true :: skip fi;
        slot[0] = KEY;
        is_ready = true
    };
    for (at : 0 .. 1) { flagged = flagged || BIT(slot[at]) & condemned };
    do
    :: mark_all(false);
       d_step { stage = (grey -> MARKING : ENDING) };
#ifdef WITHHOLDS_AFTER_THE_HANDSHAKE
       handshake();
       withheld = true;
#else
       withheld = true;
       handshake();
#endif
       if
       :: d_step { stage == ENDING -> stage = DECIDED }; break
       :: d_step { stage != ENDING }; withheld = false
       fi
    od;
    if
    :: has_finalizer && condemned & BIT(KEY) ->
       clear_weak(false);
#ifdef GIVES_THE_VERDICT_BEFORE_SPARING
       withheld = false;
#endif
       grey = BIT(KEY);
       mark_all(true)
    :: else
    fi;
    withheld = false;
    clear_weak(true);
    stage = IDLE;
    d_step { freed = condemned; condemned = 0 };
    do
    :: assert(!((BIT(held) | BIT(slot[0]) | BIT(slot[1]) | (held == KEY -> BIT(child) : 0)) & freed));
       assert(!is_late || !read_nothing || freed & BIT(KEY));
       assert(!stored_live || slot[0] == LIVE);
       break
    od
}
