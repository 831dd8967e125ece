#include "core/weak/set_intake.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_GROUPS = 4,
    MOST_GROUPS = 2048, // a set's stripes then take 4 MiB of short strings, and growing one takes tens of microseconds
    PREFETCH_MEMBERS = 8, // two cache lines: a set fills more intakes at once than the hardware follows
};

static int64_t bytes_for(size_t group_count) {
    return (int64_t)(group_count * (sizeof(lull_intake_group) + LULL_GROUP_LOAD * sizeof(lull_set_member)));
}

static inline bool index_place(lull_set_intake *intake, uint64_t hash, uint16_t place) {
    lull_intake_group *group = lull_intake_group_for(intake, hash);
    size_t used = lull_group_used(group);
    if (used == LULL_GROUP_PLACES) return false;
    group->tags |= lull_intake_tag(hash) << 8 * used;
    group->places[used] = place;
    return true;
}

// Each group splits in two, so every member finds room again.
__attribute__((noinline)) static bool grow(lull_set_intake *intake, lull_ledger *ledger) {
    lull_set_intake old = *intake;
    uint32_t group_count = old.group_count ? 2 * old.group_count : FIRST_GROUPS;
    if (group_count > MOST_GROUPS || bytes_for(group_count) > lull_ledger_room_bytes(ledger, false)) return false;
    lull_intake_group *groups = malloc((size_t)bytes_for(group_count));
    if (!groups) return false;
    lull_ledger_add_record(ledger, bytes_for(group_count));
    intake->groups = memset(groups, 0, group_count * sizeof *groups);
    intake->group_count = group_count;
    for (uint16_t place = 0; place < old.used; place++) {
        lull_set_member moved = lull_intake_members(intake)[place] = lull_intake_members(&old)[place];
        if (moved.word) index_place(intake, moved.hash, place);
    }
    lull_intake_free(&old, ledger);
    return true;
}

bool lull_intake_add(lull_set_intake *intake, lull_ledger *ledger, lull_set_member added) {
    if (intake->used == intake->group_count * LULL_GROUP_LOAD && !grow(intake, ledger)) return false;
    if (!index_place(intake, added.hash, intake->used)) return false;
    lull_set_member *member = &lull_intake_members(intake)[intake->used++];
    __builtin_prefetch((void *)((uintptr_t)member + PREFETCH_MEMBERS * sizeof *member), 1);
    *member = added;
    intake->count++;
    return true;
}

void lull_intake_empty(lull_set_intake *intake) {
    if (intake->used) memset(intake->groups, 0, intake->group_count * sizeof *intake->groups);
    intake->used = 0;
}

void lull_intake_free(lull_set_intake *intake, lull_ledger *ledger) {
    if (!intake->groups) return;
    free(intake->groups);
    lull_ledger_add_record(ledger, -bytes_for(intake->group_count));
    *intake = (lull_set_intake){0};
}
