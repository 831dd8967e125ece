// Line charts as SVG that needs no style sheet, so that one may stand alone.
#ifndef LULL_TOOLS_LAB_CHART_H
#define LULL_TOOLS_LAB_CHART_H

#include "util.h"

enum { CHART_WIDTH = 960, PLOT_LEFT = 130, PLOT_RIGHT = 920, PLOT_COLUMNS = PLOT_RIGHT - PLOT_LEFT };

typedef enum {
    AXIS_TIME,       // nanoseconds
    AXIS_LOG_TIME,   // nanoseconds, widened to whole powers of ten
    AXIS_PERCENTILE, // 1 / (1 - p), on a log scale
    AXIS_SHARE,      // 0 to 1
    AXIS_BYTES,
} axis_kind;

typedef struct {
    axis_kind kind;
    const char *title;
    double low, high;
} axis;

typedef struct {
    double x, y;
    double low, high; // of the band round y
} point;

typedef struct {
    const char *label, *colour;
    bool dashed, banded, thin;
    LIST(point) points;
} series;

typedef struct {
    const char *title;
    axis x, y;
    int plot_height;
    LIST(series) lines;
} chart;

// A new line in the index-th of the styles, which colour-blind readers can tell apart.
series *chart_add(chart *to, const char *label, size_t index);
// Draws the chart and frees its lines. A log axis fits itself to the points.
void chart_finish(chart *drawn, FILE *out);

// The parts that the timeline shares.
void svg_open(FILE *out, const char *title, int height);
void svg_x_axis(FILE *out, const axis *x, int top, int bottom);

#endif
