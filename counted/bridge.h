// What a counted space knows of its bridge to a heap, which threads/mutator/bridge.c builds.
#ifndef LULL_COUNTED_BRIDGE_H
#define LULL_COUNTED_BRIDGE_H

#include <lull/roots.h>

#include "counted/object.h"

// A counted object with LULL_RC_IS_HANDLE. It has no destructor, since those of its holders may still read it.
struct lull_rc_handle {
    lull_handle *root;
    // These two are for a mixed trial, while it is a suspect.
    lull_slot word; // what the root held
    lull_rc_handle *next;
};

// The reference that a proxy owns.
typedef struct {
    struct cds_list_head link;
    lull_rc_head *head;
} lull_rc_hold;

typedef struct lull_rc_bridge {
    void (*free_root)(struct lull_rc_bridge *bridge, lull_handle *root);
    size_t (*drain)(struct lull_rc_bridge *bridge); // releases what dead proxies held
    void (*destroy)(struct lull_rc_bridge *bridge);
} lull_rc_bridge;

// For any object that is about to be freed.
static inline void lull_rc_bridge_sever(lull_rc_bridge *bridge, lull_rc_head *head) {
    if (!(head->flags & LULL_RC_IS_HANDLE)) return;
    lull_rc_clear_flags(head, LULL_RC_IS_HANDLE);
    bridge->free_root(bridge, ((lull_rc_handle *)lull_rc_object(head))->root);
}

#endif
