// The public calls for intern sets.
#include "base/error.h"
#include "threads/mutator/transitions.h"

static void check_set(const lull_thread *self, const lull_intern_set *set, const char *name) {
    lull_check_caller(self, name);
    if (!set) lull_fatal("%s: the table is NULL", name);
    if (LULL_RARELY(self->verifier)) lull_verifier_check_not_freed(self->verifier, name, "set", set);
}

static uint64_t hash_of(const lull_intern_set *set, const void *key) {
    return lull_table_mix(set->options.hash(key, set->options.data));
}

lull_intern_set *lull_intern_set_new(lull_thread *self, const lull_intern_options *options) {
    lull_check_caller(self, __func__);
    if (!options || !options->hash || !options->equal) {
        lull_fail(LULL_INVALID, "lull_intern_set_new: %s is NULL",
                  !options        ? "options"
                  : options->hash ? "equal"
                                  : "hash");
        return NULL;
    }
    lull_intern_options kept = *options;
    lull_frame frame;
    lull_frame_push(self, &frame, &kept.data, 1);
    lull_intern_set *set = lull_alloc(self, (lull_type){LULL_INTERN_SET_TYPE}, sizeof *set);
    lull_frame_pop(self, &frame);
    if (set) lull_intern_sets_enrol(self->mutators->intern_sets, set, &kept);
    return set;
}

// Dead members and other garbage may be taking the room.
__attribute__((noinline)) static void *add_at_limit(lull_thread *self, lull_intern_set *set, uint64_t hash,
                                                    const void *key, void *object) {
    const lull_mutators *mutators = self->mutators;
    lull_allocator_retire(&self->allocator);
    uint64_t epoch = lull_control_suspend_for_room(mutators->control, true);
    LULL_STALL(LULL_DELAY_OVERFLOW, "limit", epoch);
    lull_thread_await_cycle(self, epoch);
    void *member = lull_set_add(mutators->intern_sets, set, &self->barrier, hash, key, object);
    if (member) return member;
    lull_control_room_refused(mutators->control);
    lull_fail(LULL_NO_MEMORY, "no memory for an intern set's member, from the system or under heap_limit_bytes");
    return NULL;
}

void *lull_intern_set_add(lull_thread *self, lull_intern_set *set, const void *key, void *object) {
    check_set(self, set, __func__);
    if (lull_arena_resolve(&self->barrier.memory->arena, (uintptr_t)object) == LULL_NO_OBJECT) {
        lull_fail(LULL_INVALID, "intern set member %p is not an object of this heap", object);
        return NULL;
    }
    uint64_t hash = hash_of(set, key);
    const void *kept[] = {set, key, object};
    lull_frame frame;
    lull_frame_push(self, &frame, kept, sizeof kept / sizeof *kept);
    lull_safepoint(self);
    void *member = lull_set_add(self->mutators->intern_sets, set, &self->barrier, hash, key, object);
    if (!member) member = add_at_limit(self, set, hash, key, object);
    lull_frame_pop(self, &frame);
    return member;
}

void *lull_intern_set_find(lull_thread *self, lull_intern_set *set, const void *key) {
    check_set(self, set, __func__);
    return lull_set_find(set, &self->barrier, hash_of(set, key), key, false);
}

bool lull_intern_set_remove(lull_thread *self, lull_intern_set *set, const void *key) {
    check_set(self, set, __func__);
    return lull_set_find(set, &self->barrier, hash_of(set, key), key, true);
}

size_t lull_intern_set_count(lull_thread *self, lull_intern_set *set) {
    check_set(self, set, __func__);
    return lull_set_count(set);
}

void *lull_intern_set_next(lull_thread *self, lull_intern_set *set, lull_cursor *cursor) {
    check_set(self, set, __func__);
    if (!cursor) lull_fatal("%s: the cursor is NULL", __func__);
    return lull_set_next(set, &self->barrier, cursor);
}
