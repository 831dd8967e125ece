// Stops by signal: two threads run the program, take steps and go on errands, while a leader makes two stops. The
// program and errands both take one lock, which stands for malloc's. A signal may land between any two statements.
//
// Mirrors safepoint/signals.c: lull_errand_begin, lull_errand_end, lull_signals_catch_up, handle, interrupt
// Mirrors safepoint/signals.c: lull_signals_hold, lull_signals_release
// Mirrors safepoint/signals.h: lull_step_begin, lull_step_end
//
// Parking is one step here, since stop.pml checks it.
//
// A thread may also load a library, which takes the lock on thread-local storage and then the loader's. The leader has
// the loader's through each stop, and needs the other to start a thread.
//
// Checked: no thread is stopped inside a step or runs inside a stop, not even in a handler of the program's, which is
// STOP-UNHANDLED; and nobody hangs, which is STOP-UNLOCKED.
//
// Broken SIGNALS_BESIDE_ERRANDS: invalid end state
// Broken HEEDS_A_LATE_SIGNAL: invalid end state
// Broken STARTS_A_THREAD_WITH_THE_LOADER: invalid end state
// Broken WAITS_WITH_SIGNALS_OPEN: assertion violated
// Broken PARKS_IN_A_STEP: assertion violated
// Broken FORGETS_A_DEFERRED_SIGNAL: invalid end state

#define THREADS 2

bool must_stop[THREADS], parked[THREADS], pending[THREADS];
bool on_errand[THREADS], in_step[THREADS], missed[THREADS];
bool is_signalling, is_locked, is_over, is_marking, has_storage, has_loader;

inline park() {
    atomic { must_stop[_pid] = false; parked[_pid] = true };
    !parked[_pid]
}

inline handle() {
    pending[_pid] = false;
    if
#ifdef HEEDS_A_LATE_SIGNAL
    :: on_errand[_pid]
#else
    :: on_errand[_pid] || !is_signalling
#endif
    :: else ->
       if
#ifndef PARKS_IN_A_STEP
       :: in_step[_pid] -> missed[_pid] = true
#endif
       :: else ->
          if
          :: must_stop[_pid] -> park()
          :: else
          fi
       fi
    fi
}

inline maybe_handle() {
    if
    :: pending[_pid] -> handle()
    :: true
    fi
}

// A thread that is blocked still takes its signals.
inline take(lock) {
    do
    :: atomic { !lock -> lock = true }; break
    :: pending[_pid] -> handle()
    od
}

inline use_lock() {
    take(is_locked);
    maybe_handle();
    is_locked = false
}

// Only the handler's mask comes for free.
inline park_unasked() {
#ifdef WAITS_WITH_SIGNALS_OPEN
    atomic { must_stop[_pid] = false; parked[_pid] = true };
    assert(!is_marking); // a handler of the program's
    !parked[_pid]
#else
    park()
#endif
}

inline errand_begin() {
    on_errand[_pid] = true;
    maybe_handle();
    if
    :: must_stop[_pid] -> park_unasked()
    :: else
    fi
}

inline errand_end() {
    do
    :: on_errand[_pid] = false;
       maybe_handle();
       if
       :: must_stop[_pid] -> maybe_handle(); errand_begin()
       :: else -> break
       fi
    od
}

active[THREADS] proctype thread() {
    do
    :: use_lock()
    :: _pid == 0 -> take(has_storage); take(has_loader); maybe_handle(); has_loader = false; has_storage = false
    :: errand_begin(); use_lock(); errand_end()
    :: in_step[_pid] = true;
       maybe_handle();
       in_step[_pid] = false;
       maybe_handle();
#ifndef FORGETS_A_DEFERRED_SIGNAL
       if
       :: missed[_pid] -> missed[_pid] = false; errand_end()
       :: else
       fi
#endif
    :: true -> break
    od;
    do // it never calls in again
    :: is_over -> break
    :: pending[_pid] -> handle()
    od
}

inline stop() {
#ifndef STARTS_A_THREAD_WITH_THE_LOADER
    !has_storage;
#endif
    atomic { !has_loader -> has_loader = true };
#ifdef STARTS_A_THREAD_WITH_THE_LOADER
    !has_storage;
#endif
    must_stop[0] = true;
    must_stop[1] = true;
#ifndef SIGNALS_BESIDE_ERRANDS
    !(on_errand[0] && must_stop[0]);
    !(on_errand[1] && must_stop[1]);
#endif
    is_signalling = true;
    wanted = must_stop[0];
    pending[0] = pending[0] || wanted;
    wanted = must_stop[1];
    pending[1] = pending[1] || wanted;
    parked[0] && parked[1];
    is_signalling = false;
    is_marking = true;
    assert(!in_step[0] && !in_step[1] && parked[0] && parked[1]);
    is_marking = false;
    parked[0] = false;
    parked[1] = false;
    has_loader = false
}

active proctype leader() {
    bool wanted;
    stop();
    stop();
    is_over = true
}
