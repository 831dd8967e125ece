// The stop, with members that poll, attach and detach at any moment. It mirrors the functions that
// world.pmh names, as take_snapshot calls them: first a pause, then a stop with a handshake inside it.
//
// No member runs inside a stop, none runs after a flip before its duty is done, and nobody hangs.
//
// Broken DUTY_AFTER_RESUME: assertion violated
// Broken JOIN_IGNORES_STOP: invalid end state
// Broken RESUMES_READ_LATE: invalid end state

#define MEMBERS 2

bool running[MEMBERS]; // in the program's own code
bool owes_duty[MEMBERS];
bool held;
byte flips;

inline action() {
    atomic {
        assert(!running[0] && !running[1]);
        owes_duty[0] = listed[0];
        owes_duty[1] = listed[1];
        flips++
    }
}

inline duty(member) { atomic { assert(!running[member]); owes_duty[member] = false } }

#include "world.pmh"

active[MEMBERS] proctype mutator() {
    WORLD_LOCALS;
    member_join(_pid);
    turn_managed(_pid);
    do
    :: atomic { assert(!held && !owes_duty[_pid]); running[_pid] = true };
       if
       :: atomic { state[_pid] -> running[_pid] = false }; member_poll(_pid)
       :: running[_pid] = false; break
       fi
    od;
    member_leave(_pid)
}

active proctype collector() {
    WORLD_LOCALS;
    world_pause();
    assert(flips == 1 && !owes_duty[0] && !owes_duty[1]);

    world_stop();
    atomic { held = true; assert(!running[0] && !running[1]) };
    action();
    world_handshake();
    atomic { held = false; assert(!owes_duty[0] && !owes_duty[1]) };
    world_resume()
}
