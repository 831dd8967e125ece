// The list of intern sets that a young cycle must prune, and a fork that meets a lookup outside any section.
//
// Mirrors core/weak/intern_set.c: touch, lull_set_add, list_again_if_young, lull_intern_sets_prune
// Mirrors core/weak/intern_set.c: is_plainly_absent, lull_intern_sets_after_fork
//
// One old set with one stripe. Members are added at any time, and all die young.
//
// Checked: SET-TOUCHED, so no member outlasts the cycle that condemns it, and SET-PEEK, so a child of fork finds the
// stripe whole and unlocked.
//
// Broken LOOKS_BEFORE_IT_UNLISTS: assertion violated
// Broken FORGETS_NEWBORN_MEMBERS: assertion violated
// Broken CHILD_KEEPS_THE_LOCK: assertion violated

#define CYCLES 3

byte newborn, condemned, sections;
bool is_locked, is_torn, is_listed, is_adding;

inline lock_stripe() {
    sections++;
    d_step { !is_locked -> is_locked = true }
}

inline unlock_stripe() {
    is_locked = false;
    sections--
}

active proctype mutator() {
    byte added;
end:
    do
    :: d_step { added < 3 -> added++; is_adding = true };
       lock_stripe();
       is_torn = true;
       d_step { newborn++; is_torn = false };
       if
       :: !is_listed -> is_listed = true
       :: else
       fi;
       unlock_stripe();
       is_adding = false
    :: d_step { !is_locked -> is_locked = true }; is_locked = false
    od
}

inline look_for_young() {
    lock_stripe();
    is_young = newborn > 0;
    unlock_stripe()
}

active proctype collector() {
    byte cycles;
    bool is_young;
    for (cycles : 1 .. CYCLES) {
        d_step { !is_adding -> condemned = newborn; newborn = 0 };
        if
        :: is_listed ->
           lock_stripe();
           condemned = 0;
           unlock_stripe();
#if defined LOOKS_BEFORE_IT_UNLISTS
           look_for_young(); is_listed = false;
#elif defined FORGETS_NEWBORN_MEMBERS
           is_listed = false;
#else
           is_listed = false; look_for_young();
#endif
           if
           :: is_young -> is_listed = true
           :: else
           fi
        :: else
        fi;
        assert(!condemned)
    }
}

active proctype forker() {
end:
#ifdef CHILD_KEEPS_THE_LOCK
    d_step { !sections -> assert(!is_torn && !is_locked) }
#else
    d_step { !sections -> assert(!is_torn) }
#endif
}
