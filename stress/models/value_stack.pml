// A value stack that is run, parked and traced through young and full cycles.
//
// Mirrors core/memory/value_stack.h: lull_stack_claim, lull_stack_let_go
// Mirrors threads/mutator/value_stacks.c: is_news, lull_value_stack_park, lull_value_stack_abandon, claim, take
// Mirrors core/memory/layout.c: visit_if_parked
// Mirrors threads/mutator/thread.c: visit_value_stack
//
// The stack is old and reachable. There is one other object, which moves with no barrier between it and a root.
//
// Checked: STACK-ALONE, STACK-NAMED at every step, where a fork could come, and that the object is not freed while the
// stack or the root has it.
//
// Broken RUNS_UNLOGGED: assertion violated
// Broken PARKS_UNREMEMBERED: assertion violated
// Broken CLAIMS_PLAINLY_DURING_A_CYCLE: assertion violated
// Broken RUNNING_ONE_IS_NO_ROOT: assertion violated
// Broken NAMES_IT_ONCE_CLAIMED: assertion violated
// Broken FORGETS_IT_BEFORE_LETTING_GO: assertion violated

#define CYCLES 3

mtype = { PARKED, RUNNING, BORROWED, ABSENT, YOUNG, OLD };
mtype state = PARKED, age = ABSENT;
byte snapshot = 1, stamp, users;
bool in_stack, in_root, runs, is_named, is_switching, marking, condemned, remembered;

inline take() {
#ifndef NAMES_IT_ONCE_CLAIMED
    is_named = true;
#endif
#ifdef CLAIMS_PLAINLY_DURING_A_CYCLE
    state == PARKED; state = RUNNING;
#else
    if
    :: marking -> d_step { state == PARKED -> state = RUNNING }
    :: else -> state == PARKED; state = RUNNING
    fi;
#endif
    d_step { users++; assert(users == 1); runs = true; is_named = true };
#ifndef RUNS_UNLOGGED
    d_step { condemned = condemned && !(marking && stamp != snapshot && in_stack) }
#endif
}

inline park() {
#ifndef PARKS_UNREMEMBERED
    remembered = remembered || stamp != snapshot;
#endif
    d_step { users--; runs = false };
#ifdef FORGETS_IT_BEFORE_LETTING_GO
    is_named = false;
#endif
    d_step { stamp = snapshot; state = PARKED };
    is_named = false
}

active proctype forker() {
end:
    d_step { state == RUNNING && !is_named -> assert(false) }
}

active proctype mutator() {
end:
    do
    :: d_step { !runs -> is_switching = true }; take(); is_switching = false
    :: d_step { runs -> is_switching = true }; park(); is_switching = false
    :: d_step { age == ABSENT -> age = YOUNG; in_root = true }
    :: d_step { runs && in_root -> in_stack = true; in_root = false }
    :: d_step { runs && in_stack -> in_root = true; in_stack = false }
    :: d_step { in_root -> in_root = false }
    od
}

active proctype collector() {
    bool is_full, is_due, was_condemned;
    do
    :: snapshot <= CYCLES ->
       if :: is_full = true :: is_full = false fi;
       d_step {
           !is_switching;
           snapshot++;
           marking = true;
           was_condemned = age == YOUNG || (is_full && age == OLD);
#ifdef RUNNING_ONE_IS_NO_ROOT
           condemned = was_condemned && !in_root;
#else
           condemned = was_condemned && !in_root && !(runs && in_stack);
#endif
           is_due = is_full || remembered;
           remembered = false
       };
       if
       :: d_step { is_due && state == PARKED -> state = BORROWED };
          d_step { users++; assert(users == 1) };
          d_step { condemned = condemned && !in_stack; users-- };
          state = PARKED
       :: d_step { !is_due || state != PARKED }
       fi;
       d_step {
           !is_switching;
           assert(!condemned || (!in_stack && !in_root));
           age = (condemned -> ABSENT : (was_condemned -> OLD : age));
           marking = false;
           condemned = false
       }
    :: else -> break
    od
}
