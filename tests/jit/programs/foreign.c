// A client with no Lull header: it has only the shared library's exports, and the constants that it reads.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int64_t lull_jit_constant(const char *name);
int lull_heap_create(const void *options, void **heap);
int lull_heap_destroy(void *heap);
int lull_type_define(void *heap, const void *layout, uint32_t *type);
int lull_attach(void *heap, const void *options, char **self);
void lull_detach(char *self);
void *lull_alloc(char *self, uint32_t type, size_t size);
void lull_store_word(char *self, void *holder, void *slot, uintptr_t value);
void lull_safepoint(char *self);
uint64_t lull_collect_young(char *self);

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))
#define AT(type, base, name) (*(type *)((base) + constant(name)))

enum { ROUNDS = 8, CELLS = 4000, CELL_BYTES = 16 };
static size_t inline_allocations, inline_stores, barriers;

static int64_t constant(const char *name) {
    int64_t value = lull_jit_constant(name);
    REQUIRE(value >= 0);
    return value;
}

static uint32_t poll_word(char *self) { return __atomic_load_n(&AT(uint32_t, self, "thread.poll"), __ATOMIC_RELAXED); }

static uintptr_t *allocate(char *self, uint32_t type, size_t size) {
    if (size > (size_t)constant("inline_max_bytes") || poll_word(self) ||
        type >= AT(uint32_t, self, "thread.row_count"))
        return lull_alloc(self, type, size);
    size_t size_class = (size - 1) >> constant("granule_shift");
    char *run = AT(char **, self, "thread.rows")[type] + size_class * (size_t)constant("run.bytes");
    char *object = AT(char *, run, "run.cursor");
    if (object == AT(char *, run, "run.limit")) return lull_alloc(self, type, size);
    AT(char *, run, "run.cursor") = object + ((size_class + 1) << constant("granule_shift"));
    inline_allocations++;
    return (uintptr_t *)object;
}

static void store(char *self, uintptr_t *holder, uintptr_t *slot, uintptr_t value) {
    size_t index = value >> constant("filter_shift") & (size_t)constant("filter_mask");
    uint8_t tag = AT(uint8_t, self, "thread.newborn_tag");
    size_t granule = ((uintptr_t)holder >> constant("granule_shift")) - AT(uintptr_t, self, "thread.first_granule");
    bool is_slow = __atomic_load_n(&AT(uint8_t *, self, "thread.filter")[index], __ATOMIC_RELAXED);
    if (is_slow && granule < AT(size_t, self, "thread.granule_count")) {
        uint8_t side = __atomic_load_n(&AT(uint8_t *, self, "thread.sides")[granule], __ATOMIC_RELAXED);
        uintptr_t card = AT(uintptr_t, self, "thread.card_bias") + ((uintptr_t)slot >> constant("card_shift"));
        is_slow = side != tag &&
                  (side & AT(uint8_t, self, "thread.uncarded") ||
                   __atomic_load_n((uint8_t *)card, __ATOMIC_RELAXED) != AT(uint8_t, self, "thread.card_stamp"));
    }
    if (is_slow) {
        lull_store_word(self, holder, slot, value);
        barriers++;
    } else {
        __atomic_store_n(slot, value, __ATOMIC_RELEASE);
        inline_stores++;
    }
}

// Only the barrier tells a young cycle of the cells, and one that is lost is reused with another number.
static void fill_and_check(char *self, uint32_t type) {
    static uintptr_t outside;
    uintptr_t *table = allocate(self, type, (size_t)ROUNDS * CELLS * sizeof *table);
    REQUIRE(table);
    for (uintptr_t i = 0; i < (uintptr_t)ROUNDS * CELLS; i++) {
        if (i % CELLS == 0) lull_collect_young(self);
        uintptr_t *cell = allocate(self, type, CELL_BYTES);
        REQUIRE(cell && !cell[0]);
        store(self, cell, &cell[0], i);
        store(self, cell, &cell[1], (uintptr_t)cell);
        store(self, table, &table[i], (uintptr_t)cell);
        store(self, &outside, &outside, (uintptr_t)cell);
        store(self, NULL, &outside, (uintptr_t)cell);
        if (poll_word(self)) lull_safepoint(self);
    }
    for (uintptr_t i = 0; i < (uintptr_t)ROUNDS * CELLS; i++) REQUIRE(*(uintptr_t *)table[i] == i);
}

int main(void) {
    const uintptr_t all_refs[5] = {(uintptr_t) "cell", 0, 1}; // a lull_layout
    void *heap;
    char *self;
    uint32_t type;
    REQUIRE(lull_jit_constant("no such name") == -1);
    REQUIRE(!lull_heap_create(NULL, &heap) && !lull_type_define(heap, all_refs, &type));
    REQUIRE(!lull_attach(heap, NULL, &self));
    fill_and_check(self, type);
    lull_detach(self);
    REQUIRE(!lull_heap_destroy(heap));
    REQUIRE(inline_allocations && inline_stores);
    printf("%zu inline allocations, %zu inline stores, %zu barriers\n", inline_allocations, inline_stores, barriers);
    return 0;
}
