// Each walk is breadth first, with the list that it builds as its queue.
#include "counted/suspects.h"

#include "counted/weak.h"

typedef struct {
    lull_rc_head *first, **end;
} queue;

static void begin(queue *q) { *q = (queue){.end = &q->first}; }

static inline void append(queue *q, lull_rc_head *head) {
    head->next = NULL;
    *q->end = head;
    q->end = &head->next;
}

__attribute__((always_inline)) static inline void scan(queue *q, lull_rc_visitor *visit_edge) {
    for (lull_rc_head *head = q->first; head; head = head->next) lull_rc_each_child(head, visit_edge, q);
}

// Visits the holds, and then the slots of all that is or gets listed.
__attribute__((always_inline)) static inline void scan_from(struct cds_list_head *holds, queue *q,
                                                            lull_rc_visitor *visit_edge) {
    lull_rc_hold *hold;
    cds_list_for_each_entry (hold, holds, link) visit_edge(q, hold->head);
    scan(q, visit_edge);
}

static inline void subtract_edge(void *q, lull_rc_head *head) {
    if (head->flags & LULL_RC_NEVER_WALKED) return;
    if (LULL_RARELY(!head->count)) lull_rc_misuse("double release: more slots hold an object than it counts", head);
    head->count--;
    if (head->flags & LULL_RC_ON_TRIAL) return;
    lull_rc_set_flags(head, LULL_RC_ON_TRIAL);
    append(q, head);
}

static inline void restore_edge(void *q __attribute__((unused)), lull_rc_head *head) {
    if (!(head->flags & LULL_RC_NEVER_WALKED)) head->count++;
}

static inline void acquit_edge(void *q, lull_rc_head *head) {
    if (!(head->flags & LULL_RC_ON_TRIAL)) return;
    lull_rc_clear_flags(head, LULL_RC_ON_TRIAL | LULL_RC_GATHERED);
    append(q, head);
}

static inline void gather_edge(void *q, lull_rc_head *head) {
    if ((head->flags & (LULL_RC_ON_TRIAL | LULL_RC_GATHERED)) != LULL_RC_ON_TRIAL) return;
    lull_rc_set_flags(head, LULL_RC_GATHERED);
    append(q, head);
}

static lull_rc_head *gather(struct cds_list_head *holds) {
    queue q;
    begin(&q);
    scan_from(holds, &q, gather_edge);
    for (lull_rc_head *head = q.first; head; head = head->next) lull_rc_clear_flags(head, LULL_RC_GATHERED);
    return q.first;
}

// Acquits the listed objects that have the flag and all that they reach, and lists those. This spoils the first list.
static lull_rc_head *acquit_flagged(lull_rc_head *listed, unsigned flag) {
    queue q;
    begin(&q);
    for (lull_rc_head *head = listed, *next; head; head = next) {
        next = head->next;
        if (head->flags & flag) acquit_edge(&q, head);
    }
    scan(&q, acquit_edge);
    return q.first;
}

lull_rc_handle *lull_rc_suspects_select(struct cds_list_head *holds) {
    enum { HELD_FROM_OUTSIDE = LULL_RC_GATHERED }; // the flag is free until the gathering, and an acquittal clears it
    queue q;
    begin(&q);
    scan_from(holds, &q, subtract_edge);
    for (lull_rc_head *head = q.first; head; head = head->next)
        if (head->count) lull_rc_set_flags(head, HELD_FROM_OUTSIDE);
    scan_from(holds, &q, restore_edge);
    acquit_flagged(q.first, HELD_FROM_OUTSIDE);

    lull_rc_handle *handles = NULL;
    for (lull_rc_head *head = gather(holds); head; head = head->next) {
        if (!(head->flags & LULL_RC_IS_HANDLE)) continue;
        lull_rc_handle *handle = lull_rc_object(head);
        handle->next = handles;
        handles = handle;
    }
    return handles;
}

static lull_rc_head *show_handles(lull_rc_head *acquitted, lull_tracer *tracer) {
    for (lull_rc_head *head = acquitted; head; head = head->next)
        if (head->flags & LULL_RC_IS_HANDLE) lull_trace_slot(tracer, &((lull_rc_handle *)lull_rc_object(head))->word);
    return acquitted;
}

void lull_rc_suspects_acquit(lull_rc_head *head, lull_tracer *tracer) {
    queue q;
    begin(&q);
    acquit_edge(&q, head);
    scan(&q, acquit_edge);
    show_handles(q.first, tracer);
}

lull_rc_head *lull_rc_suspects_spare(struct cds_list_head *holds, lull_tracer *tracer) {
    return show_handles(acquit_flagged(gather(holds), LULL_RC_OWES_DESTRUCTOR), tracer);
}

// Pinned, so that they last until their turn and keep their links. The buffer is about to be rebuilt without them.
static lull_rc_head *pin_debtors(lull_rc *space, lull_rc_head *spared) {
    queue q;
    begin(&q);
    for (lull_rc_head *head = spared, *next; head; head = next) {
        next = head->next;
        if (!(head->flags & LULL_RC_OWES_DESTRUCTOR)) continue;
        lull_rc_retain(lull_rc_object(head));
        lull_rc_roots_undefer(&space->roots, head);
        lull_rc_clear_flags(head, LULL_RC_BUFFERED);
        lull_rc_set_flags(head, LULL_RC_PINNED);
        append(&q, head);
    }
    return q.first;
}

bool lull_rc_suspects_dismiss(lull_rc *space, struct cds_list_head *holds, lull_rc_head *spared) {
    // Their handles' objects are gone, and only a weak reference could lead the program to them.
    for (lull_rc_head *head = gather(holds); head; head = head->next) {
        LULL_CHECK_RULE("RC-SUSPECTS", !(head->flags & LULL_RC_OWES_DESTRUCTOR));
        lull_rc_clear_flags(head, LULL_RC_ON_TRIAL);
        lull_rc_weak_sever(head);
    }
    lull_rc_head *debtors = pin_debtors(space, spared);
    lull_rc_roots_retain(&space->roots, LULL_RC_BUFFERED);
    for (lull_rc_head *head = debtors, *next; head; head = next) {
        next = head->next;
        lull_rc_destruct(space, head);
        lull_rc_clear_flags(head, LULL_RC_PINNED);
        lull_rc_release(space, lull_rc_object(head));
    }
    return debtors != NULL;
}
