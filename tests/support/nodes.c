#include "tests/support/nodes.h"

#include "core/memory/block.h"

static uint64_t checksum_of(uint64_t id) { return ~id; }

lull_type define(lull_heap *heap, lull_layout layout) {
    lull_type type;
    CHECK(lull_type_define(heap, &layout, &type) == LULL_OK);
    return type;
}

lull_type node_type(lull_heap *heap) {
    return define(heap, (lull_layout){.name = "node", .ref_words = LULL_REF(node, next) | LULL_REF(node, other)});
}

lull_type array_type(lull_heap *heap) { return define(heap, (lull_layout){.name = "array", .flags = LULL_ALL_REFS}); }

lull_type bytes_type(lull_heap *heap) { return define(heap, (lull_layout){.name = "bytes"}); }

node *node_new(lull_thread *self, lull_type type, uint64_t id) {
    node *object = lull_alloc(self, type, sizeof *object);
    CHECK(object && !object->next && !object->other && !object->id && !object->checksum);
    object->id = id;
    object->checksum = checksum_of(id);
    return object;
}

bool node_intact(const node *object, uint64_t id) {
    return object && object->id == id && object->checksum == checksum_of(id);
}

node *list_new(lull_thread *self, lull_type type, size_t length) {
    ROOTS(self, node *, head, 1);
    for (size_t id = 0; id < length; id++) {
        node *first = node_new(self, type, id);
        first->next = head[0];
        head[0] = first;
    }
    return head[0];
}

bool list_intact(const node *head, size_t length) {
    for (; length > 0; head = head->next)
        if (!node_intact(head, --length)) return false;
    return !head;
}

void litter(lull_thread *self, lull_type type, size_t count) {
    while (count-- > 0) node_new(self, type, UINT64_MAX);
}

lull_stats stats_of(const lull_heap *heap) {
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    return stats;
}

lull_cycle_info last_cycle(const lull_heap *heap) {
    lull_cycle_info cycle;
    CHECK(lull_last_cycle(heap, &cycle));
    return cycle;
}

uint64_t delay_count(const lull_heap *heap, lull_delay_kind kind) {
    lull_summary summary;
    lull_delays(heap, kind, &summary);
    return summary.count;
}

int64_t counted_bytes(const lull_heap *heap, const void *object) {
    return (int64_t)lull_counted_bytes(lull_object_size(heap, object));
}

int64_t live_bytes(lull_heap *heap, lull_thread *self) {
    lull_collect(self);
    return stats_of(heap).live_bytes;
}
