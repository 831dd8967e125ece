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

typedef struct {
    uint64_t hash;
    uintptr_t word;
} member;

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

// A member is intact until it is pruned, so only a match is kept.
static member *seek(const lull_intern_set *set, const lull_set_bucket *bucket, lull_barrier *barrier, uint64_t hash,
                    const void *key) {
    for (size_t first = 0; (first = skip_unlike(bucket, first, hash)) < bucket->count; first += TAGS_PER_WORD) {
        for (size_t i = first; i < first + TAGS_PER_WORD && i < bucket->count; i++) {
            member *found = &members_in(bucket)[i];
            if (found->hash == hash && set->options.equal((void *)found->word, key, set->options.data) &&
                keep(barrier, found->word))
                return found;
        }
    }
    return NULL;
}

static lull_set_bucket *bucket_for(const lull_set_stripe *stripe, uint64_t hash) {
    return stripe->bucket_count ? &stripe->buckets[lull_bucket_of(hash, stripe->bucket_count)] : NULL;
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

// See SET-PEEK.
static bool is_plainly_absent(lull_set_stripe *stripe, uint64_t hash) {
    if (!try_stripe(stripe)) return false;
    LULL_RACE_WINDOW("peeking into a set");
    const lull_set_bucket *bucket = bucket_for(stripe, hash);
    if (bucket && bucket->tags) __builtin_prefetch(members_in(bucket) + bucket->count, 1); // an addition often follows
    bool is_absent = !bucket || skip_unlike(bucket, 0, hash) >= bucket->count;
    give_stripe(stripe);
    return is_absent;
}

void *lull_set_find(lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key, bool removes) {
    lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
    if (is_plainly_absent(stripe, hash)) return NULL;
    lock_stripe(stripe);
    lull_set_bucket *bucket = bucket_for(stripe, hash);
    member *found = bucket ? seek(set, bucket, barrier, hash, key) : NULL;
    uintptr_t word = found ? found->word : 0;
    if (found && removes) take_out(stripe, bucket, (size_t)(found - members_in(bucket)));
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

void *lull_set_add(lull_intern_sets *sets, lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key,
                   void *object) {
    lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
    lock_stripe(stripe);
    const lull_set_bucket *bucket = bucket_for(stripe, hash);
    const member *found = bucket ? seek(set, bucket, barrier, hash, key) : NULL;
    if (found)
        object = (void *)found->word;
    else if (!append(&barrier->memory->ledger, stripe, (member){hash, (uintptr_t)object}))
        object = NULL;
    else if (!lull_flag(&set->is_touched))
        touch(sets, set);
    unlock_stripe(stripe);
    return object;
}

// The least member from the cursor on, if its bucket has one. The rank is no address, so a cursor keeps nothing alive.
static uintptr_t next_in_bucket(const lull_set_bucket *bucket, uintptr_t base, lull_cursor *cursor) {
    lull_cursor least = {0};
    uintptr_t word = 0;
    for (size_t i = 0; bucket && i < bucket->count; i++) {
        member each = members_in(bucket)[i];
        lull_cursor at = {.position = lull_position_of(each.hash), .rank = each.word - base};
        if (lull_cursor_precedes(at, *cursor) || (word && lull_cursor_precedes(least, at))) continue;
        least = at;
        word = each.word;
    }
    least.rank++;
    if (word) *cursor = least;
    return word;
}

void *lull_set_next(lull_intern_set *set, lull_barrier *barrier, lull_cursor *cursor) {
    while (!cursor->has_ended) {
        uint64_t hash = lull_position_of(cursor->position);
        lull_set_stripe *stripe = &set->stripes[lull_stripe_of(hash)];
        lock_stripe(stripe);
        uintptr_t word = next_in_bucket(bucket_for(stripe, hash), (uintptr_t)barrier->memory->arena.base, cursor);
        if (!word) lull_cursor_leave_bucket(cursor, stripe->bucket_count ? stripe->bucket_count : 1);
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
        count += stripe->count;
        unlock_stripe(stripe);
    }
    return count;
}

// ---- The collector ----

static void prune_bucket(const lull_memory *memory, lull_set_stripe *stripe, lull_set_bucket *bucket) {
    size_t kept = memory->full ? 0 : bucket->old_count, old_count = kept;
    if (kept == bucket->count) return;
    member *all = members_in(bucket);
    for (size_t i = kept; i < bucket->count; i++) {
        member each = all[i];
        uint8_t side = lull_object_side(&memory->arena, lull_arena_resolve(&memory->arena, each.word));
        LULL_CHECK_RULE("SET-TOUCHED", side);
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
        is_young = stripe->young_count;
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
    for (size_t i = 0; i < LULL_STRIPES; i++) empty_stripe(&sets->marking->memory->ledger, &set->stripes[i]);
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
