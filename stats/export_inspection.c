// A census and a path from a root, written out. Names are quoted in every format, since a program may choose any.
#include <inttypes.h>
#include <lull/inspect.h>
#include <string.h>

#include "base/error.h"
#include "stats/export.h"

static void add_census_text(lull_text *text, const lull_census *census) {
    lull_text_format(text, "%10s %12s  type, and samples\n", "bytes", "objects");
    for (const lull_census_entry *type = census->types; type < census->types + census->count; type++) {
        lull_text_format(text, "%10s %12" PRIu64 "  ", lull_figure_bytes(type->bytes).text, type->objects);
        lull_text_quote(text, type->name, LULL_QUOTE_JSON);
        for (size_t i = 0; i < LULL_CENSUS_SAMPLES && type->samples[i]; i++)
            lull_text_format(text, " %p", type->samples[i]);
        lull_text_add(text, "\n");
    }
    lull_text_format(text, "%10s %12" PRIu64 "  in all\n", lull_figure_bytes(census->bytes).text, census->objects);
}

static void add_census_json(lull_text *text, const lull_census *census) {
    lull_text_format(text, "{\"lull_census\":%d,\"objects\":%" PRIu64 ",\"bytes\":%" PRId64 ",\"types\":[",
                     LULL_CENSUS_VERSION, census->objects, census->bytes);
    for (const lull_census_entry *type = census->types; type < census->types + census->count; type++) {
        lull_text_add(text, type == census->types ? "{\"name\":" : ",{\"name\":");
        lull_text_quote(text, type->name, LULL_QUOTE_JSON);
        lull_text_format(text, ",\"id\":%" PRIu32 ",\"objects\":%" PRIu64 ",\"bytes\":%" PRId64 ",\"samples\":[",
                         type->type.id, type->objects, type->bytes);
        for (size_t i = 0; i < LULL_CENSUS_SAMPLES && type->samples[i]; i++)
            lull_text_format(text, "%s\"%p\"", i ? "," : "", type->samples[i]);
        lull_text_add(text, "]}");
    }
    lull_text_add(text, "]}\n");
}

// Two types may share a name, but two series may not, so each is labelled with its type's id too.
static void add_census_family(lull_text *text, const lull_census *census, bool bytes) {
    const char *name = bytes ? "census_bytes" : "census_objects";
    lull_export_family(text, name, "gauge", bytes ? "Bytes in live objects, by type." : "Live objects, by type.");
    for (const lull_census_entry *type = census->types; type < census->types + census->count; type++) {
        char id[16];
        (void)snprintf(id, sizeof id, "%" PRIu32, type->type.id);
        lull_export_series(text, name, census->heap_name, LULL_LABELS("type", type->name, "id", id));
        lull_text_format(text, "%" PRIu64 "\n", bytes ? (uint64_t)type->bytes : type->objects);
    }
}

lull_result lull_census_write(const lull_census *census, lull_format format, FILE *to) {
    lull_result result = lull_export_check(format, to);
    if (result != LULL_OK) return result;
    if (!census) return lull_fail(LULL_INVALID, "census NULL: accepted is one from lull_census_take");
    lull_text text = {0};
    if (format == LULL_FORMAT_TEXT) add_census_text(&text, census);
    if (format == LULL_FORMAT_JSON) add_census_json(&text, census);
    if (format == LULL_FORMAT_PROMETHEUS) {
        add_census_family(&text, census, true);
        add_census_family(&text, census, false);
    }
    return lull_export_finish(&text, to);
}

static const struct {
    const char *word, *phrase;
} ROOTS[] = {
    [LULL_ROOT_NONE] = {"none", "no root reaches it, so the next full cycle frees it"},
    [LULL_ROOT_STACK] = {"stack", "the stack or registers"},
    [LULL_ROOT_FRAME] = {"frame", "a frame slot"},
    [LULL_ROOT_CALLBACK] = {"callback", "a trace_roots slot"},
    [LULL_ROOT_RANGE] = {"range", "a lull_roots_add slot"},
    [LULL_ROOT_HANDLE] = {"handle", "a handle"},
    [LULL_ROOT_FINALIZER] = {"finalizer", "a finalizer"},
};

static void add_step_text(lull_text *text, const lull_path_step *step, bool first) {
    if (step->offset >= 0)
        lull_text_format(text, "  at +%td: ", step->offset);
    else
        lull_text_add(text, first ? "  holds " : step->key ? "  as its value: " : "  through its trace callback: ");
    lull_text_quote(text, step->type_name, LULL_QUOTE_JSON);
    lull_text_format(text, " %p, %zu bytes", step->object, step->size);
    if (step->key) lull_text_format(text, ", while the key %p is alive", step->key);
    lull_text_add(text, "\n");
}

static bool is_alike(const lull_path_step *a, const lull_path_step *b) {
    return a->offset == b->offset && strcmp(a->type_name, b->type_name) == 0;
}

static void add_path_text(lull_text *text, const lull_path *path) {
    lull_text_add(text, ROOTS[path->root].phrase);
    if (path->root_slot) lull_text_format(text, " at %p", path->root_slot);
    if (path->thread[0]) {
        lull_text_add(text, " of thread ");
        lull_text_quote(text, path->thread, LULL_QUOTE_JSON);
    }
    lull_text_add(text, "\n");
    for (size_t i = 0; i < path->length; i++) {
        add_step_text(text, &path->steps[i], i == 0);
        size_t last = i;
        while (last + 1 < path->length && is_alike(&path->steps[last + 1], &path->steps[i])) last++;
        if (last - i < 3) continue;
        lull_text_format(text, "  ... %zu more like it\n", last - i - 1);
        i = last - 1;
    }
}

// As a string, because most JSON readers would round a 64-bit number.
static void add_address(lull_text *text, const char *key, const void *address) {
    lull_text_format(text, address ? ",\"%s\":\"%p\"" : ",\"%s\":null", key, address);
}

static void add_path_json(lull_text *text, const lull_path *path) {
    lull_text_format(text, "{\"lull_path\":%d,\"root\":\"%s\",\"thread\":", LULL_PATH_VERSION, ROOTS[path->root].word);
    lull_text_quote(text, path->thread, LULL_QUOTE_JSON);
    add_address(text, "root_slot", path->root_slot);
    lull_text_add(text, ",\"steps\":[");
    for (size_t i = 0; i < path->length; i++) {
        const lull_path_step *step = &path->steps[i];
        lull_text_add(text, i ? ",{\"type_name\":" : "{\"type_name\":");
        lull_text_quote(text, step->type_name, LULL_QUOTE_JSON);
        add_address(text, "object", step->object);
        add_address(text, "key", step->key);
        lull_text_format(text, ",\"size\":%zu,\"offset\":%td}", step->size, step->offset);
    }
    lull_text_add(text, "]}\n");
}

lull_result lull_path_write(const lull_path *path, lull_format format, FILE *to) {
    lull_result result = lull_export_check(format, to);
    if (result != LULL_OK) return result;
    if (!path) return lull_fail(LULL_INVALID, "path NULL: accepted is one from lull_why_alive");
    if (format == LULL_FORMAT_PROMETHEUS)
        return lull_fail(LULL_INVALID, "a path is no metric: accepted are LULL_FORMAT_TEXT and LULL_FORMAT_JSON");
    lull_text text = {0};
    (format == LULL_FORMAT_TEXT ? add_path_text : add_path_json)(&text, path);
    return lull_export_finish(&text, to);
}
