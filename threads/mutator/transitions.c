// This file is compiled with -fexceptions, so its cleanups also run when an exception, a cancellation or
// pthread_exit unwinds through a call.
#include "threads/mutator/transitions.h"

#include <errno.h>

#include "base/error.h"
#include "safepoint/signals.h"

// The thread is managed, so the epoch holds still.
static void record_wait(lull_thread *self, uint32_t met, int64_t start_ns) {
    if (met & (LULL_STOP | LULL_DUTY))
        lull_record_delay(self->track, met & LULL_STOP ? LULL_DELAY_PAUSE : LULL_DELAY_HANDSHAKE,
                          self->allocator.memory->epoch, start_ns, lull_now_ns());
}

void lull_thread_turn_native(lull_thread *self) {
    if (lull_member_turn_native_quickly(&self->member)) return;
    int saved_errno = errno;
    uint64_t epoch = self->allocator.memory->epoch;
    int64_t start_ns = lull_track_now(self->track);
    if (lull_member_turn_native(&self->member) & LULL_DUTY)
        lull_record_delay(self->track, LULL_DELAY_HANDSHAKE, epoch, start_ns, lull_now_ns());
    errno = saved_errno;
}

// It waits for the one cycle that it finds, so that it makes progress however cycles follow each other.
static void sit_out_suspension(lull_thread *self) {
    uint64_t epoch = lull_control_suspension(self->mutators->control);
    if (!epoch) return;
    LULL_STALL(LULL_DELAY_OVERFLOW, "target", epoch);
    lull_member_turn_native(&self->member);
    lull_control_await(self->mutators->control, epoch);
    lull_member_turn_managed(&self->member);
}

static void meet_requests(lull_thread *self, uint32_t (*meet)(lull_member *), bool heed_suspension) {
    int saved_errno = errno;
    LULL_HOLD_SIGNALS_IF(self->mutators->leader);
    int64_t start_ns = lull_track_now(self->track);
    uint32_t met = meet(&self->member);
    record_wait(self, met, start_ns);
    if (heed_suspension) sit_out_suspension(self);
    errno = saved_errno;
}

void lull_thread_turn_managed(lull_thread *self, bool heed_suspension) {
    if (LULL_RARELY(self->is_aside)) lull_thread_bring_forward(self);
    if (!lull_member_turn_managed_quickly(&self->member))
        meet_requests(self, lull_member_turn_managed, heed_suspension);
}

void lull_thread_park(lull_thread *self) { meet_requests(self, lull_member_poll, false); }

static void *poll_captured(void *self) {
    meet_requests(self, lull_member_poll, true);
    return NULL;
}

void lull_safepoint_slow(lull_thread *self) {
    lull_check_caller(self, "lull_safepoint");
    lull_thread_note_safepoint(self);
    lull_stack_capture(&self->roots.stack, poll_captured, self);
}

void lull_thread_heed_suspension(lull_thread *self) {
    if (lull_poll_word(self) || lull_control_is_suspending(self->mutators->control))
        lull_stack_capture(&self->roots.stack, poll_captured, self);
}

typedef struct {
    lull_thread *self;
    void *(*fn)(void *);
    void *data;
    bool heed_suspension;
} native_call;

// Before the stack unwinds any further, since a collector may read a native thread's frames at any time.
static void return_to_managed(const native_call *const *call) {
    lull_thread_turn_managed((*call)->self, (*call)->heed_suspension);
}

static void *call_captured(void *data) {
    LULL_HOLD_SIGNALS_IF(((const native_call *)data)->self->mutators->leader);
    __attribute__((cleanup(return_to_managed))) const native_call *call = data;
    lull_thread_turn_native(call->self);
    return call->fn(call->data);
}

// What a call must leave as it found it, though the frames that it pushed are unwound and not popped.
typedef struct {
    lull_thread *self;
    lull_frame *frames;
    const char *top;
} root_marks;

static root_marks marks_of(lull_thread *self) { return (root_marks){self, self->head.frames, self->roots.stack.top}; }

static void restore_roots(const root_marks *marks) {
    marks->self->head.frames = marks->frames;
    marks->self->roots.stack.top = marks->top;
}

void *lull_call_native(lull_thread *self, void *(*fn)(void *), void *data) {
    lull_check_caller(self, __func__);
    lull_thread_note_safepoint(self);
    native_call call = {self, fn, data, true};
    lull_frame frame;
    __attribute__((cleanup(restore_roots), unused)) root_marks marks = marks_of(self);
    lull_frame_push(self, &frame, &call.data, 1);
    void *result = lull_stack_capture(&self->roots.stack, call_captured, &call);
    lull_frame_pop(self, &frame);
    return result;
}

typedef struct {
    lull_control *control;
    uint64_t epoch;
} cycle_wait;

static void *await_cycle(void *data) {
    const cycle_wait *wait = data;
    lull_control_await(wait->control, wait->epoch);
    return NULL;
}

void lull_thread_await_cycle(lull_thread *self, uint64_t epoch) {
    native_call call = {self, await_cycle, &(cycle_wait){self->mutators->control, epoch}, false};
    lull_stack_capture(&self->roots.stack, call_captured, &call);
}

static void return_to_native(const root_marks *marks) {
    restore_roots(marks);
    lull_thread_turn_native(marks->self);
}

void *lull_call_managed(lull_thread *self, void *(*fn)(lull_thread *, void *), void *data) {
    if (self->verifier || !lull_member_is_native(&self->member)) lull_check_state(self, __func__, true);
    lull_thread_turn_managed(self, true);
    __attribute__((cleanup(return_to_native), unused)) root_marks marks = marks_of(self);
    return fn(self, data);
}

void lull_native_enter(lull_thread *self) {
    lull_check_caller(self, __func__);
    if (!self->roots.precise)
        lull_fatal("lull_native_enter: thread \"%s\" was attached without LULL_PRECISE_ROOTS; use lull_call_native",
                   self->member.name);
    lull_thread_note_safepoint(self);
    lull_thread_turn_native(self);
}

void lull_native_leave(lull_thread *self) {
    if (self->verifier || !lull_member_is_native(&self->member)) lull_check_state(self, __func__, true);
    lull_thread_turn_managed(self, true);
}
