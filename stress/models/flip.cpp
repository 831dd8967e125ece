// The memory orders of the flip and the barrier, in a young cycle. It also mirrors what cycle.hpp and
// world.hpp name.
//
// Mirrors core/marking/marking.c: lull_marking_flip, lull_marking_consume_remset
// Mirrors core/marking/barrier.h: lull_barrier_record, lull_barrier_overwrote, lull_barrier_target
// Mirrors core/marking/barrier.c: lull_barrier_refresh, lull_barrier_flip
// Mirrors include/lull/fast_path.h: lull_needs_barrier
// Mirrors include/lull/objects.h: lull_store_word, lull_load
// Mirrors core/memory/memory.c: lull_memory_flip, lull_block_watch
// Mirrors core/memory/allocator.c: stamp
// Mirrors threads/collector/flip.c: join_cycle
//
// Side bytes and filters are relaxed, and no fence follows a stamp. One mutator allocates FRESH and stores it in
// OLD, over the only reference to YOUNG. The other loads whichever is there, keeps it and stores it in SPARE, which
// lies in the same card.
// Checked: nothing that a mutator keeps is left condemned, and REM-COMPLETE.
#include "stress/models/cycle.hpp"

static order store_order{"lull_store_word", mo_release, false};
static order load_order{"lull_load", mo_acquire, false};

enum : unsigned { OLD = 1, SPARE, YOUNG, FRESH };

struct flip : rl::test_suite<flip, MEMBERS + 1>, cycle<flip> {
    rl::atomic<bool> filters[2][OBJECTS + 1]; // by young tag; each object has a block to itself
    rl::var<int> contents[OBJECTS + 1];
    rl::atomic<bool> card_is_sealed;
    rl::atomic<unsigned> card; // the young tag serves as the stamp
    rl::var<unsigned> root[MEMBERS], own_tag[MEMBERS];
    rl::var<bool> marking[MEMBERS], remembered[MEMBERS];

    void before() {
        cycle_init(IDLE);
        place(OLD, old($), YOUNG);
        place(SPARE, old($), 0);
        card($).store(newborn($), mo_relaxed);
        card_is_sealed($).store(false, mo_relaxed);
        place(YOUNG, newborn($), 0);
        for (unsigned object = 0; object <= OBJECTS; object++) {
            filters[0][object]($).store(object == YOUNG, mo_relaxed);
            filters[1][object]($).store(false, mo_relaxed);
            contents[object]($) = object != FRESH;
        }
        for (unsigned member = 0; member < MEMBERS; member++) {
            root[member]($) = 0;
            remembered[member]($) = member != 0;
            barrier_refresh(member);
            member_join(member);
        }
    }

    void action() {
        condemned($) = newborn($);
        newborn($) = newborn($) ^ YOUNG_TAGS;
        set_stage(ROOTS);
    }

    void barrier_refresh(unsigned self) {
        marking[self]($) = takes_logs();
        own_tag[self]($) = newborn($);
    }

    void duty(int which, unsigned self) {
        if (which == JOIN_CYCLE) {
            snapshot[self]($) = 0;
            if (remembered[self]($)) card_is_sealed($).store(true, mo_relaxed);
            remembered[self]($) = false;
            barrier_refresh(self);
            snapshot_add(self, root[self]($));
        }
        snapshot_flush(self);
    }

    bool needs_barrier(unsigned self, unsigned holder, unsigned value) {
        if (!marking[self]($) && !filters[own_tag[self]($) - 1][value]($).load(mo_relaxed)) return false;
        if (side_of(holder) & own_tag[self]($)) return false;
        return marking[self]($) || card($).load(mo_relaxed) != own_tag[self]($);
    }

    void barrier_record(unsigned self, unsigned was, unsigned value) {
        if (marking[self]($) && takes_logs())
            snapshot_add(self, was);
        else if (marking[self]($))
            barrier_refresh(self);
        if (card($).load(mo_relaxed) == own_tag[self]($) || !(side_of(value) & newborn($))) return;
        card($).store(own_tag[self]($), mo_relaxed);
        remembered[self]($) = true;
    }

    void store_word(unsigned self, unsigned holder, unsigned value) {
        if (needs_barrier(self, holder, value)) barrier_record(self, slot_read(holder), value);
        slot[holder]($).store(value, store_order);
    }

    void scan(unsigned object) { RL_ASSERT(contents[object]($)); }

    // Beside the mutators, which may have overwritten its slots by now.
    void scan_card() {
        for (unsigned holder : {OLD, SPARE})
            if (card_is_sealed($).load(mo_relaxed)) snapshot_add(COLLECTOR, slot_read(holder));
        snapshot_flush(COLLECTOR);
    }

    void allocate_and_publish(unsigned self) {
        rl::atomic<bool> &filter = filters[newborn($) - 1][FRESH];
        if (!filter($).load(mo_relaxed)) filter($).store(true, mo_relaxed);
        side[FRESH]($).store(newborn($), mo_relaxed);
        contents[FRESH]($) = 1;
        store_word(self, OLD, FRESH);
    }

    void take_and_pass_on(unsigned self) {
        root[self]($) = slot[OLD]($).load(load_order);
        scan(root[self]($));
        safepoint(self);
        if (rl::rand(2)) store_word(self, SPARE, root[self]($));
    }

    void thread(unsigned self) {
        dawdle();
        if (self == COLLECTOR) {
            world_pause(JOIN_CYCLE);
            set_stage(MARKING);
            scan_card();
            mark_until_ended();
            for (rl::atomic<bool> &filter : filters[0]) filter($).store(false, mo_relaxed);
            return;
        }
        thread_turn_managed(self);
        dawdle();
        safepoint(self);
        if (self)
            take_and_pass_on(self);
        else
            allocate_and_publish(self);
        thread_turn_native(self);
    }

    void after() {
        RL_ASSERT(!is_condemned(root[1]($)));
        for (unsigned holder : {OLD, SPARE}) {
            RL_ASSERT(!is_condemned(slot_read(holder)));
            if (side_of(slot_read(holder)) & newborn($)) RL_ASSERT(remembered[0]($) || remembered[1]($));
        }
    }
};

int main() { return check<flip>("flip.cpp", 50000, {&store_order, &load_order, &resume_order, &count_order}); }
