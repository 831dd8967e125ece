// A cycle's shared marking state, with the library's memory orders, for flip.cpp and termination.cpp.
// A log or a chunk is a set of bits, one for each object.
//
// Mirrors core/marking/grey.c: lull_grey_move, leave_ending, lull_grey_admits_revival, lull_grey_open_for_log,
//   lull_grey_take, lull_grey_leave, lull_grey_begin_ending, lull_grey_finish_ending
// Mirrors core/marking/grey.h: lull_grey_stage, lull_grey_takes_logs
// Mirrors core/marking/snapshot_log.c: lull_snapshot_flush
// Mirrors core/marking/marker.c: step, mark_edges
// Mirrors threads/mutator/thread.c: lull_thread_flush_log
// Mirrors threads/collector/tracing.c: marking_has_ended, lull_cycle_mark
#ifndef LULL_STRESS_MODELS_CYCLE_HPP
#define LULL_STRESS_MODELS_CYCLE_HPP

#include "stress/models/world.hpp"

enum { OBJECTS = 4 }; // numbered from 1; 0 is NULL
enum { ROOTS, MARKING, ENDING, DECIDED, IDLE };
enum { JOIN_CYCLE, FLUSH_LOG };
enum : unsigned { YOUNG_TAGS = 3, OLD_COLOURS = 12 };

template <typename Owner> struct cycle : world<Owner> {
    rl::atomic<unsigned> side[OBJECTS + 1], slot[OBJECTS + 1];
    rl::var<unsigned> newborn, old, condemned, snapshot[MEMBERS + 1];

    rl::atomic<int> stage;
    rl::mutex grey_lock;
    rl::var<unsigned> chunks, markers;

    void cycle_init(int first_stage) {
        this->world_init();
        for (unsigned object = 0; object <= OBJECTS; object++) place(object, 0, 0);
        for (rl::var<unsigned> &log : snapshot) log($) = 0;
        newborn($) = 1;
        old($) = 4;
        condemned($) = chunks($) = markers($) = 0;
        stage($).store(first_stage, mo_relaxed);
    }

    void place(unsigned object, unsigned tag, unsigned child) {
        side[object]($).store(tag, mo_relaxed);
        slot[object]($).store(child, mo_relaxed);
    }

    unsigned side_of(unsigned object) { return side[object]($).load(mo_relaxed); }
    unsigned slot_read(unsigned object) { return slot[object]($).load(mo_relaxed); }
    bool is_condemned(unsigned object) { return side_of(object) & condemned($); }

    int grey_stage() { return stage($).load(mo_acquire); }
    bool takes_logs() { return grey_stage() < DECIDED; }

    void set_stage(int next) {
        grey_lock.lock($);
        stage($).store(next, mo_release);
        grey_lock.unlock($);
    }

    int leave_ending(int next) {
        int found = ENDING;
        stage($).compare_exchange_strong(found, next, mo_acq_rel, mo_acquire);
        return found;
    }

    bool admits_revival() {
        int found = grey_stage();
        return (found == ENDING ? leave_ending(MARKING) : found) < DECIDED;
    }

    void snapshot_add(unsigned self, unsigned object) { snapshot[self]($) = snapshot[self]($) | 1U << object; }

    void snapshot_flush(unsigned self) {
        unsigned kept = 0;
        for (unsigned object = 1; object <= OBJECTS; object++)
            if (snapshot[self]($) & 1U << object && is_condemned(object)) kept |= 1U << object;
        snapshot[self]($) = 0;
        if (!kept) return;
        grey_lock.lock($);
        if (admits_revival()) chunks($) = chunks($) | kept;
        grey_lock.unlock($);
    }

    // From lull_grey_take to lull_grey_leave. The owner's scan(object) reads the object's plain fields.
    void mark_a_chunk() {
        grey_lock.lock($);
        unsigned work = grey_stage() == ROOTS ? 0U : chunks($);
        chunks($) -= work;
        markers($) += work != 0;
        grey_lock.unlock($);
        if (!work) return;
        for (unsigned first = 1; first <= OBJECTS; first++) {
            if (!(work & 1U << first)) continue;
            for (unsigned object = first; is_condemned(object); object = slot_read(object)) {
                side[object]($).store(old($), mo_relaxed);
                static_cast<Owner *>(this)->scan(object);
            }
        }
        grey_lock.lock($);
        markers($) -= 1;
        grey_lock.unlock($);
    }

    bool marking_has_ended() {
        grey_lock.lock($);
        bool quiet = !markers($) && !chunks($);
        if (quiet) stage($).store(ENDING, mo_release);
        grey_lock.unlock($);
        if (!quiet) return false;
        this->world_handshake(FLUSH_LOG);
        grey_lock.lock($);
        bool ended = leave_ending(DECIDED) == ENDING;
        grey_lock.unlock($);
        return ended;
    }

    void mark_until_ended() {
        for (mark_a_chunk(); !marking_has_ended(); mark_a_chunk()) rl::yield(1, $);
    }
};

#endif
