#include "stress/driver/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "stress/driver/mutator.h"

record *record_new(mutator *m, const shape *kind, void *object, size_t bytes, lull_slot *slots, size_t slot_count) {
    record *made = must_allocate(sizeof *made);
    *made = (record){.shape = kind,
                     .object = object,
                     .bytes = bytes,
                     .stamp = next_random(&m->random),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .slots = slots,
                     .edges = slot_count ? must_allocate(slot_count * sizeof(value)) : NULL,
                     .count = slot_count,
                     .next = m->made};
    if (!kind->opaque) *(uint64_t *)object = made->stamp;
    m->made = made;
    m->objects++;
    return made;
}

void record_free(lull_thread *self, record *object) {
    if (object->shape->release) object->shape->release(self, object);
    pthread_mutex_destroy(&object->lock);
    free(object->edges);
    free(object->extra);
    free(object);
}

void check_intact(const record *object) {
    if (!object || !object->object) return;
    const char *name = object->shape->name;
    REQUIRE(lull_object_start(run.heap, object->object) == object->object, "a reachable %s at %p was freed", name,
            object->object);
    REQUIRE(object->shape->opaque || *(const uint64_t *)object->object == object->stamp,
            "a reachable %s at %p was reused: it starts with %#" PRIx64 ", not %#" PRIx64, name, object->object,
            *(const uint64_t *)object->object, object->stamp);
}

void check_alive(const record *object) {
    if (!object) return;
    check_intact(object);
    const char *death = atomic_load_explicit(&object->death, memory_order_relaxed);
    REQUIRE(!death, "the %s at %p is reachable, but %s", object->shape->name, object->object, death);
}

void note_death(record *object, const char *evidence) {
    atomic_store_explicit(&object->death, evidence, memory_order_relaxed);
}

void check_contents(lull_thread *self, record *object) {
    check_intact(object);
    for (size_t i = 0; i < object->payload_words; i++)
        REQUIRE(object->payload[i] == payload_word(object, i), "word %zu of the payload of the %s at %p was changed", i,
                object->shape->name, object->object);
    pthread_mutex_lock(&object->lock);
    for (size_t i = 0; i < object->count; i++) slot_read(self, object, i);
    pthread_mutex_unlock(&object->lock);
}

value slot_read(lull_thread *self, const record *holder, size_t index) {
    const shape *kind = holder->shape;
    uintptr_t word = kind->load ? kind->load(self, holder, index) : (uintptr_t)lull_load(&holder->slots[index]);
    value expected = holder->edges[index];
    REQUIRE(word == expected.word, "slot %zu of the %s at %p holds %#" PRIxPTR ", not %#" PRIxPTR, index, kind->name,
            holder->object, word, expected.word);
    check_intact(expected.target);
    return expected;
}

void slot_write(lull_thread *self, record *holder, size_t index, value written) {
    if (holder->shape->store)
        holder->shape->store(self, holder, index, written.word);
    else
        lull_store_word(self, holder->object, &holder->slots[index], written.word);
    holder->edges[index] = written;
}

value slot_get(lull_thread *self, record *holder, uint64_t choice) {
    pthread_mutex_lock(&holder->lock);
    value found = holder->count ? slot_read(self, holder, choice % holder->count) : (value){0};
    pthread_mutex_unlock(&holder->lock);
    return found;
}

value slot_replace(lull_thread *self, record *holder, uint64_t choice, value written) {
    value old = {0};
    pthread_mutex_lock(&holder->lock);
    if (holder->count) {
        old = slot_read(self, holder, choice % holder->count);
        slot_write(self, holder, choice % holder->count, written);
    }
    pthread_mutex_unlock(&holder->lock);
    return old;
}
