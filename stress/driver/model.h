// The shadow model: a record, in malloc memory, of each object and of what each of its slots must hold.
//
// A slot and its edge change together under the record's lock, which is never held across a safepoint. So the
// model is exact at all times, and every read is checked against it. Only an audit frees records.
#ifndef LULL_STRESS_DRIVER_MODEL_H
#define LULL_STRESS_DRIVER_MODEL_H

#include "stress/driver/run.h"

typedef struct record record;
typedef struct mutator mutator;

// A word, and the object that it refers to in whatever encoding; NULL for any other word.
typedef struct {
    uintptr_t word;
    record *target;
} value;

// What differs between kinds of object. Every function is optional.
typedef struct {
    const char *name;
    bool opaque; // it does not start with its stamp
    // For slots that lull_load and lull_store do not serve.
    uintptr_t (*load)(lull_thread *self, const record *holder, size_t index);
    void (*store)(lull_thread *self, record *holder, size_t index, uintptr_t word);
    // A mutator has met it, and holds it in a register.
    void (*use)(mutator *m, record *object);
    // In an audit. reach calls model_reach for conditional edges, and is repeated until nothing changes.
    // settle checks a reachable object after the cycle, and forgets the records that were not reached.
    void (*reach)(record *object);
    void (*settle)(lull_thread *self, record *object);
    void (*release)(lull_thread *self, record *object);
} shape;

struct record {
    const shape *shape; // fixed, down to payload_words
    void *object;       // NULL for a table of roots
    size_t bytes;
    uint64_t stamp; // unique; the object's first word, and the seed of its payload
    uint64_t *payload;
    size_t payload_words;
    bool is_root; // guard: the main thread

    pthread_mutex_t lock;
    lull_slot *slots; // guard: lock, down to extra
    value *edges;
    size_t count;
    unsigned finalizers_due; // a bit for each
    unsigned inner_objects;  // parts of it that have no record
    unsigned note_objects;   // finalizers' data, which has none either
    void *extra;             // the shape's own; freed with the record

    _Atomic(const char *) death; // how the collector has shown that it is dead; relaxed: stands alone

    record *next, *next_reached; // guard: its maker, then the audit
    bool reached;
};

// The object is in no register yet, so the caller puts it in one before its next safepoint.
record *record_new(mutator *m, const shape *kind, void *object, size_t bytes, lull_slot *slots, size_t count);
void record_free(lull_thread *self, record *object);
static inline value value_of(record *object) { return (value){object ? (uintptr_t)object->object : 0, object}; }

// It is allocated and has its stamp. Cheap enough for every touch.
void check_intact(const record *object);
// That, and the collector has not taken it for dead.
void check_alive(const record *object);
// Its whole payload and every slot.
void check_contents(lull_thread *self, record *object);
void note_death(record *object, const char *evidence);

// These two need the lock.
value slot_read(lull_thread *self, const record *holder, size_t index);
void slot_write(lull_thread *self, record *holder, size_t index, value written);

// These take it, and a slot by choice % count. A holder with no slot gives 0.
value slot_get(lull_thread *self, record *holder, uint64_t choice);
value slot_replace(lull_thread *self, record *holder, uint64_t choice, value written);

static inline uint64_t payload_word(const record *object, size_t index) { return object->stamp + index + 1; }

#endif
