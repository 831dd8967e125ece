// A row for the cycles and for each thread, drawn by pixel column. A bar for a delay is as high as the
// logarithm of its length, so one long delay stands out among a million short ones. Any other bar is as
// high as the share of its column that the work filled.
#include <math.h>
#include <string.h>

#include "plots.h"

enum { TOP = 32, ROW_HEIGHT = 30, BAR_HEIGHT = 25, MOST_ROWS = 24, LABEL_WIDTH = PLOT_LEFT - 10 };

// A delay's style is its lull_delay_kind.
enum { SPAN, YOUNG = LULL_DELAY_KINDS, FULL, MARKING, SWEEPING, PAGING, OTHER_WORK, STYLES };
static const struct {
    const char *label, *colour;
} STYLE[STYLES] = {
    {"span", "#d9d9d9"},       {"pause", "#d55e00"},   {"handshake", "#cc79a7"},  {"assist", "#e69f00"},
    {"overflow", "#000"},      {"wait", "#6a3d9a"},    {"inspect", "#a50f15"},    {"finalize", "#8c510a"},
    {"allocate", "#7f8c00"},   {"counted", "#e7298a"}, {"other call", "#00868b"}, {"young cycle", "#56b4e9"},
    {"full cycle", "#0072b2"}, {"marking", "#009e73"}, {"sweeping", "#8fd6b4"},   {"paging", "#c8b98c"},
    {"other work", "#888"},
};

typedef enum { CYCLES, PHASES, SPANS, DELAYS } layer;

typedef struct {
    FILE *out;
    int64_t from_ns, to_ns;
    bool used[STYLES];
} view;

typedef struct {
    double filled;
    int64_t longest_ns;
    int style; // of the longest
} column;

static int style_of(layer in, const slice *of) {
    if (in == CYCLES) return of->full ? FULL : YOUNG;
    if (in != PHASES) return in == SPANS ? SPAN : of->kind;
    if (of->kind == LULL_PHASE_PREFAULT || of->kind == LULL_PHASE_RELEASE) return PAGING;
    return of->kind == LULL_PHASE_MARK ? MARKING : of->kind == LULL_PHASE_SWEEP ? SWEEPING : OTHER_WORK;
}

static bool is_in(const view *shown, const slice *of) {
    return of->end_ns >= shown->from_ns && of->start_ns <= shown->to_ns;
}

static void fill_columns(const view *shown, const slices *list, layer in, column columns[PLOT_COLUMNS]) {
    double scale = PLOT_COLUMNS / (double)(shown->to_ns - shown->from_ns);
    EACH (each, *list) {
        if (!is_in(shown, each)) continue;
        double left = fmax((double)(each->start_ns - shown->from_ns) * scale, 0);
        double right = fmin((double)(each->end_ns - shown->from_ns) * scale, PLOT_COLUMNS);
        for (int x = (int)fmin(left, PLOT_COLUMNS - 1); x <= right && x < PLOT_COLUMNS; x++) {
            columns[x].filled += fmin(right, x + 1) - fmax(left, x);
            if (length_of(each) < columns[x].longest_ns) continue;
            columns[x].longest_ns = length_of(each) + 1;
            columns[x].style = style_of(in, each);
        }
    }
}

static int height_of(const column *of, layer in) {
    if (!of->longest_ns) return 0;
    double share = in == DELAYS ? log10((double)of->longest_ns / 1e3) / 5 : of->filled; // 1 us to 100 ms
    return (int)lround(fmax(fmin(share, 1) * BAR_HEIGHT, 2));
}

static void put_layer(view *shown, const slices *list, layer in, int bottom) {
    column columns[PLOT_COLUMNS] = {0};
    fill_columns(shown, list, in, columns);
    for (int style = 0; style < STYLES; style++) {
        bool open = false;
        for (int x = 0, next = 1; x < PLOT_COLUMNS; x = next++) {
            int height = height_of(&columns[x], in);
            if (!height || columns[x].style != style) continue;
            while (next < PLOT_COLUMNS && columns[next].style == style && height_of(&columns[next], in) == height)
                next++;
            if (!open) put(shown->out, "<path fill=\"%s\" d=\"", STYLE[style].colour);
            put(shown->out, "M%d %dv-%dh%dv%dz", PLOT_LEFT + x, bottom, height, next - x, height);
            open = shown->used[style] = true;
        }
        if (open) put(shown->out, "\"/>\n");
    }
}

// In pixels, by a character's first byte, and generous for DejaVu Sans, which is the widest of the usual fonts.
static double width_of(char first) {
    unsigned char byte = (unsigned char)first;
    if (byte >= 0x80) return byte < 0xC0 ? 0 : byte < 0xE0 ? 11 : 17;
    if (strchr("mwMW@%#&+<=>^~", byte)) return 13;
    if (strchr(" fijlrtI.,:;!|'()[]/-", byte)) return 5.5;
    return byte >= 'A' && byte <= 'Z' ? 10.3 : 8.3;
}

// A name that is too wide loses its middle, since threads of a pool differ only at the end.
static void put_label(FILE *out, const char *name) {
    const char *end = name + strlen(name), *head_end = name, *tail = end;
    double whole = 0, room = LABEL_WIDTH - width_of('W');
    for (const char *at = name; at < end; at++) whole += width_of(*at);
    if (whole <= LABEL_WIDTH) {
        put_markup(out, name, NAME_LIMIT);
        return;
    }
    for (double left = room / 2; (left -= width_of(*head_end)) >= 0;) room -= width_of(*head_end++);
    for (const char *at = end - 1; (room -= width_of(*at)) >= 0; at--)
        if (width_of(*at) > 0) tail = at;
    char *label = format_text("%.*s…%s", (int)(head_end - name), name, tail);
    put_markup(out, label, NAME_LIMIT);
    free(label);
}

// Returns where the row's bars stand.
static int put_row(FILE *out, const char *name, size_t row) {
    int bottom = TOP + ((int)row + 1) * ROW_HEIGHT;
    put(out, "<path d=\"M%d %d.5H%d\" stroke=\"#ccc\"/><text x=\"%d\" y=\"%d\" text-anchor=\"end\"><title>", PLOT_LEFT,
        bottom, PLOT_RIGHT, PLOT_LEFT - 8, bottom - 6);
    put_markup(out, name, NAME_LIMIT);
    put(out, "</title>");
    put_label(out, name);
    put(out, "</text>\n");
    return bottom;
}

// The program's styles come first, on up to two lines, and the collector's start another.
static void put_key(const view *shown, int y) {
    for (int style = 0, x = PLOT_LEFT; style < STYLES; style++) {
        if ((style == YOUNG && x > PLOT_LEFT) || (shown->used[style] && x > PLOT_RIGHT - 80)) {
            x = PLOT_LEFT;
            y += 20;
        }
        if (!shown->used[style]) continue;
        put(shown->out, "<path d=\"M%d %dh11v-11h-11z\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">%s</text>\n", x, y + 1,
            STYLE[style].colour, x + 15, y, STYLE[style].label);
        x += 112;
    }
}

typedef struct {
    const track *thread;
    int64_t worst_ns;
} row;

static bool any_in(const view *shown, const slices *list) {
    EACH (each, *list)
        if (is_in(shown, each)) return true;
    return false;
}

// The service's threads come first, so that they are never among those left out.
static int by_interest(const void *a, const void *b) {
    const row *left = a, *right = b;
    int order = ORDER(right->thread->phases.count > 0, left->thread->phases.count > 0);
    return order ? order : ORDER(right->worst_ns, left->worst_ns);
}

static int by_name(const void *a, const void *b) {
    const track *left = ((const row *)a)->thread, *right = ((const row *)b)->thread;
    int order = ORDER(right->phases.count > 0, left->phases.count > 0);
    return order ? order : strverscmp(left->name, right->name);
}

void plot_timeline(FILE *out, const recording *run, const char *title, int64_t from_ns, int64_t to_ns) {
    view shown = {.out = out, .from_ns = from_ns, .to_ns = to_ns};
    LIST(row) rows = {0};
    EACH (thread, run->tracks) {
        row found = {thread, -1};
        EACH (delay, thread->delays)
            if (is_in(&shown, delay) && length_of(delay) > found.worst_ns) found.worst_ns = length_of(delay);
        if (found.worst_ns >= 0 || any_in(&shown, &thread->phases) || any_in(&shown, &thread->spans))
            *PUSH(rows) = found;
    }
    SORT(rows, by_interest);
    size_t left_out = rows.count > MOST_ROWS ? rows.count - MOST_ROWS : 0;
    rows.count -= left_out;
    SORT(rows, by_name);

    int bottom = TOP + ((int)rows.count + 1) * ROW_HEIGHT;
    svg_open(out, title, bottom + 108);
    axis x = {AXIS_TIME, "time", (double)(from_ns - run->start_ns), (double)(to_ns - run->start_ns)};
    svg_x_axis(out, &x, TOP, bottom);
    put(out, "<g shape-rendering=\"crispEdges\">");
    put_layer(&shown, &run->cycles, CYCLES, put_row(out, "cycles", 0));
    for (size_t i = 0; i < rows.count; i++) {
        const track *thread = rows.items[i].thread;
        int base = put_row(out, thread->name, i + 1);
        put_layer(&shown, &thread->spans, SPANS, base);
        put_layer(&shown, &thread->phases, PHASES, base);
        put_layer(&shown, &thread->delays, DELAYS, base);
    }
    put(out, "</g>");
    put_key(&shown, bottom + 58);
    if (left_out)
        put(out, "<text x=\"%d\" y=\"20\" text-anchor=\"end\" fill=\"#555\">not shown: %zu less delayed threads</text>",
            PLOT_RIGHT, left_out);
    put(out, "</svg>\n");
    free(rows.items);
}
