// The memory orders of the end of marking, with weak reads. It also mirrors what cycle.hpp and world.hpp name.
//
// Mirrors core/weak/weak.c: lull_weak_is_dead, lull_weak_keep, lull_weak_revive, lull_weak_clear_dead
// Mirrors threads/collector/tracing.c: lull_cycle_settle
// Mirrors core/memory/sweep.c: sweep_cells
//
// Marks and referents are relaxed. A root leads to KEPT, and nothing but a weak reference to LOOSE; each has a
// weak reference and LOOSE has a child. Mutators read both and assist. Checked: KEPT never reads as dead, and
// the sweep never frees what a read has returned.
#include "stress/models/cycle.hpp"

enum : unsigned { KEPT = 1, LOOSE, CHILD, CLEARED = OBJECTS + 1 };

struct termination : rl::test_suite<termination, MEMBERS + 1>, cycle<termination> {
    rl::atomic<unsigned> referent[LOOSE + 1];
    rl::var<bool> intact[OBJECTS + 1];

    void before() {
        cycle_init(MARKING);
        condemned($) = 2;
        chunks($) = 1U << KEPT;
        for (unsigned object : {KEPT, LOOSE, CHILD}) {
            place(object, condemned($), object == LOOSE ? CHILD : 0U);
            intact[object]($) = true;
        }
        for (unsigned object : {KEPT, LOOSE}) referent[object]($).store(object, mo_relaxed);
        for (unsigned member = 0; member < MEMBERS; member++) member_join(member);
    }

    void action() {}
    void duty(int /*which*/, unsigned self) { snapshot_flush(self); }
    void scan(unsigned object) { RL_ASSERT(intact[object]($)); }

    bool weak_is_dead(unsigned weak) {
        unsigned object = referent[weak]($).load(mo_relaxed);
        return object == CLEARED || (!takes_logs() && is_condemned(object));
    }

    bool weak_revive(unsigned self, unsigned weak) {
        unsigned object = referent[weak]($).load(mo_relaxed);
        if (object == CLEARED) return false;
        if (!is_condemned(object)) return true;
        if (!admits_revival()) return !is_condemned(object);
        snapshot_add(self, object);
        return true;
    }

    void mutate(unsigned self) {
        thread_turn_managed(self);
        for (int reads = 0; reads < 4; reads++) {
            dawdle();
            safepoint(self);
            dawdle();
            switch (rl::rand(4)) {
            case 0:
                RL_ASSERT(!weak_is_dead(KEPT));
                break;
            case 1:
                RL_ASSERT(weak_revive(self, KEPT));
                break;
            case 2:
                if (weak_revive(self, LOOSE)) RL_ASSERT(intact[LOOSE]($) && intact[slot_read(LOOSE)]($));
                break;
            default:
                mark_a_chunk();
            }
        }
        thread_turn_native(self);
    }

    void thread(unsigned self) {
        if (self != COLLECTOR) return mutate(self);
        dawdle();
        mark_until_ended();
        if (is_condemned(LOOSE)) {
            referent[LOOSE]($).store(CLEARED, mo_relaxed);
            world_handshake(FLUSH_LOG);
        }
        set_stage(IDLE);
        for (unsigned object : {KEPT, LOOSE, CHILD}) {
            if (!is_condemned(object)) continue;
            intact[object]($) = false;
            side[object]($).store(0, mo_release);
        }
        RL_ASSERT(intact[KEPT]($));
    }
};

int main() { return check<termination>("termination.cpp", 50000, {&post_order, &count_order, &quick_native_order}); }
