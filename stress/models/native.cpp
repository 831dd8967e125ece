// The native transition's memory orders. It mirrors the functions that world.hpp names, as call_captured
// calls them.
//
// A thread's roots and logs are plain memory, which passes to the collector and back with no lock.
#include "stress/models/world.hpp"

struct native : rl::test_suite<native, MEMBERS + 1>, world<native> {
    rl::var<int> tags, own_roots[MEMBERS], duties_done[MEMBERS];

    void before() {
        world_init();
        tags($) = 0;
        for (unsigned member = 0; member < MEMBERS; member++) {
            own_roots[member]($) = duties_done[member]($) = 0;
            member_join(member);
        }
    }

    void action() { tags($) += 1; }

    void duty(int /*which*/, unsigned member) {
        own_roots[member]($) += tags($);
        duties_done[member]($) += 1;
    }

    void mutate(unsigned self) {
        for (int calls = 0; calls < 3; calls++) {
            dawdle();
            thread_turn_managed(self);
            own_roots[self]($) += tags($);
            thread_turn_native(self);
        }
    }

    void thread(unsigned self) {
        if (self != COLLECTOR) return mutate(self);
        dawdle();
        world_notify();
        dawdle();
        world_pause(0);
        world_handshake(0);
        for (rl::var<int> &done : duties_done) RL_ASSERT(done($) == 2);
    }
};

int main() {
    return check<native>(
        "native.cpp", 50000,
        {&quick_native_order, &quick_managed_order, &native_order, &unclaim_order, &post_order, &state_order});
}
