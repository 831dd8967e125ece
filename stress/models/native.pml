// The native transition, against a pause, a handshake and a notice. It mirrors the functions that
// world.pmh names, as call_captured calls them. The two quick transitions are the cases of turn_native and
// turn_managed in which nothing is asked.
//
// Each duty is done exactly once, by one thread, while its member is at rest. A member that stays native
// for ever holds up nobody.
//
// Broken CLAIM_IGNORED: assertion violated
// Broken NATIVE_WITH_DUTY: invalid end state

#define MEMBERS 2

bool running[MEMBERS], in_duty[MEMBERS];
byte duties_done[MEMBERS];

inline action() { assert(!running[0] && !running[1]) }

inline duty(member) {
    atomic { assert(!running[member] && !in_duty[member]); in_duty[member] = true };
    atomic { in_duty[member] = false; duties_done[member]++ }
}

#include "world.pmh"

active[MEMBERS] proctype mutator() {
    WORLD_LOCALS;
    byte calls;
    member_join(_pid);
    do
    :: atomic { calls < 2 - _pid -> calls++ };
       turn_managed(_pid);
       atomic { assert(!in_duty[_pid]); running[_pid] = true };
       running[_pid] = false;
       member_turn_native(_pid)
    :: break
    od
}

active proctype collector() {
    WORLD_LOCALS;
    member_count == MEMBERS;
    world_pause();
    assert(duties_done[0] == 1 && duties_done[1] == 1);
    world_handshake();
    assert(duties_done[0] == 2 && duties_done[1] == 2)
}

active proctype suspender() {
    WORLD_LOCALS;
    member_count == MEMBERS;
    world_notify()
}
