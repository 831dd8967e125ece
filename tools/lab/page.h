// The report: one HTML file with inline SVG, no script and no reference to anything outside it.
#ifndef LULL_TOOLS_LAB_PAGE_H
#define LULL_TOOLS_LAB_PAGE_H

#include "plots.h"

void page_of_traces(FILE *out, recordings runs);

// The parts, for a sweep's page, which puts its own between them.
void page_open(FILE *out, const char *title);
void page_paragraph(FILE *out, const char *class, char *text); // escapes text, and frees it
void page_warnings(FILE *out, const recording *run);
void page_close(FILE *out, recordings runs, bool with_findings); // the charts that compare runs, then each run

#endif
