// The state word and both sides of its protocol, with the library's memory orders. Each method has the name
// of the function that it mirrors, less "lull_". Sleeps are yields here; world.pmh checks the wake-ups.
//
// Mirrors safepoint/world.c: await_zero, post, resume, lull_world_arrive, request_stop, claim, finish_duties,
//   lull_world_pause, lull_world_stop, lull_world_resume, lull_world_handshake, lull_world_notify
// Mirrors safepoint/member.c: state_of, do_duty, turn_native, turn_managed, arrive, lull_member_turn_native,
//   park, lull_member_poll, lull_member_join, lull_member_leave
// Mirrors safepoint/member.h: lull_member_turn_native_quickly, lull_member_turn_managed_quickly
#ifndef LULL_STRESS_MODELS_WORLD_HPP
#define LULL_STRESS_MODELS_WORLD_HPP

#include "stress/models/model.hpp"

inline order post_order{"post", mo_acq_rel, false};
inline order resume_order{"resume", mo_release, false};
inline order unclaim_order{"finish_duties", mo_release, false};
inline order state_order{"state_of", mo_acquire, false};
inline order native_order{"turn_native", mo_acq_rel, false};
inline order quick_native_order{"lull_member_turn_native_quickly", mo_release, false};
inline order quick_managed_order{"lull_member_turn_managed_quickly", mo_acquire, false};
inline order count_order{"lull_world_count_down", rl::mo_seq_cst, false};

enum { MEMBERS = 2, COLLECTOR = MEMBERS };

// Owner supplies action() and duty(which, member).
template <typename Owner> class world {
    enum : unsigned { NATIVE = 1, STOP = 2, DUTY = 4, CLAIMED = 8, NOTICE = 32 };

    rl::atomic<unsigned> state[MEMBERS], absent, stop_open, duties, parked;
    rl::mutex lock;
    rl::var<bool> listed[MEMBERS], stopping, has_action;
    rl::var<unsigned> member_count;
    rl::var<int> posted_duty;

    Owner &owner() { return *static_cast<Owner *>(this); }

    static void count_down(rl::atomic<unsigned> &count) { count($).fetch_sub(1, count_order); }

    static void await_zero(rl::atomic<unsigned> &count) {
        while (count($).load()) rl::yield(1, $);
    }

    unsigned post(unsigned request) {
        unsigned native = 0;
        for (unsigned member = 0; member < MEMBERS; member++)
            if (listed[member]($)) native += state[member]($).fetch_or(request, post_order) & NATIVE;
        return native;
    }

    void resume(bool with_duty) {
        lock.lock($);
        stopping($) = false;
        if (with_duty) duties($).store(member_count($));
        for (unsigned member = 0; member < MEMBERS; member++)
            if (listed[member]($)) state[member]($).fetch_xor(with_duty ? STOP | DUTY : STOP, resume_order);
        lock.unlock($);
    }

    bool world_arrive(unsigned count) {
        if (absent($).fetch_sub(count) != count) return false;
        if (has_action($)) {
            owner().action();
            resume(true);
        }
        return true;
    }

    void request_stop() {
        await_zero(parked);
        stop_open($).store(1);
        lock.lock($);
        stopping($) = true;
        unsigned members = member_count($);
        absent($).store(members);
        unsigned native = post(STOP);
        lock.unlock($);
        if ((native || !members) && world_arrive(native)) stop_open($).store(0);
        await_zero(stop_open);
    }

    bool claim(unsigned member) {
        unsigned seen = state[member]($).load(mo_relaxed);
        while ((seen & NATIVE) && (seen & DUTY))
            if (state[member]($).compare_exchange_strong(seen, seen | CLAIMED, mo_acquire, mo_relaxed)) return true;
        return false;
    }

    void finish_duties() {
        lock.lock($);
        for (unsigned member = 0; member < MEMBERS; member++) {
            if (!listed[member]($) || !claim(member)) continue;
            lock.unlock($);
            owner().duty(posted_duty($), member);
            lock.lock($);
            state[member]($).fetch_and(~(DUTY | CLAIMED), unclaim_order);
            duties($).fetch_sub(1);
        }
        lock.unlock($);
        await_zero(duties);
    }

    unsigned state_of(unsigned self) { return state[self]($).load(state_order); }

    void do_duty(unsigned self) {
        owner().duty(posted_duty($), self);
        state[self]($).fetch_and(~DUTY, mo_relaxed);
        count_down(duties);
    }

    unsigned turn_native(unsigned self) {
        for (;;) {
            unsigned seen = state_of(self);
            if (seen & DUTY)
                do_duty(self);
            else if (state[self]($).compare_exchange_strong(seen, seen | NATIVE, native_order, mo_relaxed))
                return seen;
        }
    }

    void turn_managed(unsigned self, bool is_parked) {
        unsigned seen = 0;
        for (;; rl::yield(1, $)) {
            seen = state_of(self);
            if (seen & STOP) {
                if (!is_parked) parked($).fetch_add(1);
                is_parked = true;
            } else if (!(seen & CLAIMED) &&
                       state[self]($).compare_exchange_strong(seen, seen & DUTY, mo_acquire, mo_relaxed)) {
                break;
            }
        }
        if (is_parked) count_down(parked);
        if (seen & DUTY) do_duty(self);
    }

    void arrive() {
        if (world_arrive(1)) count_down(stop_open);
    }

    void park(unsigned self) {
        parked($).fetch_add(1);
        turn_native(self);
        bool last = world_arrive(1), ended = last && has_action($);
        if (last && !ended) count_down(stop_open);
        turn_managed(self, true);
        if (ended) count_down(stop_open);
    }

  public:
    void world_init() {
        for (rl::atomic<unsigned> *count : {&absent, &stop_open, &duties, &parked}) (*count)($).store(0, mo_relaxed);
        for (rl::var<bool> &each : listed) each($) = false;
        stopping($) = false;
        member_count($) = 0;
    }

    void world_pause(int duty) {
        has_action($) = true;
        posted_duty($) = duty;
        request_stop();
        finish_duties();
    }

    void world_stop() {
        has_action($) = false;
        request_stop();
    }

    void world_resume() { resume(false); }

    void world_handshake(int duty) {
        posted_duty($) = duty;
        lock.lock($);
        duties($).store(member_count($));
        post(DUTY);
        lock.unlock($);
        finish_duties();
    }

    void world_notify() {
        lock.lock($);
        post(NOTICE);
        lock.unlock($);
    }

    // These two try the quick transition first, as lull_thread_turn_native and lull_thread_turn_managed do.
    void thread_turn_native(unsigned self) {
        unsigned managed = 0;
        if (state[self]($).compare_exchange_strong(managed, NATIVE, quick_native_order, mo_relaxed)) return;
        if (turn_native(self) & STOP) arrive();
    }

    void thread_turn_managed(unsigned self) {
        unsigned native = NATIVE;
        if (!state[self]($).compare_exchange_strong(native, 0, quick_managed_order, mo_relaxed))
            turn_managed(self, false);
    }

    // lull_safepoint and lull_member_poll.
    void safepoint(unsigned self) {
        if (!state[self]($).load(mo_relaxed)) return;
        unsigned seen = state_of(self);
        if (seen & STOP) return park(self);
        if (seen & DUTY) do_duty(self);
        if (seen & NOTICE) state[self]($).fetch_and(~NOTICE, mo_acquire);
    }

    void member_join(unsigned self) {
        lock.lock($);
        state[self]($).store(stopping($) ? NATIVE | STOP : NATIVE, mo_relaxed);
        listed[self]($) = true;
        member_count($) += 1;
        lock.unlock($);
    }

    void member_leave(unsigned self) {
        lock.lock($);
        unsigned seen = state_of(self);
        listed[self]($) = false;
        member_count($) -= 1;
        lock.unlock($);
        if (seen & DUTY) do_duty(self);
        if (seen & STOP) arrive();
    }

    // Lets the others get a random way ahead, which a fair scheduler alone seldom does.
    static void dawdle() {
        for (unsigned steps = rl::rand(4) * rl::rand(12); steps; steps--) rl::yield(1, $);
    }
};

#endif
