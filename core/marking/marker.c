#include "core/marking/marker.h"

#include <string.h>

#include "base/race_window.h"

enum {
    NEAR_OBJECTS = 64, // waiting in one neighbourhood; more than that are a wide shape, which the ring serves better
    NEIGHBOURHOOD_BYTES = LULL_MOST_BLOCK_PAGES * LULL_PAGE_BYTES,
    // A neighbourhood that has fewer objects than this may end before the hardware's prefetching helps. Then it may pay
    // to go only as far as the few cache lines that the ring can prefetch, if the ring has other work to overlap.
    DENSE_OBJECTS = 48,
    CLOSE_BYTES = 256,
    OVERLAPPING_ENTRIES = 8,
    PERIOD_STRIDES = 12,    // taken one way
    UNTIMED_STRIDES = 2,    // of those, which still scan what the way before prefetched
    PERIODS_PER_TRIAL = 12, // of the way that has been the slower
    CARDS_AT_ONCE = 48,     // most of a stride; a whole chunk of them would make an assist five times too long
    SLICE_WORDS = 128,      // of a long array at a time: an eighth of a stride, so that no slice overruns one
    STRIDE_WORDS = 1024,    // of work between looks at the clock and the pool: a few microseconds
};

// A stack entry is an object's offset, perhaps with KEY: then ephemerons may be waiting for it. With
// SLICE it is instead the offset of a slot, and stands for SLICE_WORDS << level slots from there, or as
// many as the object has.
enum { SLICE = 1, KEY = 2, LEVEL_SHIFT = 56 };
#define OFFSET_BITS ((UINT64_C(1) << LEVEL_SHIFT) - sizeof(lull_slot))

static void publish(lull_marker *marker, lull_chunk_content content, const uintptr_t *entries, size_t count) {
    lull_marking *marking = marker->marking;
    const lull_memory *memory = marker->memory;
    lull_chunk *chunk = lull_chunk_new(&marking->chunks, content, entries, count);
    if (chunk) lull_grey_publish(&marking->grey, chunk);
    for (size_t i = 0; !chunk && i < count; i++)
        lull_leave_unscanned(marking, lull_arena_resolve_interior(&memory->arena, entries[i] & OFFSET_BITS));
}

// The oldest entries, which are likely to lead to the most work.
static void drop_bottom(lull_marker *marker, size_t count) {
    marker->depth -= count;
    memmove(marker->stack, marker->stack + count, marker->depth * sizeof *marker->stack);
}

static void spill(lull_marker *marker, size_t count) {
    for (size_t done = 0; done < count; done += LULL_CHUNK_ENTRIES)
        publish(marker, LULL_CHUNK_GREY, marker->stack + done, lull_least(count - done, LULL_CHUNK_ENTRIES));
    drop_bottom(marker, count);
}

static void make_room(lull_marker *marker, size_t count) {
    if (LULL_RARELY(marker->depth + count >= LULL_MARKER_STACK)) spill(marker, 4 * (size_t)LULL_CHUNK_ENTRIES);
}

static void push(lull_marker *marker, uintptr_t entry) {
    make_room(marker, 1);
    marker->stack[marker->depth++] = entry;
}

// Whether an object starts at this side byte that is condemned and is no awaited key. That flag is the sign bit, so
// one comparison tests for both.
static inline bool is_plainly_condemned(uint8_t side, uint8_t condemned) {
    _Static_assert(LULL_SIDE_AWAITED == 0x80, "the flag is the sign bit");
    return (int8_t)(side & (condemned | LULL_SIDE_AWAITED)) > 0;
}

// For an edge that is not at an object's start, or is at an awaited key. Returns the new top.
__attribute__((noinline)) static uintptr_t *mark_unusual(const lull_memory *memory, size_t offset, uintptr_t *top) {
    size_t object = lull_arena_resolve_interior(&memory->arena, offset);
    uint8_t side = lull_object_side(&memory->arena, object);
    if (!side) lull_arena_note_stray(&memory->arena, offset);
    if (!(side & memory->colours.condemned) ||
        (memory->arena.ignores_far_interiors && offset - object >= LULL_PAGE_BYTES))
        return top;
    lull_side_set(lull_side_at(&memory->arena, object), (side & LULL_SIDE_TRAITS) | memory->colours.old);
    if (side & LULL_SIDE_AWAITED)
        *top++ = object | KEY;
    else if (!(side & LULL_SIDE_LEAF))
        *top++ = object;
    return top;
}

// Whether an edge is condemned cannot be predicted, so they are first sifted with no branch.
static void mark_edges(lull_marker *marker) {
    size_t count = marker->edge_count, suspects = 0;
    LULL_ASSERT_RULE("GREY-END", marker->active);
    make_room(marker, count);
    const lull_memory *memory = marker->memory;
    uintptr_t *edges = marker->edges, *top = marker->stack + marker->depth;
    uint8_t *sides = memory->arena.side, condemned = memory->colours.condemned, old = memory->colours.old;
    uint8_t settled = old | memory->colours.newborn;
    for (size_t i = 0; i < count; i++) {
        size_t edge = edges[suspects] = edges[i];
        suspects += !(lull_side_get(&sides[edge / LULL_GRANULE_BYTES]) & settled);
    }
    LULL_RACE_WINDOW("edges read");
    for (size_t i = 0; i < suspects; i++) {
        size_t granule = edges[i] / LULL_GRANULE_BYTES;
        uint8_t side = lull_side_get(&sides[granule]);
        if (LULL_RARELY(!is_plainly_condemned(side, condemned))) {
            top = mark_unusual(memory, edges[i], top);
            continue;
        }
        lull_side_set(&sides[granule], (side & LULL_SIDE_TRAITS) | old);
        if (!(side & LULL_SIDE_LEAF)) *top++ = granule * LULL_GRANULE_BYTES;
    }
    marker->depth = (size_t)(top - marker->stack);
    marker->edge_count = 0;
    marker->work += count;
}

// What a loop over slots needs, copied out of memory that its own stores might alias.
typedef struct {
    uintptr_t base, tag_mask, tag, address_mask;
    size_t bytes;
    const uint8_t *sides;
} word_decoder;

static inline word_decoder decoder_of(const lull_memory *memory) {
    const lull_arena *arena = &memory->arena;
    size_t bytes = arena->strays ? lull_arena_bytes(arena) : lull_page_offset(memory->flip_frontier);
    return (word_decoder){(uintptr_t)arena->base, arena->tag_mask, arena->tag, arena->address_mask, bytes, arena->side};
}

static inline uintptr_t *gather(const word_decoder *decoder, uintptr_t *edge, uintptr_t word) {
    size_t offset = word - decoder->base;
    if (decoder->address_mask && offset >= decoder->bytes && (word & decoder->tag_mask) == decoder->tag)
        offset = (word & decoder->address_mask) - decoder->base;
    *edge = offset;
    size_t inside = offset < decoder->bytes;
    __builtin_prefetch(&decoder->sides[offset / LULL_GRANULE_BYTES & -inside]);
    return edge + inside;
}

void lull_marker_add_slots(lull_marker *marker, const lull_slot *slots, size_t count) {
    word_decoder decoder = decoder_of(marker->memory);
    marker->work += count;
    while (count) {
        if (marker->edge_count == LULL_MARKER_EDGES) mark_edges(marker);
        uintptr_t *edge = marker->edges + marker->edge_count;
        size_t now = lull_least(count, LULL_MARKER_EDGES - marker->edge_count);
        for (size_t i = 0; i < now; i++) edge = gather(&decoder, edge, lull_slot_read(slots++));
        marker->edge_count = (size_t)(edge - marker->edges);
        count -= now;
    }
}

static void visit_slots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_marker_add_slots((lull_marker *)tracer, slots, count);
}

bool lull_tracer_is_marker(const lull_tracer *tracer) { return tracer->visit == visit_slots; }

static const lull_slot *slots_at(const lull_memory *memory, size_t offset) {
    return (const lull_slot *)(memory->arena.base + offset);
}

// Scans the first slice, and pushes the rest in doubling pieces that other markers can share.
static void scan_slices(lull_marker *marker, size_t offset, size_t words) {
    for (unsigned level = 63 - (unsigned)__builtin_clzl(words / SLICE_WORDS | 1) + 1; level--;) {
        size_t skipped = (size_t)SLICE_WORDS << level;
        if (skipped < words)
            push(marker, (offset + skipped * sizeof(lull_slot)) | SLICE | (uintptr_t)level << LEVEL_SHIFT);
    }
    lull_marker_add_slots(marker, slots_at(marker->memory, offset), lull_least(words, SLICE_WORDS));
}

static void scan_slice_entry(lull_marker *marker, uintptr_t entry) {
    const lull_arena *arena = &marker->memory->arena;
    size_t offset = entry & OFFSET_BITS, object = lull_arena_resolve_interior(arena, offset);
    size_t words_left = (object + lull_object_bytes(arena, object) - offset) / sizeof(lull_slot);
    scan_slices(marker, offset, lull_least(words_left, (size_t)SLICE_WORDS << (entry >> LEVEL_SHIFT)));
}

static void publish_callbacks(lull_marker *marker) {
    if (marker->callback_count) publish(marker, LULL_CHUNK_CALLBACKS, marker->callbacks, marker->callback_count);
    marker->callback_count = 0;
}

// For every entry but an object that its shape's mask describes.
__attribute__((noinline)) static void scan_unusual(lull_marker *marker, uintptr_t entry, bool may_slice) {
    if (entry & SLICE) {
        scan_slice_entry(marker, entry);
        return;
    }
    size_t object = entry & OFFSET_BITS;
    if (entry & KEY) lull_ephemerons_wake(marker->marking, object, &marker->tracer);
    const lull_type_info *type = lull_type_of(&marker->memory->arena, object);
    const lull_layout *layout = &type->layout;
    const lull_slot *slots = slots_at(marker->memory, object);
    if (type->id == LULL_EPHEMERON_TYPE) {
        lull_ephemeron_scan(marker->marking, (lull_ephemeron *)(marker->memory->arena.base + object), &marker->tracer);
        return;
    }
    if (lull_layout_calls_back(layout) && !marker->may_call_back) {
        marker->callbacks[marker->callback_count++] = object;
        if (marker->callback_count == LULL_MARKER_CALLBACKS) publish_callbacks(marker);
        return;
    }
    size_t words = lull_object_bytes(&marker->memory->arena, object) / sizeof *slots,
           tail = lull_layout_tail(layout, words);
    if (may_slice && words - tail > SLICE_WORDS) {
        scan_slices(marker, object + tail * sizeof *slots, words - tail);
        words = tail;
    }
    if (!(layout->flags & LULL_VALUE_STACK)) marker->holder = object;
    lull_layout_visit(layout, slots, words, &marker->tracer);
    marker->holder = LULL_NO_OBJECT;
}

static uintptr_t *mark_edges_until(lull_marker *marker, const uintptr_t *edge) {
    marker->edge_count = (size_t)(edge - marker->edges);
    mark_edges(marker);
    return marker->edges;
}

static inline bool mask_may_not_fit(const lull_marker *marker, const uintptr_t *edge) {
    return edge > marker->edges + LULL_MARKER_EDGES - 64;
}

// Scans an object, and then at once all of its shape that it reaches nearby. Lists and trees mostly lie in
// the order of their making, and depth first is the order in which the hardware prefetches them.
__attribute__((always_inline)) static inline uintptr_t *scan_within(lull_marker *marker, uintptr_t *edge, size_t object,
                                                                    uint64_t mask, size_t reach) {
    const lull_memory *memory = marker->memory;
    word_decoder decoder = decoder_of(memory);
    uint8_t *sides = memory->arena.side - decoder.base / LULL_GRANULE_BYTES;
    uint8_t condemned = memory->colours.condemned, old = memory->colours.old;
    uintptr_t near[NEAR_OBJECTS + 64], *top = near, nearby = decoder.base + object / reach * reach;
    const lull_shape *shape = lull_shape_of(&memory->arena, object);
    const _Atomic lull_page_entry *pages = &memory->arena.pages[lull_page_of(nearby - decoder.base)];
    size_t scanned = 0;
    for (*top++ = decoder.base + object; top > near; scanned++) {
        const lull_slot *slots = (const lull_slot *)*--top;
        if (LULL_RARELY(mask_may_not_fit(marker, edge) || top > near + NEAR_OBJECTS)) {
            edge = mark_edges_until(marker, edge);
            while (top > near) push(marker, *--top - decoder.base);
        }
        for (uint64_t left = mask; left; left &= left - 1) {
            uintptr_t word = lull_slot_read(&slots[__builtin_ctzll(left)]);
            if (!word) continue;
            if (word - nearby < reach &&
                (reach <= LULL_PAGE_BYTES || !LULL_RARELY((word ^ (uintptr_t)slots) >= LULL_PAGE_BYTES) ||
                 lull_entry_shape(
                     atomic_load_explicit(&pages[(word - nearby) / LULL_PAGE_BYTES], memory_order_relaxed)) == shape) &&
                is_plainly_condemned(lull_side_get(&sides[word / LULL_GRANULE_BYTES]), condemned)) {
                lull_side_set(&sides[word / LULL_GRANULE_BYTES], old);
                *top++ = word & -(uintptr_t)LULL_GRANULE_BYTES;
            } else {
                edge = gather(&decoder, edge, word);
            }
        }
    }
    marker->work += scanned;
    marker->objects += scanned - 1;
    if (reach > CLOSE_BYTES) marker->neighbourhoods++;
    if (reach > CLOSE_BYTES) marker->near_objects += scanned;
    return edge;
}

__attribute__((noinline)) static uintptr_t *scan_neighbourhood(lull_marker *marker, uintptr_t *edge, size_t object,
                                                               uint64_t mask) {
    return scan_within(marker, edge, object, mask, NEIGHBOURHOOD_BYTES);
}

static inline uintptr_t *scan_masked(lull_marker *marker, const word_decoder *decoder, uintptr_t *edge, size_t object,
                                     uint64_t mask, bool is_close) {
    if (is_close) return scan_within(marker, edge, object, mask, CLOSE_BYTES);
    if (LULL_RARELY(mask_may_not_fit(marker, edge))) edge = mark_edges_until(marker, edge);
    const lull_slot *slots = (const lull_slot *)(decoder->base + object);
    uintptr_t *first_edge = edge;
    for (uint64_t left = mask; left; left &= left - 1) {
        uintptr_t word = lull_slot_read(&slots[__builtin_ctzll(left)]);
        if ((word ^ (uintptr_t)slots) < NEIGHBOURHOOD_BYTES)
            return scan_neighbourhood(marker, first_edge, object, mask);
        edge = gather(decoder, edge, word);
    }
    return edge;
}

// Scans up to a ring's worth of entries, each some time after it was prefetched, and marks their edges.
// The prefetches go out one or two at a time, since a processor drops most of a burst.
__attribute__((always_inline)) static inline void scan_ring(lull_marker *marker, bool is_close) {
    const lull_arena *arena = &marker->memory->arena;
    word_decoder decoder = decoder_of(marker->memory);
    uintptr_t *edge = marker->edges + marker->edge_count;
    size_t head = marker->ring_head, tail = marker->ring_tail, start = marker->work;
    for (size_t end = head + LULL_MARKER_RING; head != end && marker->work - start < STRIDE_WORDS; head++) {
        for (int i = 0; i < 2 && tail - head < LULL_MARKER_RING && marker->depth; i++) {
            uintptr_t next = marker->ring[tail++ % LULL_MARKER_RING] = marker->stack[--marker->depth];
            __builtin_prefetch((const void *)(decoder.base + (next & OFFSET_BITS)));
            __builtin_prefetch(&arena->pages[(next & OFFSET_BITS) / LULL_PAGE_BYTES]);
            if (!is_close) continue;
            __builtin_prefetch(&decoder.sides[(next & OFFSET_BITS) / LULL_GRANULE_BYTES]);
            for (size_t line = 64; line < CLOSE_BYTES; line += 64)
                __builtin_prefetch((const void *)(decoder.base + ((next & OFFSET_BITS) ^ line)));
        }
        if (head == tail) break;
        uintptr_t entry = marker->ring[head % LULL_MARKER_RING];
        uint64_t mask = LULL_RARELY(entry & (SLICE | KEY)) ? 0 : lull_shape_of(arena, entry)->slot_mask;
        if (mask) {
            edge = scan_masked(marker, &decoder, edge, entry, mask, is_close);
        } else {
            marker->edge_count = (size_t)(edge - marker->edges);
            scan_unusual(marker, entry, true);
            edge = marker->edges + marker->edge_count;
        }
    }
    marker->work += head - marker->ring_head;
    marker->objects += head - marker->ring_head;
    marker->ring_head = head;
    marker->ring_tail = tail;
    mark_edges_until(marker, edge);
}

static void step(lull_marker *marker) {
    if (marker->is_close && marker->depth + marker->ring_tail - marker->ring_head >= OVERLAPPING_ENTRIES)
        scan_ring(marker, true);
    else
        scan_ring(marker, false);
}

// Which way is faster depends on where the objects lie and what is in cache, so it times both.
static void choose_reach(lull_marker *marker) {
    bool is_sparse = marker->is_close || (marker->near_objects > marker->objects / 4 &&
                                          marker->near_objects < marker->neighbourhoods * DENSE_OBJECTS);
    if (is_sparse && marker->objects) {
        int64_t *known = &marker->cost[marker->is_close], cost = marker->period_ns * 64 / (int64_t)marker->objects;
        *known = *known ? *known + (lull_least(cost, 2 * *known) - *known) / 2 : cost; // it may have lost its core
    }
    bool is_trial = is_sparse && ++marker->periods % PERIODS_PER_TRIAL == 0;
    marker->is_close = is_sparse && (marker->cost[true] < marker->cost[false]) != is_trial;
}

static void count_stride(lull_marker *marker, int64_t ns) {
    marker->period_ns += ns;
    if (++marker->strides == PERIOD_STRIDES) {
        choose_reach(marker);
        marker->strides = 0;
    }
    if (marker->strides > UNTIMED_STRIDES) return;
    marker->period_ns = 0;
    marker->objects = marker->neighbourhoods = marker->near_objects = 0;
}

static bool has_work(const lull_marker *marker) {
    return marker->depth || marker->edge_count || marker->ring_head != marker->ring_tail;
}

static void add_object(lull_marker *marker, size_t object) {
    if (marker->edge_count == LULL_MARKER_EDGES) mark_edges(marker);
    marker->edges[marker->edge_count++] = object;
}

// Most words of a card lead to old objects, and the filter spares those a cache miss.
static void add_if_maybe_condemned(lull_marker *marker, const word_decoder *decoder, const lull_slot *slot) {
    uintptr_t word = lull_slot_read(slot), *edge = marker->edges + marker->edge_count;
    if (lull_side_get(&marker->marking->condemned_filter[lull_filter_index(word)]))
        marker->edge_count += (size_t)(gather(decoder, edge, word) - edge);
}

// A card's worth is brief, so an assist may call back for it too.
static void scan_part(lull_marker *marker, size_t object, size_t from, size_t to) {
    marker->holder = object;
    const lull_arena *arena = &marker->memory->arena;
    lull_layout_visit_entries(&lull_type_of(arena, object)->layout, arena->base + object,
                              lull_object_bytes(arena, object), from - object, to - object, &marker->tracer);
    marker->holder = LULL_NO_OBJECT;
    if (marker->edge_count) mark_edges(marker);
}

// An object with a trace is never remembered by its card, nor shares a page with one that is.
static void scan_card(lull_marker *marker, const word_decoder *decoder, size_t card) {
    enum { CARD_WORDS = LULL_CARD_BYTES / sizeof(lull_slot) };
    const lull_memory *memory = marker->memory;
    if (marker->edge_count > LULL_MARKER_EDGES - CARD_WORDS) mark_edges(marker);
    marker->work += CARD_WORDS;
    for (size_t end = card, object; (object = lull_next_in_card(memory, card, end)) != LULL_NO_OBJECT;) {
        const lull_shape *shape = lull_shape_of(&memory->arena, object);
        size_t words = lull_object_bytes(&memory->arena, object) / sizeof(lull_slot);
        end = object + words * sizeof(lull_slot);
        if (shape->type->id == LULL_EPHEMERON_TYPE) {
            lull_ephemeron_scan(marker->marking, (lull_ephemeron *)(memory->arena.base + object), &marker->tracer);
            continue;
        }
        const lull_layout *layout = &shape->type->layout;
        size_t tail = lull_layout_tail(layout, words),
               last = (lull_least(end, card + LULL_CARD_BYTES) - object) / sizeof(lull_slot);
        for (size_t i = object < card ? (card - object) / sizeof(lull_slot) : 0; i < last; i++)
            if (i >= tail || (i < 64 && layout->ref_words >> i & 1))
                add_if_maybe_condemned(marker, decoder, slots_at(memory, object) + i);
        if (LULL_RARELY(layout->trace_entries))
            scan_part(marker, object, object < card ? card : object, object + last * sizeof(lull_slot));
    }
}

static void prefetch_remembered(const lull_arena *arena, uintptr_t entry) {
    if (entry % LULL_REMEMBERED_KINDS == LULL_REMEMBERED_SLOT) __builtin_prefetch((const void *)entry);
    if (entry % LULL_REMEMBERED_KINDS != LULL_REMEMBERED_CARD) return;
    __builtin_prefetch(arena->base + entry);
    __builtin_prefetch(arena->base + entry + LULL_CARD_BYTES / 2);
    __builtin_prefetch(lull_side_at(arena, entry));
}

static void add_remembered(lull_marker *marker, const uintptr_t *entries, size_t count) {
    enum { AHEAD = 8 };
    const lull_arena *arena = &marker->memory->arena;
    word_decoder decoder = decoder_of(marker->memory);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) prefetch_remembered(arena, entries[i + AHEAD]);
        if (entries[i] % LULL_REMEMBERED_KINDS == LULL_REMEMBERED_CARD)
            scan_card(marker, &decoder, entries[i] - LULL_REMEMBERED_CARD);
        else if (entries[i] % LULL_REMEMBERED_KINDS != LULL_REMEMBERED_HOLDER)
            lull_marker_add_slots(marker, &(lull_slot){lull_remembered_word(arena, entries[i])}, 1);
        else if (lull_is_old(marker->memory, entries[i] - LULL_REMEMBERED_HOLDER))
            push(marker, entries[i] - LULL_REMEMBERED_HOLDER);
    }
}

static void add_roots(lull_marker *marker, const lull_chunk *chunk) {
    size_t count = lull_chunk_count(chunk);
    lull_marker_add_slots(marker, chunk->entries, count);
    int64_t references = 0;
    for (size_t i = 0; i < count; i++)
        references += lull_arena_resolve(&marker->memory->arena, chunk->entries[i]) != LULL_NO_OBJECT;
    lull_counter_add(&marker->marking->references[chunk->root_kind], references);
}

static bool take_chunk(lull_marker *marker) {
    LULL_ASSERT(!has_work(marker));
    lull_chunk *chunk = lull_grey_take(&marker->marking->grey, marker->may_call_back, &marker->active);
    if (!chunk) return false;
    size_t count = lull_chunk_count(chunk);
    if (chunk->content == LULL_CHUNK_REMEMBERED && count > CARDS_AT_ONCE) {
        uintptr_t entries[CARDS_AT_ONCE];
        lull_chunk_cut(chunk, entries, CARDS_AT_ONCE);
        lull_grey_publish(&marker->marking->grey, chunk);
        add_remembered(marker, entries, CARDS_AT_ONCE);
        return true;
    }
    if (chunk->content == LULL_CHUNK_REMEMBERED) {
        add_remembered(marker, chunk->entries, count);
    } else if (chunk->content == LULL_CHUNK_ROOTS) {
        add_roots(marker, chunk);
    } else if (chunk->content == LULL_CHUNK_SNAPSHOT) {
        for (size_t i = 0; i < count; i++) add_object(marker, chunk->entries[i]);
    } else {
        memcpy(marker->stack, chunk->entries, count * sizeof *marker->stack);
        marker->depth = count;
    }
    lull_chunk_free(&marker->marking->chunks, chunk);
    return true;
}

// For an active marker with no work. Its own offer comes first.
static bool steal(lull_marker *marker) {
    lull_offer *offers = marker->marking->grey.offers;
    for (size_t i = 0; marker->offer && marker->active && !marker->depth && i < LULL_OFFERS; i++)
        marker->depth = lull_offer_take(&offers[((size_t)(marker->offer - offers) + i) % LULL_OFFERS], marker->stack);
    return marker->depth;
}

// Keeps its offer full for the other active markers, and the pool from being empty for an idle one or an assist.
static void share(lull_marker *marker) {
    lull_marking *marking = marker->marking;
    size_t offered = lull_least(marker->depth / 2, (size_t)LULL_OFFER_ENTRIES);
    if (offered && marker->offer && lull_grey_chunk_count(&marking->grey) &&
        lull_offer_make(marker->offer, marker->stack, offered))
        drop_bottom(marker, offered);
    size_t count = lull_least(marker->depth / 2, LULL_CHUNK_ENTRIES);
    if (!count || lull_grey_chunk_count(&marking->grey)) return;
    lull_chunk *chunk = lull_chunk_new(&marking->chunks, LULL_CHUNK_GREY, marker->stack, count);
    if (!chunk) return;
    drop_bottom(marker, count);
    lull_grey_publish(&marking->grey, chunk);
}

bool lull_marker_run(lull_marker *marker, int64_t until_ns) {
    for (int64_t start_ns = lull_now_ns(), now_ns;; start_ns = now_ns) {
        for (size_t start = marker->work; marker->work - start < STRIDE_WORDS;) {
            if (!has_work(marker) && !steal(marker) && !take_chunk(marker)) return false;
            step(marker);
        }
        share(marker);
        now_ns = lull_now_ns();
        count_stride(marker, now_ns - start_ns);
        if (now_ns >= until_ns) return true;
    }
}

void lull_marker_leave(lull_marker *marker) {
    while (marker->ring_head != marker->ring_tail) push(marker, marker->ring[marker->ring_head++ % LULL_MARKER_RING]);
    if (marker->edge_count) mark_edges(marker);
    make_room(marker, LULL_OFFER_ENTRIES);
    if (marker->offer && marker->active) marker->depth += lull_offer_take(marker->offer, marker->stack + marker->depth);
    spill(marker, marker->depth);
    publish_callbacks(marker);
    if (marker->pairs.chunk) lull_pairs_set_aside(marker->marking, &marker->pairs);
    lull_grey_leave(&marker->marking->grey, &marker->active);
}

static void rescan_page(lull_marker *marker, uint32_t page) {
    const lull_memory *memory = marker->memory;
    uint8_t wanted = memory->colours.old | LULL_SIDE_UNSCANNED;
    for (size_t object = lull_page_offset(page); object < lull_page_offset(page + 1); object += LULL_GRANULE_BYTES) {
        uint8_t *side = lull_side_at(&memory->arena, object);
        if ((lull_side_get(side) & wanted) != wanted) continue;
        __atomic_fetch_and(side, (uint8_t)~LULL_SIDE_UNSCANNED, __ATOMIC_RELAXED);
        scan_unusual(marker, object | KEY, false); // whole, or a dropped slice could undo the progress
        while (has_work(marker)) step(marker);
    }
}

void lull_marker_rescan(lull_marker *marker) {
    lull_marking *marking = marker->marking;
    const lull_memory *memory = marker->memory;
    // Acquire, both: pair with lull_leave_unscanned.
    if (!atomic_exchange_explicit(&marking->grey.has_unscanned, false, memory_order_acquire)) return;
    uint32_t end = memory->flip_frontier;
    for (uint32_t page = 0; (page = lull_next_watched(memory, page, end, LULL_WATCH_UNSCANNED)) < end; page++) {
        __atomic_fetch_and(&memory->arena.watch[page], (uint8_t)~LULL_WATCH_UNSCANNED, __ATOMIC_ACQUIRE);
        rescan_page(marker, page);
    }
}

void lull_marker_init(lull_marker *marker, lull_marking *marking, int rank) {
    memset(marker, 0, offsetof(lull_marker, edges));
    marker->tracer.visit = visit_slots;
    marker->marking = marking;
    marker->memory = marking->memory;
    marker->may_call_back = rank != LULL_ASSIST_RANK;
    marker->offer = rank == LULL_ASSIST_RANK ? NULL : &marking->grey.offers[rank % LULL_OFFERS];
    marker->holder = LULL_NO_OBJECT;
}
