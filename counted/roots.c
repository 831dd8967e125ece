#include "counted/roots.h"

static bool resize(lull_rc_roots *roots, size_t capacity) {
    uintptr_t *slots =
        lull_rc_budget_resize(roots->budget, roots->slots, roots->capacity * sizeof *slots, capacity * sizeof *slots);
    if (!slots) return false;
    roots->slots = slots;
    roots->capacity = capacity;
    return true;
}

bool lull_rc_roots_grow(lull_rc_roots *roots) {
    return resize(roots, roots->capacity ? roots->capacity * 2 : LULL_RC_LEAST_SLOTS);
}

void lull_rc_roots_destroy(lull_rc_roots *roots) {
    lull_rc_budget_return(roots->budget, roots->slots, roots->capacity * sizeof *roots->slots);
}

static bool holds(const lull_rc_roots *roots, size_t slot, unsigned flag) {
    const lull_rc_head *head = lull_rc_roots_at(roots, slot);
    return head && head->flags & flag;
}

void lull_rc_roots_compact(lull_rc_roots *roots, unsigned flag) {
    for (size_t slot = 1; slot < roots->top; slot++)
        while (slot < roots->top && !holds(roots, slot, flag)) roots->slots[slot] = roots->slots[--roots->top];
    roots->hole = 0;
    roots->count = roots->top - 1;
}

void lull_rc_roots_retain(lull_rc_roots *roots, unsigned flag) {
    size_t top = roots->top;
    lull_rc_roots_reset(roots);
    for (size_t slot = 1; slot < top; slot++)
        if (holds(roots, slot, flag)) lull_rc_roots_add(roots, lull_rc_roots_at(roots, slot));
}

void lull_rc_roots_shrink(lull_rc_roots *roots) {
    if (roots->hole) {
        lull_rc_roots_compact(roots, LULL_RC_BUFFERED);
        lull_rc_roots_retain(roots, LULL_RC_BUFFERED);
    }
    size_t capacity = LULL_RC_LEAST_SLOTS;
    while (capacity < roots->top) capacity *= 2;
    if (capacity < roots->capacity) resize(roots, capacity);
}
