#include "core/weak/intern_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/race_window.h"
#include "core/weak/weak.h"

enum {
    BUCKET_LOAD = 12,      // on average, so that a bucket's tags take a cache line and the buckets little memory
    MALLOC_BYTES = 16,     // what malloc adds
    TAGS_PER_WORD = 4,     // capacities are multiples of this
    BUCKETS_PER_LOCK = 32, // keeps the collector's hold of a stripe near a microsecond
};

typedef lull_set_member member;
typedef uint64_t __attribute__((may_alias)) tag_word;

static uint16_t tag_of(uint64_t hash) { return (uint16_t)(hash >> 44); } // bits that choose no stripe or bucket
// A lookup that misses reads only the tags.
static member *members_in(const lull_set_bucket *bucket) { return (member *)(bucket->tags + bucket->capacity); }
static int64_t bytes_for(size_t capacity) {
    return capacity ? (int64_t)(MALLOC_BYTES + capacity * (sizeof(uint16_t) + sizeof(member))) : 0;
}

// ---- A stripe's lock. A mutex would take half the time of a lookup, so this one has no waiters to wake. ----

static bool try_stripe(lull_set_stripe *stripe) {
    return !atomic_exchange_explicit(&stripe->is_locked, true, memory_order_acquire);
}

static void give_stripe(lull_set_stripe *stripe) {
    atomic_store_explicit(&stripe->is_locked, false, memory_order_release);
}

// After a while it naps, since the holder may need this core. Relaxed: the try acquires.
__attribute__((noinline)) static void await_stripe(lull_set_stripe *stripe) {
    for (int64_t spins_until_ns = lull_now_ns() + LULL_SPIN_NS;
         atomic_load_explicit(&stripe->is_locked, memory_order_relaxed) || !try_stripe(stripe);) {
        if (lull_now_ns() < spins_until_ns)
            lull_spin_hint();
        else
            lull_futex_wait(&stripe->is_locked, true, lull_now_ns() + LULL_SPIN_NS);
    }
}

static inline void lock_stripe(lull_set_stripe *stripe) {
    lull_section_enter();
    if (LULL_RARELY(!try_stripe(stripe))) await_stripe(stripe);
}

static inline void unlock_stripe(lull_set_stripe *stripe) {
    give_stripe(stripe);
    lull_section_leave();
}

// ---- Buckets. All need their stripe's lock. ----

static void put(lull_set_bucket *bucket, size_t index, member placed) {
    LULL_CHECK(bucket->tags);
    bucket->tags[index] = tag_of(placed.hash);
    members_in(bucket)[index] = placed;
}

// Only growth asks the ledger, and with no memory it changes nothing.
static bool resize(lull_ledger *ledger, lull_set_bucket *bucket, size_t least) {
    size_t capacity = lull_round_up(least, TAGS_PER_WORD);
    int64_t more_bytes = bytes_for(capacity) - bytes_for(bucket->capacity);
    if (more_bytes > 0 && bytes_for(capacity) > lull_ledger_room_bytes(ledger, false)) return false;
    uint16_t *tags = capacity ? malloc((size_t)bytes_for(capacity) - MALLOC_BYTES) : NULL;
    if (capacity && !tags) return false;
    lull_ledger_add_record(ledger, more_bytes);
    lull_set_bucket old = *bucket;
    bucket->tags = tags;
    bucket->capacity = (uint32_t)capacity;
    if (tags) {
        memset(tags, 0, capacity * sizeof *tags);
        for (size_t i = 0; i < old.count; i++) put(bucket, i, members_in(&old)[i]);
    }
    free(old.tags);
    return true;
}

static bool resize_directory(lull_ledger *ledger, lull_set_stripe *stripe, size_t capacity) {
    LULL_CHECK(capacity);
    int64_t more_bytes = ((int64_t)capacity - stripe->capacity) * (int64_t)sizeof *stripe->buckets;
    if (more_bytes > 0 && more_bytes > lull_ledger_room_bytes(ledger, false)) return false;
    lull_set_bucket *buckets = realloc(stripe->buckets, capacity * sizeof *buckets);
    if (!buckets) return false;
    lull_ledger_add_record(ledger, more_bytes);
    stripe->buckets = buckets;
    stripe->capacity = (uint32_t)capacity;
    return true;
}

// With no memory, the stripe stays crowded and works on.
static bool add_bucket(lull_ledger *ledger, lull_set_stripe *stripe) {
    size_t index = stripe->bucket_count;
    if (index == stripe->capacity && !resize_directory(ledger, stripe, index ? 2 * index : 1)) return false;
    lull_set_bucket *to = &stripe->buckets[index];
    *to = (lull_set_bucket){0};
    size_t bit = index ? lull_top_bit(index) : 0, moving = 0, kept = 0, old_kept = 0;
    lull_set_bucket *from = to - bit;
    for (size_t i = 0; i < from->count; i++) moving += (members_in(from)[i].hash & bit) != 0;
    if (moving && !resize(ledger, to, moving + TAGS_PER_WORD)) return false;
    for (size_t i = 0, count = from->count; i < count; i++) {
        member each = members_in(from)[i];
        if (each.hash & bit) {
            put(to, to->count++, each);
            to->old_count += i < from->old_count;
        } else {
            put(from, kept++, each);
            old_kept += i < from->old_count;
        }
    }
    from->count = (uint32_t)kept;
    from->old_count = (uint32_t)old_kept;
    stripe->bucket_count++;
    return true;
}

static bool merge_last_bucket(lull_ledger *ledger, lull_set_stripe *stripe) {
    size_t index = stripe->bucket_count - 1;
    lull_set_bucket *from = &stripe->buckets[index], *to = from - lull_top_bit(index);
    size_t count = (size_t)to->count + from->count;
    if (count > to->capacity && !resize(ledger, to, count)) return false;
    if (to->old_count == to->count)
        to->old_count += from->old_count;
    else // they come after young ones, so the next cycle looks at them again
        stripe->young_count += from->old_count;
    for (size_t i = 0; i < from->count; i++) put(to, to->count++, members_in(from)[i]);
    from->count = 0;
    resize(ledger, from, 0);
    stripe->bucket_count--;
    return true;
}

static void empty_stripe(lull_ledger *ledger, lull_set_stripe *stripe) {
    int64_t bytes = (int64_t)(stripe->capacity * sizeof *stripe->buckets);
    for (size_t i = 0; i < stripe->bucket_count; i++) {
        bytes += bytes_for(stripe->buckets[i].capacity);
        free(stripe->buckets[i].tags);
    }
    free(stripe->buckets);
    lull_ledger_add_record(ledger, -bytes);
    stripe->buckets = NULL;
    stripe->bucket_count = stripe->capacity = 0;
}

static bool keep(lull_barrier *barrier, uintptr_t word) {
    return lull_weak_keep(barrier, lull_arena_resolve(&barrier->memory->arena, word));
}

// The first of the next few members among which one may have the hash, or at least the count.
static inline size_t skip_unlike(const lull_set_bucket *bucket, size_t first, uint64_t hash) {
    const uint64_t each = UINT64_C(0x0001000100010001), wanted = tag_of(hash) * each;
    for (; first < bucket->count; first += TAGS_PER_WORD) {
        uint64_t differences = *(const tag_word *)&bucket->tags[first] ^ wanted;
        if (LULL_RARELY((differences - each) & ~differences & each << 15)) break;
    }
    return first;
}

static lull_set_bucket *bucket_for(const lull_set_stripe *stripe, uint64_t hash) {
    return stripe->bucket_count ? &stripe->buckets[lull_bucket_of(hash, stripe->bucket_count)] : NULL;
}

static inline bool is_absent_by_tags(const lull_set_stripe *stripe, uint64_t hash) {
    const lull_set_bucket *bucket = bucket_for(stripe, hash);
    return !lull_intake_may_have(&stripe->intake, hash) && (!bucket || skip_unlike(bucket, 0, hash) >= bucket->count);
}

// A member is intact until it is pruned, so only a match is kept.
static bool is_match(const lull_intern_set *set, lull_barrier *barrier, member each, uint64_t hash, const void *key) {
    return each.hash == hash && each.word && set->options.equal((void *)each.word, key, set->options.data) &&
           keep(barrier, each.word);
}

// The order of the young ones does not matter, nor that of the old ones.
static void take_out(lull_set_stripe *stripe, lull_set_bucket *bucket, size_t index) {
    if (index < bucket->old_count) {
        put(bucket, index, members_in(bucket)[--bucket->old_count]);
        index = bucket->old_count;
    } else {
        stripe->young_count--;
    }
    put(bucket, index, members_in(bucket)[--bucket->count]);
    stripe->count--;
}

static uintptr_t seek(lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key, bool removes) {
    lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
    lull_set_bucket *bucket = bucket_for(stripe, hash);
    for (size_t first = 0; bucket && (first = skip_unlike(bucket, first, hash)) < bucket->count;
         first += TAGS_PER_WORD) {
        for (size_t i = first; i < first + TAGS_PER_WORD && i < bucket->count; i++) {
            member found = members_in(bucket)[i];
            if (!is_match(set, barrier, found, hash, key)) continue;
            if (removes) take_out(stripe, bucket, i);
            return found.word;
        }
    }
    if (!lull_intake_may_have(&stripe->intake, hash)) return 0;
    const lull_intake_group *group = lull_intake_group_for(&stripe->intake, hash);
    for (size_t i = 0; i < lull_group_used(group); i++) {
        if ((uint8_t)(group->tags >> 8 * i) != lull_intake_tag(hash)) continue;
        member *place = lull_group_member(&stripe->intake, group, i), found = *place;
        if (!is_match(set, barrier, found, hash, key)) continue;
        if (removes) lull_intake_take_out(&stripe->intake, place);
        return found.word;
    }
    return 0;
}

// ---- Threads ----

static void touch(lull_intern_sets *sets, lull_intern_set *set) {
    lull_lock(&sets->lock);
    if (!lull_flag(&set->is_touched)) cds_list_add_tail(&set->touched_link, &sets->touched);
    lull_flag_set(&set->is_touched, true);
    lull_unlock(&sets->lock);
}

void lull_intern_sets_enrol(lull_intern_sets *sets, lull_intern_set *set, const lull_intern_options *options) {
    LULL_SECTION();
    set->options = *options;
    lull_lock(&sets->lock);
    cds_list_add_tail(&set->link, &sets->all);
    lull_unlock(&sets->lock);
    touch(sets, set);
}

// See SET-PEEK.
static bool is_plainly_absent(lull_set_stripe *stripe, uint64_t hash) {
    bool is_absent = false;
    lull_set_peeking(true);
    if (try_stripe(stripe)) {
        LULL_RACE_WINDOW("peeking into a set");
        is_absent = is_absent_by_tags(stripe, hash);
        give_stripe(stripe);
    }
    lull_set_peeking(false);
    return is_absent;
}

void *lull_set_find(lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key, bool removes) {
    lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
    if (is_plainly_absent(stripe, hash)) return NULL;
    lock_stripe(stripe);
    uintptr_t word = seek(set, barrier, hash, key, removes);
    unlock_stripe(stripe);
    return (void *)word;
}

static bool append(lull_ledger *ledger, lull_set_stripe *stripe, member added) {
    if (stripe->count >= (size_t)stripe->bucket_count * BUCKET_LOAD) add_bucket(ledger, stripe);
    lull_set_bucket *bucket = bucket_for(stripe, added.hash);
    if (!bucket ||
        (bucket->count == bucket->capacity && !resize(ledger, bucket, bucket->count + bucket->count / 2 + 1)))
        return false;
    put(bucket, bucket->count++, added);
    stripe->count++;
    stripe->young_count++;
    return true;
}

// A stripe has an intake once a bucket's worth of members have come between two cycles.
static bool admit(lull_ledger *ledger, lull_set_stripe *stripe, member added) {
    bool is_busy = stripe->intake.groups || stripe->young_count >= LULL_THRESHOLD(BUCKET_LOAD, 1);
    return (is_busy && lull_intake_add(&stripe->intake, ledger, added)) || append(ledger, stripe, added);
}

void *lull_set_add(lull_intern_sets *sets, lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key,
                   void *object) {
    lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
    lock_stripe(stripe);
    uintptr_t found = is_absent_by_tags(stripe, hash) ? 0 : seek(set, barrier, hash, key, false);
    if (found)
        object = (void *)found;
    else if (!admit(&barrier->memory->ledger, stripe, (member){hash, (uintptr_t)object}))
        object = NULL;
    else if (!lull_flag(&set->is_touched))
        touch(sets, set);
    unlock_stripe(stripe);
    return object;
}

// The least member from the cursor on. The rank is no address, so a cursor keeps nothing alive.
typedef struct {
    uintptr_t base, word; // the second is 0 until there is one
    lull_cursor from, at;
} least_member;

static void consider(least_member *least, member each) {
    lull_cursor at = {.position = lull_position_of(each.hash), .rank = each.word - least->base};
    if (!each.word || lull_cursor_precedes(at, least->from) || (least->word && lull_cursor_precedes(least->at, at)))
        return;
    least->at = at;
    least->word = each.word;
}

// The cursor lies in a bucket and in a group. It moves past the next member, or with none to the nearer of their ends.
static uintptr_t step(const lull_set_stripe *stripe, uintptr_t base, lull_cursor *cursor) {
    uint64_t hash = lull_position_of(cursor->position);
    least_member least = {.base = base, .from = *cursor};
    const lull_set_bucket *bucket = bucket_for(stripe, hash);
    for (size_t i = 0; bucket && i < bucket->count; i++) consider(&least, members_in(bucket)[i]);
    const lull_intake_group *group = stripe->intake.count ? lull_intake_group_for(&stripe->intake, hash) : NULL;
    for (size_t i = 0; group && i < lull_group_used(group); i++)
        consider(&least, *lull_group_member(&stripe->intake, group, i));
    // The larger of two linear tables has the finer ranges everywhere.
    lull_cursor_leave_bucket(cursor, (size_t)lull_most(stripe->bucket_count, group ? stripe->intake.group_count : 1));
    if (!least.word || (!cursor->has_ended && !lull_cursor_precedes(least.at, *cursor))) return 0;
    *cursor = least.at;
    cursor->rank++;
    return least.word;
}

void *lull_set_next(lull_intern_set *set, lull_barrier *barrier, lull_cursor *cursor) {
    while (!cursor->has_ended) {
        lull_set_stripe *stripe = &set->stripes[lull_stripe_of(cursor->position)];
        lock_stripe(stripe);
        uintptr_t word = step(stripe, (uintptr_t)barrier->memory->arena.base, cursor);
        bool is_alive = word && keep(barrier, word);
        unlock_stripe(stripe);
        if (is_alive) return (void *)word;
    }
    return NULL;
}

size_t lull_set_count(lull_intern_set *set) {
    size_t count = 0;
    for (lull_set_stripe *stripe = set->stripes; stripe < set->stripes + LULL_STRIPES; stripe++) {
        lock_stripe(stripe);
        count += stripe->count + stripe->intake.count;
        unlock_stripe(stripe);
    }
    return count;
}

// ---- The collector ----

static uint8_t side_of(const lull_memory *memory, member each) {
    uint8_t side = lull_object_side(&memory->arena, lull_arena_resolve(&memory->arena, each.word));
    LULL_CHECK_RULE("SET-TOUCHED", side);
    return side;
}

static void prune_bucket(const lull_memory *memory, lull_set_stripe *stripe, lull_set_bucket *bucket) {
    size_t kept = memory->full ? 0 : bucket->old_count, old_count = kept;
    if (kept == bucket->count) return;
    member *all = members_in(bucket);
    for (size_t i = kept; i < bucket->count; i++) {
        member each = all[i];
        uint8_t side = side_of(memory, each);
        if (side & memory->colours.condemned) continue;
        if (side & memory->colours.old) {
            put(bucket, kept++, all[old_count]);
            put(bucket, old_count++, each);
        } else {
            put(bucket, kept++, each);
        }
    }
    stripe->count -= bucket->count - kept;
    stripe->young_count -= (bucket->count - bucket->old_count) - (kept - old_count);
    bucket->count = (uint32_t)kept;
    bucket->old_count = (uint32_t)old_count;
}

static void let_others_in(lull_set_stripe *stripe) {
    unlock_stripe(stripe);
    LULL_RACE_WINDOW("pruning a set");
    lock_stripe(stripe);
}

// A survivor for which the buckets have no memory stays, and so do the places of those that have left.
static void prune_intake(lull_memory *memory, lull_set_stripe *stripe) {
    lull_set_intake *intake = &stripe->intake;
    for (size_t place = 0, work = 0; place < intake->used; place++) {
        member *each = &lull_intake_members(intake)[place];
        bool survives = each->word && !(side_of(memory, *each) & memory->colours.condemned);
        if (each->word && (!survives || append(&memory->ledger, stripe, *each))) lull_intake_take_out(intake, each);
        if ((work += survives ? BUCKET_LOAD : 1) < (size_t)BUCKETS_PER_LOCK * BUCKET_LOAD) continue;
        work = 0;
        let_others_in(stripe);
    }
    if (intake->count) return;
    if (memory->full)
        lull_intake_free(intake, &memory->ledger);
    else
        lull_intake_empty(intake);
}

// A young cycle leaves the room, since the next would need it again.
static void shrink(lull_ledger *ledger, lull_set_stripe *stripe) {
    for (size_t steps = 1; stripe->bucket_count > 1 && stripe->count < (size_t)stripe->bucket_count * BUCKET_LOAD / 4 &&
                           merge_last_bucket(ledger, stripe);
         steps++)
        if (steps % BUCKETS_PER_LOCK == 0) let_others_in(stripe);
    for (size_t i = 0; i < stripe->bucket_count; i++) {
        lull_set_bucket *bucket = &stripe->buckets[i];
        if (bucket->capacity > 2 * (size_t)bucket->count + BUCKET_LOAD) resize(ledger, bucket, bucket->count);
        if ((i + 1) % BUCKETS_PER_LOCK == 0) let_others_in(stripe);
    }
    if (!stripe->count)
        empty_stripe(ledger, stripe);
    else if (stripe->bucket_count < stripe->capacity / 4)
        resize_directory(ledger, stripe, 2 * (size_t)stripe->bucket_count);
}

static void prune_set(lull_memory *memory, lull_intern_set *set, bool marks_again) {
    if (!marks_again && lull_is_condemned(memory, lull_offset_of(memory, set))) return;
    for (lull_set_stripe *stripe = set->stripes; stripe < set->stripes + LULL_STRIPES; stripe++) {
        lock_stripe(stripe);
        prune_intake(memory, stripe);
        for (size_t i = 0; i < stripe->bucket_count && (memory->full || stripe->young_count); i++) {
            prune_bucket(memory, stripe, &stripe->buckets[i]);
            if ((i + 1) % BUCKETS_PER_LOCK == 0) let_others_in(stripe);
        }
        if (memory->full) shrink(&memory->ledger, stripe);
        unlock_stripe(stripe);
    }
}

// A thread that adds a member later finds the flag down, and one that has added it already is seen here.
static void list_again_if_young(lull_intern_sets *sets, lull_intern_set *set) {
    LULL_SECTION();
    const lull_memory *memory = sets->marking->memory;
    lull_lock(&sets->lock);
    cds_list_del(&set->touched_link);
    lull_flag_set(&set->is_touched, false);
    lull_unlock(&sets->lock);
    LULL_RACE_WINDOW("set untouched");
    bool is_young = !lull_is_old(memory, lull_offset_of(memory, set));
    for (lull_set_stripe *stripe = set->stripes; !is_young && stripe < set->stripes + LULL_STRIPES; stripe++) {
        lock_stripe(stripe);
        is_young = stripe->young_count || stripe->intake.count;
        unlock_stripe(stripe);
    }
    if (is_young) touch(sets, set);
}

// Sets are added at the end, so a walk may let go of the lock. NULL after the last.
static struct cds_list_head *after(lull_intern_sets *sets, struct cds_list_head *list, struct cds_list_head *link) {
    lull_lock(&sets->lock);
    link = link->next;
    lull_unlock(&sets->lock);
    return link == list ? NULL : link;
}

// Sets are listed in the order of their epochs, and a newborn one has only members that survive, so a walk ends there.
static lull_intern_set *next_in_all(lull_intern_sets *sets, struct cds_list_head *link) {
    const lull_memory *memory = sets->marking->memory;
    link = after(sets, &sets->all, link);
    lull_intern_set *set = link ? cds_list_entry(link, lull_intern_set, link) : NULL;
    return set && !lull_is_newborn(memory, lull_offset_of(memory, set)) ? set : NULL;
}

void lull_intern_sets_prune(lull_intern_sets *sets, bool marks_again) {
    lull_memory *memory = sets->marking->memory;
    if (memory->full)
        for (lull_intern_set *set = next_in_all(sets, &sets->all); set; set = next_in_all(sets, &set->link))
            prune_set(memory, set, marks_again);
    lull_lock(&sets->lock);
    lull_list_move_all(&sets->touched, &sets->unseen);
    lull_unlock(&sets->lock);
    for (struct cds_list_head *link; (link = after(sets, &sets->unseen, &sets->unseen));) {
        lull_intern_set *set = cds_list_entry(link, lull_intern_set, touched_link);
        if (!memory->full) prune_set(memory, set, marks_again);
        list_again_if_young(sets, set);
    }
}

static void empty_set(lull_intern_sets *sets, lull_intern_set *set) {
    for (lull_set_stripe *stripe = set->stripes; stripe < set->stripes + LULL_STRIPES; stripe++) {
        empty_stripe(&sets->marking->memory->ledger, stripe);
        lull_intake_free(&stripe->intake, &sets->marking->memory->ledger);
    }
}

// No thread has reached it since the snapshot, which orders its last use.
static void free_if_dead(lull_intern_sets *sets, lull_intern_set *set) {
    if (!lull_is_condemned(sets->marking->memory, lull_offset_of(sets->marking->memory, set))) return;
    LULL_SECTION();
    lull_lock(&sets->lock);
    cds_list_del(&set->link);
    if (lull_flag(&set->is_touched)) cds_list_del(&set->touched_link);
    lull_unlock(&sets->lock);
    empty_set(sets, set);
}

void lull_intern_sets_free_dead(lull_intern_sets *sets) {
    if (sets->marking->memory->full) {
        for (lull_intern_set *set = next_in_all(sets, &sets->all), *next; set; set = next) {
            next = next_in_all(sets, &set->link);
            free_if_dead(sets, set);
        }
        return;
    }
    for (struct cds_list_head *link = after(sets, &sets->touched, &sets->touched), *next; link; link = next) {
        next = after(sets, &sets->touched, link);
        free_if_dead(sets, cds_list_entry(link, lull_intern_set, touched_link));
    }
}

lull_result lull_intern_set_type_add(lull_types *types) {
    lull_layout layout = {.name = "lull_intern_set", .ref_words = LULL_REF(lull_intern_set, options.data)};
    return lull_types_add(types, &layout, &(lull_type){0});
}

void lull_intern_sets_init(lull_intern_sets *sets, lull_marking *marking) {
    *sets = (lull_intern_sets){.marking = marking, .lock = LULL_MUTEX};
    CDS_INIT_LIST_HEAD(&sets->all);
    CDS_INIT_LIST_HEAD(&sets->touched);
    CDS_INIT_LIST_HEAD(&sets->unseen);
}

// It writes only to a lock that is held, so that the child goes on sharing its parent's pages.
void lull_intern_sets_after_fork(lull_intern_sets *sets) {
    lull_intern_set *set;
    cds_list_for_each_entry (set, &sets->all, link)
        for (lull_set_stripe *stripe = set->stripes; stripe < set->stripes + LULL_STRIPES; stripe++)
            if (atomic_load_explicit(&stripe->is_locked, memory_order_relaxed)) give_stripe(stripe);
}

void lull_intern_sets_destroy(lull_intern_sets *sets) {
    lull_intern_set *set;
    cds_list_for_each_entry (set, &sets->all, link) empty_set(sets, set);
}
