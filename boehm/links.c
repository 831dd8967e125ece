#include "boehm/links.h"

#include "boehm/heap.h"
#include "boehm/table.h"

typedef struct {
    void **place;
    size_t target; // LULL_NO_OBJECT for what is not in the heap, and so never dies
} link_entry;

// Guard: the allocation lock.
static boehm_table short_links = {.entry_bytes = sizeof(link_entry)}, long_links = {.entry_bytes = sizeof(link_entry)};

// GC_free may have taken a target or a holder, and a holder's pages with it.
static bool clear_if_dead(void *entry, void *unused) {
    (void)unused;
    const link_entry *link = entry;
    if (link->target == LULL_NO_OBJECT || lull_is_old(boehm.memory, link->target)) return true;
    if (!boehm_is_in_heap(link->place) || boehm_object_at(link->place) != LULL_NO_OBJECT) BOEHM_SET(*link->place, NULL);
    return false;
}

static bool has_living_holder(void *entry, void *unused) {
    (void)unused;
    const link_entry *link = entry;
    return !boehm_is_in_heap(link->place) || lull_is_old(boehm.memory, boehm_object_at(link->place));
}

void boehm_links_clear_short(void) { boehm_table_sift(&short_links, clear_if_dead, NULL); }

void boehm_links_clear_long(void) {
    boehm_table_sift(&long_links, clear_if_dead, NULL);
    boehm_table_sift(&long_links, has_living_holder, NULL);
    boehm_table_sift(&short_links, has_living_holder, NULL);
}

static void check_place(void **place, const char *call) {
    if (!place || (uintptr_t)place % sizeof *place)
        boehm_abort("%s: the link %p is NULL or not aligned", call, (void *)place);
}

static int add(boehm_table *table, void **place, const void *target, const char *call) {
    check_place(place, call);
    boehm_ensure_ready();
    BOEHM_LOCKED();
    link_entry *link = boehm_table_find(table, place);
    int result = link ? GC_DUPLICATE : GC_SUCCESS;
    if (!link && !(link = boehm_table_add(table, place))) return GC_NO_MEMORY;
    link->target = boehm_object_at(target);
    return result;
}

static int move(boehm_table *table, void **from, void **to, const char *call) {
    check_place(to, call);
    BOEHM_LOCKED();
    const link_entry *link = boehm_table_find(table, from);
    if (!link || from == to) return link ? GC_SUCCESS : GC_NOT_FOUND;
    if (boehm_table_find(table, to)) return GC_DUPLICATE;
    size_t target = link->target;
    link_entry *moved = boehm_table_add(table, to);
    if (!moved) boehm_abort("%s: no memory for a link", call);
    moved->target = target;
    boehm_table_remove(boehm_table_find(table, from));
    return GC_SUCCESS;
}

static int take_out(boehm_table *table, void **place) {
    BOEHM_LOCKED();
    link_entry *link = boehm_table_find(table, place);
    if (link) boehm_table_remove(link);
    return link != NULL;
}

int GC_general_register_disappearing_link(void **place, const void *target) {
    return add(&short_links, place, target, __func__);
}

int GC_register_disappearing_link(void **place) {
    if (!GC_base(place)) boehm_abort("%s: the link %p is in no object", __func__, (void *)place);
    return add(&short_links, place, place, __func__);
}

int GC_register_long_link(void **place, const void *target) { return add(&long_links, place, target, __func__); }
int GC_move_disappearing_link(void **from, void **to) { return move(&short_links, from, to, __func__); }
int GC_move_long_link(void **from, void **to) { return move(&long_links, from, to, __func__); }
int GC_unregister_disappearing_link(void **place) { return take_out(&short_links, place); }
int GC_unregister_long_link(void **place) { return take_out(&long_links, place); }
