// Where a busy stripe of an intern set takes its new members, most of which die before the next pruning. They lie in
// the order of their coming, behind an index small enough to stay in cache. Each pruning moves the rest to the buckets.
//
// It may refuse any member, which then goes to a bucket at once. So it has a greatest size, and its index no chains.
//
// Threads: its stripe's lock guards it.
#ifndef LULL_CORE_WEAK_SET_INTAKE_H
#define LULL_CORE_WEAK_SET_INTAKE_H

#include <stdbool.h>
#include <stddef.h>

#include "core/memory/ledger.h"

typedef struct {
    uint64_t hash;
    uintptr_t word;
} lull_set_member;

enum {
    LULL_GROUP_PLACES = 8,
    LULL_GROUP_LOAD = 4, // at most, on average; then under one member in a hundred finds its group full
};

// The members whose hashes have the same low bits, as in a bucket.
typedef struct {
    uint64_t tags; // a byte for each place from the lowest up, which is 0 if that is unused
    uint16_t places[LULL_GROUP_PLACES];
} lull_intake_group;

// It starts zeroed, with no room. A member keeps its place until the intake is emptied.
typedef struct {
    lull_intake_group *groups; // and then the members
    uint32_t group_count;      // a power of two, or 0
    uint16_t used, count;      // places, and those whose member has not left
} lull_set_intake;

static inline uint64_t lull_intake_tag(uint64_t hash) { return (uint8_t)(hash >> 44) | 1; }

static inline lull_set_member *lull_intake_members(const lull_set_intake *intake) {
    return (lull_set_member *)(intake->groups + intake->group_count);
}

// These two need an intake with some room.
static inline lull_intake_group *lull_intake_group_for(const lull_set_intake *intake, uint64_t hash) {
    return &intake->groups[hash & (intake->group_count - 1)];
}

static inline size_t lull_group_used(const lull_intake_group *group) {
    return (size_t)(63 - __builtin_clzl(group->tags | 1)) / 8 + (group->tags != 0);
}

// The member at one of a group's used places. Its word is 0 if it has left.
static inline lull_set_member *lull_group_member(const lull_set_intake *intake, const lull_intake_group *group,
                                                 size_t index) {
    return &lull_intake_members(intake)[group->places[index]];
}

// It reads only tags.
static inline bool lull_intake_may_have(const lull_set_intake *intake, uint64_t hash) {
    if (!intake->count) return false;
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t differences = lull_intake_group_for(intake, hash)->tags ^ lull_intake_tag(hash) * each;
    return (differences - each) & ~differences & each << 7;
}

static inline void lull_intake_take_out(lull_set_intake *intake, lull_set_member *member) {
    member->word = 0;
    intake->count--;
}

// False if it refuses the member.
bool lull_intake_add(lull_set_intake *intake, lull_ledger *ledger, lull_set_member added);
// For one whose members have all left.
void lull_intake_empty(lull_set_intake *intake);
// Leaves it zeroed.
void lull_intake_free(lull_set_intake *intake, lull_ledger *ledger);

#endif
