// Finalizer records: added to a thread's batch with no lock, moved to the index, cancelled, and chosen.
//
// Mirrors core/weak/finalizer_table.c: has_room, lull_finalizer_table_add, lull_finalizer_table_cancel
// Mirrors core/weak/finalizer_table.c: cancel_in_batches, judge_batch, lull_finalizer_table_choose
//
// Object N has record N, and a batch is named by the snapshot that it was opened in. A step under a lock is atomic.
//
// Checked: no batch is written once it is chosen, a cancellation finds a live object's record, and a cycle leaves no
// record of a dead object behind.
//
// Broken ADDS_TO_A_SEALED_BATCH: assertion violated
// Broken TAKES_AN_OPEN_BATCH: assertion violated
// Broken CANCELS_IN_THE_INDEX_FIRST: assertion violated
// Broken CHOOSES_IN_THE_INDEX_FIRST: assertion violated

#define CYCLES 2
#define OBJECTS 2
#define BIT(number) (1 << (number))

byte snapshot, in_batch[CYCLES + 1], in_index, held, unreachable, dead; // but for the first, sets of objects
byte taken;                                                             // a set of batches
bool is_in_a_call;
hidden byte each;

// It moves every other record to the index as it passes.
inline cancel_in_batches() {
    d_step {
        for (each : 0 .. CYCLES) {
            found = found || in_batch[each] & BIT(object);
            in_index = in_index | in_batch[each] & ~BIT(object);
            in_batch[each] = 0
        }
    }
}

inline cancel_in_index() {
    d_step { found = found || in_index & BIT(object); in_index = in_index & ~BIT(object) }
}

active proctype mutator() {
    byte made, open, object;
    bool found;
end:
    do
    :: d_step { made < OBJECTS -> is_in_a_call = true };
#ifdef ADDS_TO_A_SEALED_BATCH
       open = (made -> open : snapshot);
#else
       open = snapshot;
#endif
       d_step {
           assert(!(taken & BIT(open)));
           in_batch[open] = in_batch[open] | BIT(made);
           held = held | BIT(made);
           made++;
           is_in_a_call = false
       }
    :: atomic {
           held;
           if :: held & BIT(0) -> object = 0 :: held & BIT(1) -> object = 1 fi;
           held = held & ~BIT(object)
       };
       if
       :: unreachable = unreachable | BIT(object)
       :: is_in_a_call = true;
#ifdef CANCELS_IN_THE_INDEX_FIRST
          cancel_in_index(); cancel_in_batches();
#else
          cancel_in_batches(); cancel_in_index();
#endif
          d_step { assert(found); found = false; is_in_a_call = false }
       fi
    od
}

inline choose_in_batches() {
#ifdef TAKES_AN_OPEN_BATCH
    for (batch : 0 .. snapshot) {
#else
    for (batch : 0 .. snapshot - 1) {
#endif
        d_step { in_index = in_index | in_batch[batch] & ~dead; in_batch[batch] = 0; taken = taken | BIT(batch) }
    }
}

active proctype collector() {
    byte batch;
    do
    :: snapshot < CYCLES ->
       d_step { !is_in_a_call -> snapshot++; dead = unreachable };
#ifdef CHOOSES_IN_THE_INDEX_FIRST
       in_index = in_index & ~dead; choose_in_batches();
#else
       choose_in_batches(); in_index = in_index & ~dead;
#endif
       assert(!((in_index | in_batch[0] | in_batch[1] | in_batch[2]) & dead))
    :: else -> break
    od
}
