// liburcu's lists, used as queues under a lock.
#ifndef LULL_BASE_LIST_H
#define LULL_BASE_LIST_H

#include <urcu/list.h>

// Appends all of from to to, in constant time, and leaves from empty.
static inline void lull_list_move_all(struct cds_list_head *from, struct cds_list_head *to) {
    cds_list_splice(from, to->prev);
    CDS_INIT_LIST_HEAD(from);
}

#endif
