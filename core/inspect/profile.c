#include "core/inspect/profile.h"

#include <string.h>

#include "core/memory/block.h"
#include "stats/text.h"

enum {
    // The period starts short and is this share of all that was allocated until it is reached, so that a brief program
    // has some hundreds of samples too.
    EARLY_SHARE = 64,
    FIRST_PERIOD_BYTES = 16 << 10,
    // With no period given, it follows the rate of allocation within these bounds, as measured over so many samples.
    LEAST_PERIOD_BYTES = 256 << 10,
    MOST_PERIOD_BYTES = 4 << 20,
    WINDOW_SAMPLES = 32,
    // Recursion can make stacks without end. Once they take this much, a new one keeps only its innermost frames.
    MOST_STACK_BYTES = 32 << 20,
    SHORT_DEPTH = 2,
};

// A sample takes about 4 us, so this keeps the cost to a small part of a hundredth.
#define SAMPLE_GAP_NS (2 * LULL_MS)

typedef struct {
    size_t object, site;
    lull_amount amount;
} sample;

static void set_period(lull_profile *profile) {
    int64_t early = lull_most(profile->sampled_bytes / EARLY_SHARE, FIRST_PERIOD_BYTES);
    int64_t period = profile->is_running ? lull_least(early, profile->data.period_bytes) : 0;
    if (period != lull_counter(&profile->memory->sample_period_bytes)) // every allocator reads its cache line
        lull_counter_set(&profile->memory->sample_period_bytes, period);
}

static void follow_rate(lull_profile *profile) {
    if (!profile->follows_rate || ++profile->window.samples < WINDOW_SAMPLES) return;
    int64_t now_ns = lull_now_ns();
    double gaps = (double)(now_ns - profile->window.start_ns + 1) / SAMPLE_GAP_NS;
    double bytes = (double)(profile->sampled_bytes - profile->window.start_bytes) / gaps;
    profile->data.period_bytes =
        bytes < MOST_PERIOD_BYTES ? lull_most((int64_t)bytes, LEAST_PERIOD_BYTES) : MOST_PERIOD_BYTES;
    profile->window = (lull_sample_window){now_ns, profile->sampled_bytes, 0};
}

bool lull_profile_begin(lull_profile *profile, int64_t period_bytes) {
    lull_lock(&profile->lock);
    bool begins = !profile->is_running;
    if (begins) {
        profile->is_running = true;
        profile->data = (lull_profile_data){.period_bytes = period_bytes ? period_bytes : MOST_PERIOD_BYTES,
                                            .start_ns = lull_now_ns()};
        profile->follows_rate = !period_bytes;
        profile->window = (lull_sample_window){.start_ns = profile->data.start_ns};
        set_period(profile);
    }
    lull_unlock(&profile->lock);
    return begins;
}

bool lull_profile_end(lull_profile *profile) {
    lull_lock(&profile->lock);
    bool ends = profile->is_running;
    profile->is_running = profile->has_seen_a_cycle = false;
    profile->sampled_bytes = 0;
    profile->old_count = 0;
    set_period(profile);
    lull_profile_data_free(&profile->data);
    lull_page_list_free(&profile->samples);
    lull_unlock(&profile->lock);
    return ends;
}

static char *put_name(char *to, const char *name) {
    size_t length = name ? lull_text_fit(name, LULL_MOST_FRAME_NAME_BYTES) : 0;
    if (length) memcpy(to, name, length);
    to[length] = '\0';
    return to + length + 1;
}

// 0 if there is no memory.
static uint64_t word_for(lull_profile_data *data, const lull_source_frame *frame) {
    lull_frame_key key = {.line = frame->line};
    const char *end = put_name(put_name(key.names, frame->function), frame->file);
    size_t number = lull_catalogue_add(&data->frames, &key, (size_t)(end - (char *)&key));
    return number == LULL_NO_ENTRY ? 0 : LULL_SOURCE_FRAME | number;
}

static size_t site_for(lull_profile_data *data, const char *type, const lull_call_stack *stack) {
    lull_site_key key = {.type = type};
    for (size_t i = 0; i < stack->depth; i++) {
        key.frames[i] = stack->is_source ? word_for(data, &stack->frames[i]) : stack->addresses[i];
        if (stack->is_source && !key.frames[i]) return LULL_NO_ENTRY;
    }
    size_t depth = stack->depth;
    if (data->sites.keys.bytes >= MOST_STACK_BYTES &&
        lull_catalogue_find(&data->sites, &key, lull_site_key_bytes(depth)) == LULL_NO_ENTRY)
        depth = lull_least(depth, (size_t)SHORT_DEPTH);
    if (!lull_page_list_reserve(&data->totals, sizeof(lull_site_totals))) return LULL_NO_ENTRY;
    size_t site = lull_catalogue_add(&data->sites, &key, lull_site_key_bytes(depth));
    data->totals.bytes = data->sites.count * sizeof(lull_site_totals);
    return site;
}

static void add_amount(lull_amount *to, lull_amount more) {
    to->objects += more.objects;
    to->bytes += more.bytes;
}

void lull_profile_add(lull_profile *profile, size_t object, size_t weight, const lull_call_stack *stack) {
    const lull_arena *arena = &profile->memory->arena;
    double objects = (double)weight / (double)lull_counted_bytes(lull_object_bytes(arena, object));
    sample added = {.object = object, .amount = {objects, (int64_t)weight}};
    lull_lock(&profile->lock);
    if (profile->is_running) {
        added.site = site_for(&profile->data, lull_type_of(arena, object)->name, stack);
        if (added.site != LULL_NO_ENTRY && lull_page_list_add(&profile->samples, &added, sizeof added))
            add_amount(&((lull_site_totals *)profile->data.totals.items)[added.site].allocated, added.amount);
        else
            profile->data.lost_bytes += added.amount.bytes;
        profile->sampled_bytes += added.amount.bytes;
        follow_rate(profile);
        set_period(profile);
    }
    lull_unlock(&profile->lock);
}

// A young cycle frees nothing that is old, so it costs only what was sampled since the last.
void lull_profile_forget_dead(lull_profile *profile) {
    const lull_memory *memory = profile->memory;
    lull_lock(&profile->lock);
    sample *samples = profile->samples.items;
    size_t count = profile->samples.bytes / sizeof *samples;
    if (memory->full) profile->old_count = 0;
    for (size_t i = profile->old_count; i < count;) {
        sample each = samples[i];
        if (lull_is_old(memory, each.object)) {
            samples[i++] = samples[profile->old_count];
            samples[profile->old_count++] = each;
        } else if (lull_is_newborn(memory, each.object)) {
            i++;
        } else {
            samples[i] = samples[--count];
        }
    }
    profile->samples.bytes = count * sizeof *samples;
    profile->has_seen_a_cycle = profile->is_running;
    lull_unlock(&profile->lock);
}

// Most of what no cycle has judged is garbage. But before the first cycle, that is all there is to show.
static void count_in_use(const lull_profile *profile, lull_site_totals *totals) {
    const sample *samples = profile->samples.items;
    size_t count = profile->has_seen_a_cycle ? profile->old_count : profile->samples.bytes / sizeof *samples;
    for (size_t i = 0; i < count; i++) add_amount(&totals[samples[i].site].in_use, samples[i].amount);
}

lull_result lull_profile_copy(lull_profile *profile, lull_profile_data *out) {
    lull_lock(&profile->lock);
    const lull_profile_data *data = &profile->data;
    *out = (lull_profile_data){
        .period_bytes = data->period_bytes, .start_ns = data->start_ns, .lost_bytes = data->lost_bytes};
    bool is_running = profile->is_running;
    bool copied = lull_catalogue_copy_keys(&out->sites, &data->sites) &&
                  lull_catalogue_copy_keys(&out->frames, &data->frames) &&
                  lull_page_list_add(&out->totals, data->totals.items, data->totals.bytes);
    if (copied) count_in_use(profile, out->totals.items);
    lull_unlock(&profile->lock);
    if (!is_running)
        return lull_fail(LULL_WRONG_STATE, "no profile is running: set heap_profile, or call lull_profile_start");
    return copied ? LULL_OK : lull_fail(LULL_NO_MEMORY, "no memory to write the profile");
}

int64_t lull_profile_sampled_bytes(lull_profile *profile) {
    lull_lock(&profile->lock);
    int64_t bytes = profile->sampled_bytes;
    lull_unlock(&profile->lock);
    return bytes;
}
