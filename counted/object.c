#include "counted/object.h"

#include "base/error.h"

_Thread_local uint64_t lull_rc_destructions;

typedef struct {
    lull_tracer tracer;
    lull_rc_visitor *visit;
    void *state;
    size_t slots;
} child_tracer;

static void visit_slots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    child_tracer *children = (child_tracer *)tracer;
    children->slots += count;
    for (size_t i = 0; i < count; i++) {
        void *child = (void *)slots[i];
        if (child) children->visit(children->state, LULL_RC_HEAD(child));
    }
}

size_t lull_rc_each_traced_child(lull_rc_head *head, lull_rc_visitor *visit, void *state) {
    child_tracer children = {.tracer.visit = visit_slots, .visit = visit, .state = state};
    lull_rc_block_of(head)->of->layout.trace(lull_rc_object(head), &children.tracer);
    return children.slots;
}

void lull_rc_destruct(lull_rc *space, lull_rc_head *head) {
    lull_rc_clear_flags(head, LULL_RC_OWES_DESTRUCTOR | LULL_RC_DOOMED);
    lull_rc_destructions++;
    // As around any PHP method call. The release makes a root of an object that its destructor revives.
    void *object = lull_rc_retain(lull_rc_object(head));
    lull_rc_block_of(head)->of->destructor(space, object);
    if (head->count < 2) lull_rc_misuse("double release in a destructor", head);
    lull_rc_release(space, object);
}

void lull_rc_misuse(const char *what, const lull_rc_head *head) {
    lull_fatal("%s: counted object %p of class %s", what, (const void *)(head + 1),
               lull_rc_class_name(lull_rc_block_of(head)->of));
}

void lull_rc_overflow(const void *object) {
    lull_rc_misuse("reference count overflow", (const lull_rc_head *)object - 1);
}
