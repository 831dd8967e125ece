// The end of marking, with weak reads, and the clearing and sweep that follow it.
//
// Mirrors core/marking/grey.c: lull_grey_admits_revival, lull_grey_open_for_log, lull_grey_take, lull_grey_leave,
//   lull_grey_await_work, lull_grey_begin_ending, lull_grey_finish_ending
// Mirrors core/marking/snapshot_log.c: lull_snapshot_flush
// Mirrors core/weak/weak.c: lull_weak_revive, lull_weak_keep, lull_weak_clear_dead
// Mirrors core/marking/barrier.h: lull_barrier_overwrote
// Mirrors threads/collector/tracing.c: marking_has_ended, lull_cycle_mark, lull_cycle_settle
// Mirrors threads/collector/crew.c: lull_crew_mark
// Mirrors threads/control/assists.c: mark_a_slice
//
// A root leads to HELD, and a weak reference alone to TARGET; each has a child. Two mutators read the weak
// reference and take a child out of its parent; one also flushes a full log and assists. What is done under
// the grey pool's lock is one step, since it changes the stage at most once.
//
// Checked: GREY-END, that no mutator ever holds a freed object, and that only a dead target reads as NULL.
//
// Broken READ_DOES_NOT_CANCEL: assertion violated
// Broken READ_DOES_NOT_LOG: assertion violated
// Broken ENDS_BESIDE_A_MARKER: assertion violated
// Broken NO_HANDSHAKE_AFTER_CLEARING: assertion violated

#define HELD 1
#define TARGET 2
#define PARENTS (HELD | TARGET)
#define CHILDREN(parents) ((parents) << 2)

#define MARKING 1
#define ENDING 2
#define DECIDED 3

// Sets of objects. A freed object's side byte is zero, so it is not condemned either.
byte condemned = PARENTS | CHILDREN(PARENTS), freed;
byte linked = PARENTS; // those whose slot still has its child
byte chunks = HELD, holds[2], log[2];

byte stage = MARKING, markers;
bool cleared, owes_duty[2];

inline admits_revival(admitted) {
    if
    :: stage == ENDING ->
#ifdef READ_DOES_NOT_CANCEL
       admitted = true
#else
       d_step { admitted = stage < DECIDED; stage = (stage == ENDING -> MARKING : stage) }
#endif
    :: d_step { stage != ENDING -> admitted = stage < DECIDED }
    fi
}

inline snapshot_flush(self) {
    log[self] = log[self] & condemned;
    d_step {
        stage = (log[self] && stage == ENDING -> MARKING : stage);
        chunks = chunks | (stage < DECIDED -> log[self] : 0);
        log[self] = 0
    }
}

// One chunk, from lull_grey_take to lull_grey_leave. The children go back to the pool, as an assist's do.
inline mark_a_chunk(may_mark) {
    d_step { may_mark && chunks -> work = chunks; chunks = 0; markers++ };
    work = work & condemned;
    condemned = condemned & ~work;
    work = CHILDREN(work & linked);
    d_step { chunks = chunks | work; work = 0 };
    markers--
}

inline weak_revive(self) {
    if
    :: cleared
    :: else ->
       if
       :: !(condemned & TARGET) -> admitted = true
       :: else ->
          admits_revival(admitted);
          if
          :: admitted ->
#ifndef READ_DOES_NOT_LOG
             log[self] = log[self] | TARGET
#else
             skip
#endif
          :: else -> admitted = !(condemned & TARGET)
          fi
       fi
    fi;
    d_step {
        assert(admitted || (condemned | freed) & TARGET); // NULL only for the dead
        holds[self] = holds[self] | (admitted -> TARGET : 0);
        assert(!(holds[self] & freed));
        admitted = false
    }
}

inline take_child(self, parent) {
    d_step { holds[self] & linked & parent -> holds[self] = holds[self] | CHILDREN(parent) };
    if
    :: d_step { stage < DECIDED -> log[self] = log[self] | CHILDREN(linked & parent) }
    :: else
    fi;
    linked = linked & ~parent
}

active[2] proctype mutator() {
    byte work;
    bool admitted;
    holds[_pid] = HELD;
end:
    do
    :: weak_revive(_pid)
    :: take_child(_pid, (_pid -> HELD : TARGET))
    :: _pid && log[_pid] -> snapshot_flush(_pid)
    :: mark_a_chunk(_pid)
    :: owes_duty[_pid] -> snapshot_flush(_pid); owes_duty[_pid] = false
    od
}

inline handshake() {
    owes_duty[0] = true;
    owes_duty[1] = true;
    !owes_duty[0] && !owes_duty[1]
}

#ifdef ENDS_BESIDE_A_MARKER
#define QUIET (!chunks)
#else
#define QUIET (!chunks && !markers)
#endif

active proctype collector() {
    byte work;
    do
    :: mark_a_chunk(true)
    :: d_step { QUIET -> stage = ENDING };
       handshake();
       if
       :: d_step { stage == ENDING -> stage = DECIDED }; break
       :: stage != ENDING
       fi
    od;
    assert(!chunks && !markers && !((holds[0] | holds[1] | CHILDREN(linked & ~condemned)) & condemned));
    if
    :: condemned & TARGET ->
       cleared = true;
#ifndef NO_HANDSHAKE_AFTER_CLEARING
       handshake()
#endif
    :: else
    fi;
    d_step { freed = condemned; condemned = 0; assert(!((holds[0] | holds[1]) & freed)) }
}
