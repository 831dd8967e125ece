// Follows step 3 of docs/embedding.md: threads push on one stack, and no number is lost.

enum { THREADS = 4, NUMBERS = 100000 };

lull_heap *heap;
lull_thread *self;

int main(void) {
    check(lull_heap_create(NULL, &heap) == LULL_OK);
    check(lull_attach(heap, NULL, &self) == LULL_OK);
    lull_layout layout = {.name = "pair", .ref_words = LULL_REF(pair, next)};
    check(lull_type_define(heap, &layout, &pair_type) == LULL_OK);
    pair *stack = new_pair(self, 0);

    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        lull_handle *handle = lull_handle_new(self, stack);
        check(handle != NULL);
        assert(!pthread_create(&workers[i], NULL, push_numbers, handle));
    }
    for (int i = 0; i < THREADS; i++) lull_join(self, workers[i], NULL);

    long sum = 0;
    for (pair *at = stack->next; at; at = at->next) {
        sum += at->number;
        lull_safepoint(self);
    }
    assert(sum == (long)THREADS * NUMBERS * (NUMBERS + 1) / 2);
    lull_detach(self);
    return lull_heap_destroy(heap);
}
