// A family of loops whose only pointer to an array is one that an optimiser is tempted to move outside it. Each
// collects before it reads, and verify=on poisons what is freed. It prints the shapes that went wrong.
#include <err.h>
#include <lull.h>
#include <stdio.h>
#include <string.h>

// A power of two, so that the arrays of most element types fill their cells, and end where the next one starts.
enum { LENGTH = 16, FAR = 1000, SCRUBBED_BYTES = 4096 };

static lull_thread *self;
static lull_type bytes;
// Volatile, so that no loop is unrolled away.
static volatile long length = LENGTH, far = FAR;

// Stale copies below the caller's frame would keep the array, and hide a fault.
__attribute__((noinline)) static void scrub(void) {
    volatile char stack[SCRUBBED_BYTES];
    for (size_t i = 0; i < sizeof stack; i++) stack[i] = 0;
}

__attribute__((noinline)) static long collect(void) {
    scrub();
    lull_collect(self);
    return length - LENGTH;
}

// It stands between two dead neighbours, so that a pointer near it is a pointer to nothing.
__attribute__((noinline)) static void *ones(size_t size, void (*fill)(void *)) {
    lull_keep_alive(lull_alloc(self, bytes, size));
    void *array = lull_alloc(self, bytes, size);
    if (!array) errx(2, "%s", lull_last_error());
    fill(array);
    return array;
}

// X(type, name, sum expected, loop). a and b have n elements, whose value is 1.
#define SHAPES(X, T)                                                                                            \
    X(T, up, n, for (long i = 0; i < n; i++) sum += collect(), sum += a[i].value)                               \
    X(T, up_by_int, n, for (int i = 0; i < (int)n; i++) sum += collect(), sum += a[i].value)                    \
    X(T, around, n, for (long i = 0; i < n; i++) sum += a[i].value * collect(), sum += a[i].value)              \
    X(T, down, n, for (long i = n; i > 0; i--) sum += collect(), sum += a[i - 1].value)                         \
    X(T, down_to_zero, n, for (long i = n - 1; i >= 0; i--) sum += collect(), sum += a[i].value)                \
    X(T, mirrored, n, for (long i = 0; i < n; i++) sum += collect(), sum += a[n - 1 - i].value)                 \
    X(T, by_pointer, n, for (const T *p = a; p < a + n; p++) sum += collect(), sum += p->value)                 \
    X(T, stepped_first, n, for (const T *p = a, *q; (q = p) < a + n;) p++, sum += collect(), sum += q->value)   \
    X(T, by_fives, (n + 4) / 5, for (long i = 0; i < n; i += 5) sum += collect(), sum += a[i].value)            \
    X(T, down_by_fives, (n + 4) / 5, for (long i = n - 1; i >= 0; i -= 5) sum += collect(), sum += a[i].value)  \
    X(T, from_one, n, for (long i = 1; i <= n; i++) sum += collect(), sum += a[i - 1].value)                    \
    X(T, from_far, n, for (long i = FAR; i < FAR + n; i++) sum += collect(), sum += a[i - FAR].value)           \
    X(T, from_low, n, for (long i = low; i < low + n; i++) sum += collect(), sum += a[i - low].value)           \
    X(T, index_used, n, for (long i = low; i < low + n; i++) sum += collect() * i, sum += a[i - low].value)     \
    X(T, index_found, n, for (long i = 0; i < n; i++) sum += a[collect() + low + i - FAR].value)                \
    X(T, low_found, n, for (long i = 0; i < n; i++) sum += a[collect() + far - low].value)                      \
    X(T, far_found, n, for (long i = 0; i < n; i++) sum += a[collect() + far - FAR].value)                      \
    X(T, once, 1, sum += a[collect() + low - FAR].value)                                                        \
    X(T, pairs, 2 * n - 2, for (long i = 1; i < n; i++) sum += collect(), sum += a[i - 1].value + a[i].value)   \
    X(T, two_arrays, 2 * n, for (long i = 0; i < n; i++) sum += collect(), sum += a[i].value + b[i].value)      \
    X(T, opposed, 2 * n, for (long i = 0; i < n; i++) sum += collect(), sum += a[i].value + b[n - 1 - i].value) \
    X(T, columns, n,                                                                                            \
      for (long i = 0; i < 4; i++) for (long j = 0; j < n / 4; j++) sum += a[j * 4 + i + collect()].value)      \
    X(T, rows, n, for (long i = 1; i <= 4; i++) for (long j = 1; j <= n / 4; j++) sum += collect(),             \
      sum += a[(i - 1) * (n / 4) + j - 1].value)

typedef struct {
    signed char value;
} tiny;
typedef struct {
    long value;
} word;
typedef struct {
    long before[2], value;
} triple;
#define TYPES(X) SHAPES(X, tiny) SHAPES(X, word) SHAPES(X, triple)

#define DEFINE_FILL(T)                                               \
    static void fill_##T(void *array) {                              \
        for (long i = 0; i < LENGTH; i++) ((T *)array)[i].value = 1; \
    }
DEFINE_FILL(tiny)
DEFINE_FILL(word)
DEFINE_FILL(triple)

#define DEFINE_SHAPE(T, name, expected, ...)                                                      \
    __attribute__((noinline)) static bool T##_##name(void) {                                      \
        const T *a = ones(LENGTH * sizeof(T), fill_##T), *b = ones(LENGTH * sizeof(T), fill_##T); \
        long n = length, low = far, sum = 0;                                                      \
        (void)b, (void)low, (void)n;                                                              \
        __VA_ARGS__;                                                                              \
        return sum == (expected);                                                                 \
    }
TYPES(DEFINE_SHAPE)

#define LIST_SHAPE(T, name, ...) {#T " " #name, T##_##name},
static const struct {
    const char *name;
    bool (*is_right)(void);
} shapes[] = {TYPES(LIST_SHAPE)};

int main(void) {
    lull_heap *heap;
    if (lull_heap_create(&(lull_options){.settings = "verify=on mode=stop_the_world heap_limit_bytes=16M"}, &heap) ||
        lull_attach(heap, NULL, &self) || lull_type_define(heap, &(lull_layout){.name = "bytes"}, &bytes))
        errx(2, "%s", lull_last_error());
    bool right = true;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        if (shapes[i].is_right()) continue;
        puts(shapes[i].name);
        right = false;
    }
    return !right;
}
