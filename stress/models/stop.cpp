// The stop's memory orders. It mirrors the functions that world.hpp names, as take_snapshot calls them.
//
// The flip reads what every mutator wrote before it, and every mutator reads what the flip wrote, all by
// plain accesses, while threads attach, poll and detach.
#include "stress/models/world.hpp"

struct stop : rl::test_suite<stop, MEMBERS + 1>, world<stop> {
    rl::var<int> tags, global_roots[MEMBERS], own_roots[MEMBERS];

    void before() {
        world_init();
        tags($) = 0;
        for (unsigned member = 0; member < MEMBERS; member++) global_roots[member]($) = own_roots[member]($) = 0;
    }

    void action() {
        tags($) += 1;
        for (rl::var<int> &root : global_roots) RL_ASSERT(root($) <= tags($));
    }

    void duty(int /*which*/, unsigned member) { own_roots[member]($) += tags($); }

    void mutate(unsigned self) {
        dawdle();
        member_join(self);
        thread_turn_managed(self);
        for (unsigned steps = rl::rand(12); steps; steps--) {
            global_roots[self]($) = tags($);
            own_roots[self]($) += 1;
            safepoint(self);
        }
        member_leave(self);
    }

    void thread(unsigned self) {
        if (self != COLLECTOR) return mutate(self);
        dawdle();
        world_pause(0);
        world_handshake(0);
        world_stop();
        action();
        world_handshake(0);
        world_resume();
    }
};

int main() { return check<stop>("stop.cpp", 50000, {&post_order, &resume_order, &count_order}); }
