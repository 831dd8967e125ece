#include "core/memory/first_fit.h"

#include <string.h>

#include "base/pages.h"

enum { LEAST_LEAVES = 128 }; // a page of memory, for 32 MiB of heap

typedef struct lull_fit_node {
    uint32_t head, longest, tail;
} node;

static uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }

static unsigned high_ones(uint64_t bits) { return ~bits ? (unsigned)__builtin_clzll(~bits) : 64; }

static node leaf_for(uint64_t free) {
    node leaf = {.head = lull_low_ones(free), .tail = high_ones(free)};
    for (; free; free &= free + (free & -free))
        leaf.longest = larger(leaf.longest, lull_low_ones(free >> __builtin_ctzll(free)));
    return leaf;
}

// Each child covers half pages.
static node joined(node left, node right, uint32_t half) {
    return (node){.head = left.head == half ? half + right.head : left.head,
                  .longest = larger(larger(left.longest, right.longest), left.tail + right.head),
                  .tail = right.tail == half ? half + left.tail : right.tail};
}

void lull_fit_set(lull_first_fit *fit, size_t word, uint64_t free) {
    fit->words[word] = free;
    node changed = leaf_for(free);
    uint32_t half = 64;
    for (size_t at = fit->leaves + word; memcmp(&fit->nodes[at], &changed, sizeof changed) != 0; half *= 2) {
        fit->nodes[at] = changed;
        if (!(at /= 2)) return;
        changed = joined(fit->nodes[2 * at], fit->nodes[2 * at + 1], half);
    }
}

static size_t mapped_bytes(size_t leaves) { return leaves * (sizeof(uint64_t) + 2 * sizeof(node)); }

void lull_fit_destroy(lull_first_fit *fit) { lull_pages_unmap(fit->words, mapped_bytes(fit->leaves)); }

bool lull_fit_grow(lull_first_fit *fit, size_t words) {
    if (words <= fit->leaves) return true;
    lull_first_fit grown = {.leaves = LEAST_LEAVES};
    while (grown.leaves < words) grown.leaves *= 2;
    grown.words = lull_pages_map(mapped_bytes(grown.leaves), 1);
    if (!grown.words) return false;
    grown.nodes = (node *)(grown.words + grown.leaves);
    for (size_t word = 0; word < fit->leaves; word++) lull_fit_set(&grown, word, fit->words[word]);
    lull_fit_destroy(fit);
    *fit = grown;
    return true;
}

uint32_t lull_fit_find(const lull_first_fit *fit, uint32_t count) {
    if (!fit->leaves || fit->nodes[1].longest < count) return LULL_NO_FIT;
    size_t at = 1, first = 0;
    for (size_t half = fit->leaves * 32; at < fit->leaves; half /= 2) {
        const node *left = &fit->nodes[at *= 2];
        if (left->longest >= count) continue;
        if (left->tail + left[1].head >= count) return (uint32_t)(first + half - left->tail);
        first += half;
        at++;
    }
    uint64_t free = fit->words[at - fit->leaves];
    while (lull_low_ones(free >> __builtin_ctzll(free)) < count) free &= free + (free & -free);
    return (uint32_t)first + (uint32_t)__builtin_ctzll(free);
}

uint32_t lull_fit_run_from(const lull_first_fit *fit, uint32_t first, uint32_t most) {
    size_t end = first;
    for (size_t more = 1; more && end - first < most && end / 64 < fit->leaves; end += more)
        more = lull_low_ones(fit->words[end / 64] >> end % 64);
    return end - first < most ? (uint32_t)(end - first) : most;
}

uint32_t lull_fit_run_before(const lull_first_fit *fit, uint32_t end, uint32_t most) {
    uint32_t first = end;
    for (uint32_t more = 1; more && first && end - first < most; first -= more)
        more = high_ones(fit->words[(first - 1) / 64] << (63 - (first - 1) % 64));
    return end - first < most ? end - first : most;
}
