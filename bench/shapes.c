// Workloads of other shapes than the yardstick's, which keep the tuning general.
//
// Each checksum reads objects long after they were made, so one that is freed early changes it.
#include "workload.h"

typedef struct {
    size_t length;
    unsigned char bytes[];
} string;

typedef struct entry {
    struct entry *next;
    string *value;
    uint64_t key;
} entry;

// Mostly words, some lines and a few pages.
static string *string_new(mutator *m, uint64_t *random) {
    uint64_t kind = next_random(random) % 256;
    size_t length = 1 + next_random(random) % (kind == 0 ? 8192 : kind < 48 ? 512 : 48);
    string *text = gc_bytes(m, sizeof *text + length);
    text->length = length;
    memset(text->bytes, (int)kind, length);
    return text;
}

static string *table_put(mutator *m, entry **buckets, entry **bucket, uint64_t key, string *value) {
    for (entry *each = *bucket; each; each = each->next)
        if (each->key == key) {
            string *old = each->value;
            gc_store(m, each, &each->value, value);
            return old;
        }
    entry *added = gc_refs(m, sizeof *added);
    *added = (entry){*bucket, value, key};
    gc_store(m, buckets, bucket, added);
    return NULL;
}

// Strings of mixed sizes in a chained hash table. One in four is stored, and buckets are evicted now and then.
static void strings(void) {
    enum { BUCKETS = 1 << 17, KEYS = 200000, STRINGS = 3000000 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    entry **buckets = gc_refs(m, BUCKETS * sizeof *buckets);
    uint64_t random = 1;
    for (int i = 0; i < STRINGS; i++) {
        string *text = string_new(m, &random);
        if (i % 4 == 0) {
            uint64_t key = next_random(&random) % KEYS, hash = key;
            entry **bucket = &buckets[next_random(&hash) % BUCKETS];
            if (i % 64 == 0) gc_store(m, buckets, bucket, NULL);
            text = table_put(m, buckets, bucket, key, text);
        }
        if (text) sum += (int64_t)text->length + text->bytes[text->length - 1];
    }
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

// Nine trees in ten outlive many young cycles: they stay until their whole table is dropped.
static void survival(void) {
    enum { ROUNDS = 8, ENTRIES = 100000 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    uint64_t random = 1;
    for (int round = 0; round < ROUNDS; round++) {
        tree **table = gc_refs(m, ENTRIES * sizeof *table);
        for (int filled = 0; filled < ENTRIES;) {
            tree *made = tree_new(m, 3 + (int)(next_random(&random) % 3));
            if (next_random(&random) % 10) gc_store(m, table, &table[filled++], made);
        }
        for (int i = 0; i < ENTRIES; i++) sum += tree_size(table[i]);
    }
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

// A long list, mapped over and over. A marker can neither share it out nor look ahead in it.
static void lists(void) {
    enum { LENGTH = 1000000, MAPS = 30 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    cell *list = NULL;
    for (int i = 0; i < LENGTH; i++) list = cons(m, i, list);
    for (int map = 0; map < MAPS; map++) {
        cell *mapped = NULL;
        for (; list; list = list->next) mapped = cons(m, (list->number * 3 + map) & 0xFFFFF, mapped);
        list = mapped;
    }
    for (; list; list = list->next) sum += list->number;
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

enum { FIELDS = 4 };

// Old objects whose every field holds a numbered cell.
static cell ***holders_new(mutator *m, size_t count) {
    cell ***holders = gc_refs(m, count * sizeof *holders);
    for (size_t i = 0; i < count; i++) {
        gc_store(m, holders, &holders[i], gc_refs(m, FIELDS * sizeof(cell *)));
        for (size_t f = 0; f < FIELDS; f++)
            gc_store(m, holders[i], &holders[i][f], cons(m, (int64_t)(i * FIELDS + f), NULL));
    }
    gc_collect(m);
    gc_collect(m);
    return holders;
}

// Moves cells between random fields of old objects. With renew, one of each pair is replaced by a new cell.
__attribute__((always_inline)) static inline void shuffle(size_t count, int swaps, bool renew) {
    mutator *m = gc_attach();
    cell ***holders = holders_new(m, count);
    uint64_t random = 1;
    int64_t start_ns = lull_now_ns();
    for (int i = 0; i < swaps; i++) {
        uint64_t from = next_random(&random), to = next_random(&random);
        cell **a = holders[from / FIELDS % count], **b = holders[to / FIELDS % count];
        cell *moved = a[from % FIELDS];
        gc_store(m, a, &a[from % FIELDS], b[to % FIELDS]);
        gc_store(m, b, &b[to % FIELDS], renew ? cons(m, moved->number + 1, NULL) : moved);
        if (i % 1024 == 0) gc_poll(m);
    }
    int64_t ns = lull_now_ns() - start_ns, sum = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t f = 0; f < FIELDS; f++) sum += holders[i][f]->number * (int64_t)(1 + (i + f) % 7);
    report(sum, ns);
    gc_detach(m);
}

// Every new object is stored in an old one.
static void mutation(void) { shuffle(1 << 16, 6000000, true); }

// Nothing is allocated, and the objects fit the cache, so that no miss hides what the barrier costs.
static void barrier(void) { shuffle(1 << 12, 100000000, false); }

static uintptr_t value_new(mutator *m, int depth, uint64_t *random) {
    enum { MOST_VALUES = 6 };
    uint64_t draw = next_random(random), number = draw >> 16;
    if (depth == 0 && draw % 2) return number << 2 | TAG_INTEGER;
    if (depth == 0) {
        double *box = gc_bytes(m, sizeof *box);
        *box = (double)number;
        return (uintptr_t)box | TAG_BOX;
    }
    uintptr_t values[MOST_VALUES];
    size_t count = 1 + draw % MOST_VALUES;
    for (size_t i = 0; i < count; i++) values[i] = value_new(m, i % 2 ? 0 : depth - 1, random);
    record *made = gc_record(m, sizeof *made + count * sizeof *values);
    made->count = count;
    for (size_t i = 0; i < count; i++) made->values[i] = values[i];
    return (uintptr_t)made | TAG_RECORD;
}

static int64_t value_sum(uintptr_t value) {
    if ((value & TAG_MASK) == TAG_INTEGER) return (int64_t)(value >> 2);
    if ((value & TAG_MASK) == TAG_BOX) return (int64_t)(*(const double *)(value - TAG_BOX));
    const record *fields = (const record *)value;
    int64_t sum = 0;
    for (size_t i = 0; i < fields->count; i++) sum += value_sum(fields->values[i]);
    return sum;
}

// An interpreter's nested values, which Lull reads through a trace callback and Boehm conservatively.
static void tagged(void) {
    enum { GLOBALS = 50000, VALUES = 500000 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    record *globals = gc_record(m, sizeof *globals + GLOBALS * sizeof *globals->values);
    globals->count = GLOBALS;
    uint64_t random = 1;
    for (int i = 0; i < VALUES; i++) {
        uintptr_t value = value_new(m, 3, &random);
        if (i % 4 == 0) {
            uintptr_t *slot = &globals->values[next_random(&random) % GLOBALS], old = *slot;
            gc_store(m, globals, slot, (void *)value);
            value = old;
        }
        if (value) sum += value_sum(value);
    }
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

const workload shape_workloads[] = {
    {"strings", strings},
    {"survival", survival},
    {"lists", lists},
    {"mutation", mutation},
    {"barrier", barrier},
    {"tagged", tagged},
    {0},
};
