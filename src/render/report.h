/* A report as text, JSON or HTML. `top` limits each list. */
#ifndef RENDER_REPORT_H
#define RENDER_REPORT_H

#include "analysis/report/report.h"
#include "render/document.h"

/* The text shortens its lists until it fits that many lines, if it can. */
#define REPORT_SCREEN_LINES 48
#define REPORT_USUAL_TOP 10

/* With `fit`, `top` is only the most that a list may have. `trace` is how a command would name the trace. */
void report_render_text(const struct store *store, const struct report *report, size_t top, bool fit,
                        const char *trace, struct buffer *out);
void report_render_json(const struct store *store, const struct report *report, size_t top,
                        struct buffer *out);

struct report_charts;
/* One document that needs no other file, and has no script. */
void report_render_html(const struct store *store, const struct report *report,
                        const struct report_charts *charts, size_t top, struct buffer *out);

/* What text and HTML share: how the run ended and what was lost; and all the rest. */
void report_add_headline(struct document *document, const struct store *store, const struct report *report,
                         size_t top);
void report_add_findings(struct document *document, const struct store *store, const struct report *report,
                         size_t names, size_t top);

#endif
