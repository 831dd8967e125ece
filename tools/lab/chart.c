#include "chart.h"

#include <math.h>
#include <string.h>

enum { PLOT_TOP = 34, AXIS_HEIGHT = 46, KEY_ROW = 20, KEY_SWATCH = 34, KEY_LIMIT = 110, LETTER_WIDTH = 8 };

series *chart_add(chart *to, const char *label, size_t index) {
    // After Okabe and Ito, without the yellow, which is faint on white.
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"};
    series *line = PUSH(to->lines);
    line->label = label;
    line->colour = colours[index % LENGTH(colours)];
    line->dashed = index / LENGTH(colours) % 2;
    return line;
}

static bool is_log(const axis *of) { return of->kind == AXIS_LOG_TIME || of->kind == AXIS_PERCENTILE; }

// From 0 to 1. A value off the axis sits on its edge.
static double place(const axis *on, double value) {
    value = fmin(fmax(value, on->low), on->high);
    return is_log(on) ? log(value / on->low) / log(on->high / on->low) : (value - on->low) / (on->high - on->low);
}

static double x_at(const axis *x, double value) { return PLOT_LEFT + PLOT_COLUMNS * place(x, value); }
static double y_at(const chart *in, double value) { return PLOT_TOP + in->plot_height * (1 - place(&in->y, value)); }

static void fit(const chart *in, axis *fitted) {
    if (!is_log(fitted)) return;
    double low = INFINITY, high = 1;
    EACH (line, in->lines) {
        EACH (at, line->points) {
            double value = fitted == &in->x ? at->x : at->y;
            low = fmin(low, value);
            high = fmax(high, fitted == &in->y && line->banded ? at->high : value);
        }
    }
    fitted->low = pow(10, floor(log10(fmax(fmin(low, high), 1)) + 1e-9));
    fitted->high = fmax(pow(10, ceil(log10(high) - 1e-9)), 10 * fitted->low);
}

// About eight round steps.
static double step_of(const axis *of) {
    double rough = (of->high - of->low) / 8;
    if (of->kind == AXIS_SHARE) return 0.25;
    if (of->kind == AXIS_BYTES) return fmax(exp2(ceil(log2(rough))), 1);
    double power = pow(10, floor(log10(rough)));
    return fmax(power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2), 1);
}

// Returns whether the axis has an index-th tick.
static bool tick_at(const axis *of, int index, double *value) {
    if (of->kind == AXIS_PERCENTILE && index-- == 0) {
        *value = 2; // the median
        return true;
    }
    *value = is_log(of) ? of->low * pow(10, index) : (ceil(of->low / step_of(of)) + index) * step_of(of);
    return *value <= of->high + (of->high - of->low) * 1e-9;
}

static void put_tick(FILE *out, const axis *of, double value) {
    static const char *const times[] = {"ns", "us", "ms", "s"}, *const sizes[] = {"B", "KiB", "MiB", "GiB"};
    if (of->kind == AXIS_SHARE) {
        put(out, "%g%%", 100 * value);
    } else if (of->kind == AXIS_PERCENTILE) {
        put(out, "%.12g%%", 100 - 100 / value);
    } else {
        double base = of->kind == AXIS_BYTES ? 1024 : 1000, scale = is_log(of) ? value : of->high / 2;
        int unit = (int)fmin(fmax(floor(log(scale) / log(base) + 1e-9), 0), 3);
        put(out, "%.12g %s", value / pow(base, unit), (of->kind == AXIS_BYTES ? sizes : times)[unit]);
    }
}

void svg_open(FILE *out, const char *title, int height) {
    put(out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\" "
        "font-family=\"system-ui,sans-serif\" font-size=\"13\" fill=\"#222\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>"
        "<text x=\"%d\" y=\"20\" font-size=\"15\" font-weight=\"600\">%s</text>\n",
        CHART_WIDTH, height, title, PLOT_LEFT, title);
}

void svg_x_axis(FILE *out, const axis *x, int top, int bottom) {
    double value;
    for (int i = 0; tick_at(x, i, &value); i++) {
        put(out, "<path d=\"M%.1f %dV%d\" stroke=\"#e2e2e2\"/><text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">",
            x_at(x, value), top, bottom + 4, x_at(x, value), bottom + 18);
        put_tick(out, x, value);
        put(out, "</text>\n");
    }
    put(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"#555\">%s</text>\n", PLOT_LEFT + PLOT_COLUMNS / 2,
        bottom + 36, x->title);
}

static void put_y_axis(FILE *out, const chart *in) {
    double value;
    for (int i = 0; tick_at(&in->y, i, &value); i++) {
        put(out, "<path d=\"M%d %.1fH%d\" stroke=\"#e2e2e2\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">",
            PLOT_LEFT - 4, y_at(in, value), PLOT_RIGHT, PLOT_LEFT - 8, y_at(in, value) + 4);
        put_tick(out, &in->y, value);
        put(out, "</text>\n");
    }
    put(out, "<text transform=\"translate(44 %d) rotate(-90)\" text-anchor=\"middle\" fill=\"#555\">%s</text>\n",
        PLOT_TOP + in->plot_height / 2, in->y.title);
}

static void put_stroke(FILE *out, const series *line) {
    put(out, " fill=\"none\" stroke=\"%s\" stroke-width=\"%d\" stroke-linejoin=\"round\"%s/>\n", line->colour,
        line->thin ? 1 : 2, line->dashed ? " stroke-dasharray=\"6 4\"" : "");
}

static void put_band(FILE *out, const chart *in, const series *line) {
    put(out, "<polygon points=\"");
    EACH (at, line->points) put(out, "%.1f,%.1f ", x_at(&in->x, at->x), y_at(in, at->high));
    for (size_t i = line->points.count; i--;)
        put(out, "%.1f,%.1f ", x_at(&in->x, line->points.items[i].x), y_at(in, line->points.items[i].low));
    put(out, "\" fill=\"%s\" opacity=\".12\"/>\n", line->colour);
}

static void put_line(FILE *out, const chart *in, const series *line) {
    if (line->points.count == 1)
        put(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>", x_at(&in->x, line->points.items->x),
            y_at(in, line->points.items->y), line->colour);
    put(out, "<polyline points=\"");
    EACH (at, line->points) put(out, "%.1f,%.1f ", x_at(&in->x, at->x), y_at(in, at->y));
    put(out, "\"");
    put_stroke(out, line);
}

static int key_width(const chart *in) {
    size_t longest = 0;
    EACH (line, in->lines)
        if (strlen(line->label) > longest) longest = strlen(line->label);
    return longest >= KEY_LIMIT - 20 ? PLOT_COLUMNS : KEY_SWATCH + LETTER_WIDTH * (int)longest + 24;
}

static void put_key(FILE *out, const series *line, int x, int y) {
    put(out, "<path d=\"M%d %dh%d\"", x, y - 4, KEY_SWATCH - 8);
    put_stroke(out, line);
    put(out, "<text x=\"%d\" y=\"%d\">", x + KEY_SWATCH, y);
    put_markup(out, line->label, KEY_LIMIT);
    put(out, "</text>\n");
}

void chart_finish(chart *drawn, FILE *out) {
    fit(drawn, &drawn->x);
    fit(drawn, &drawn->y);
    int bottom = PLOT_TOP + drawn->plot_height, width = key_width(drawn), columns = PLOT_COLUMNS / width;
    int count = (int)drawn->lines.count, key_top = bottom + AXIS_HEIGHT + 14;
    svg_open(out, drawn->title, key_top + KEY_ROW * ((count - 1) / columns) + 12);
    svg_x_axis(out, &drawn->x, PLOT_TOP, bottom);
    put_y_axis(out, drawn);
    EACH (line, drawn->lines)
        if (line->banded) put_band(out, drawn, line);
    for (int i = 0; i < count; i++) {
        const series *line = &drawn->lines.items[i];
        put_line(out, drawn, line);
        put_key(out, line, PLOT_LEFT + i % columns * width, key_top + i / columns * KEY_ROW);
        free(line->points.items);
    }
    put(out, "</svg>\n");
    free(drawn->lines.items);
}
