/* A report as one HTML file. It has no script and loads nothing, so it is safe to attach and to open; the
 * flame graph zooms through links and :target. */
#include <inttypes.h>
#include <math.h>

#include "analysis/report/charts.h"
#include "base/hash.h"
#include "render/report.h"

/* Deeper frames are left out, as browsers refuse to nest them. */
#define DEEPEST_FRAME 200

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; }\n"
    "body { font: 14px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; }\n"
    "h1 { font-size: 1.5em; overflow-wrap: anywhere; }\n"
    "h2 { font-size: 1.1em; margin: 1.8em 0 .4em; border-bottom: 1px solid #8885; }\n"
    "p { margin: .2em 0; }\n"
    ".item { white-space: pre-wrap; }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .1em .7em; text-align: left; }\n"
    "tr:nth-child(even) { background: #8882; }\n"
    ".r { text-align: right; white-space: nowrap; }\n"
    ".frame { float: left; }\n"
    ".frame > a { display: block; height: 18px; overflow: hidden; white-space: nowrap; font-size: 12px;\n"
    "  line-height: 18px; text-indent: 3px; color: #111; text-decoration: none;\n"
    "  box-shadow: inset -1px -1px Canvas; }\n"
    ".frame > a:hover { filter: brightness(1.15); }\n"
    ".frame:target { scroll-margin-top: 40vh; }\n"
    "#flame { display: flow-root; }\n"
    "#flame:has(:target) .frame:not(:target, :target *, :has(:target)) { display: none; }\n"
    ".frame:target, .frame:has(:target) { width: 100% !important; }\n"
    ".charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(260px, 1fr)); gap: 1.5em; }\n"
    "figure { margin: 0; font-size: 12px; overflow-wrap: anywhere; }\n"
    "svg { width: 100%; height: 80px; fill: #4a86c5; border-bottom: 1px solid #888; }\n"
    ".axis { display: flex; justify-content: space-between; }\n"
    "</style>\n";

static void add_frame_link(struct buffer *out, size_t id, unsigned hue, struct phrase name,
                           struct phrase details) {
    buffer_printf(out, "<a href=\"#f%zu\" style=\"background:hsl(%u 70%% 72%%)\" title=\"", id, hue);
    document_add_html(out, details.text);
    buffer_add_string(out, "\">");
    document_add_html(out, name.text);
    buffer_add_string(out, "</a>\n");
}

static void open_frame(struct buffer *out, const struct call_tree *tree, uint32_t index) {
    const struct call_tree_node *node = &tree->nodes.items[index];
    const struct text name = call_tree_function_of(tree, index)->name;
    const int64_t whole_dur = tree->total;
    const int64_t parent_dur = node->parent == NO_ROW ? whole_dur : tree->nodes.items[node->parent].total;
    const size_t id = (size_t)index + 1;
    /* Rounded down, so that siblings never wrap. */
    const int64_t millionths = (int64_t)floor(1e6 * (double)node->total / (double)parent_dur);
    buffer_printf(out, "<div class=\"frame\" id=\"f%zu\" style=\"width:%" PRId64 ".%04" PRId64 "%%\">", id,
                  millionths / 10000, millionths % 10000);
    const struct phrase details =
        phrase_format("%s, %s (self %s, %s): %s", phrase_share((double)node->total, (double)whole_dur).text,
                      phrase_duration(node->total).text, phrase_duration(node->self).text,
                      phrase_counted(node->count, "call").text, phrase_text(name).text);
    add_frame_link(out, id, name.length ? (unsigned)(hash_bytes(name.data, name.length, 0) % 360) : 0,
                   phrase_name(name), details);
}

static void add_flame_graph(struct document *document, const struct call_tree *tree) {
    const int64_t whole_dur = tree->total;
    struct buffer *out = document->out;
    document_heading(document, "Flame graph");
    document_line(
        document,
        "Callers are above what they call. Click a frame to zoom in, and one above it to zoom out.");
    buffer_add_string(out, "<div id=\"flame\"><div class=\"frame\" id=\"f0\" style=\"width:100%\">");
    add_frame_link(out, 0, 210, phrase_format("all"), phrase_duration(whole_dur));
    uint32_t open = 0;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        if ((double)node->total < CHART_NARROWEST_FRAME * (double)whole_dur ||
            node->depth > MIN(open, DEEPEST_FRAME))
            continue;
        for (; open > node->depth; open--)
            buffer_add_string(out, "</div>");
        open_frame(out, tree, i);
        open++;
    }
    for (open += 2; open > 0; open--)
        buffer_add_string(out, "</div>");
    buffer_add_char(out, '\n');
}

static void add_histogram(struct buffer *out, const struct store *store, const struct summary_row *name,
                          const uint32_t *counts) {
    uint32_t tallest = 1;
    for (int bar = 0; bar < CHART_BARS; bar++)
        tallest = MAX(tallest, counts[bar]);
    buffer_add_string(out, "<figure><figcaption><b>");
    document_add_html(out, phrase_label(store, name->label).text);
    buffer_printf(
        out, "</b>: %s, median %s</figcaption>\n<svg viewBox=\"0 0 %d 100\" preserveAspectRatio=\"none\">",
        phrase_counted(name->count, "slice").text, phrase_duration(name->p50_dur).text, CHART_BARS * 10);
    for (int bar = 0; bar < CHART_BARS; bar++) {
        const int height =
            MAX((int)((uint64_t)counts[bar] * 100 / tallest), 3); /* A lone outlier must show. */
        if (counts[bar])
            buffer_printf(
                out, "<rect x=\"%d\" y=\"%d\" width=\"9\" height=\"%d\"><title>%s from %s</title></rect>",
                bar * 10, 100 - height, height, phrase_count(counts[bar]).text,
                phrase_duration(chart_bar_start(name, bar)).text);
    }
    buffer_printf(
        out, "</svg>\n<div class=\"axis\"><span>%s</span><span>%s</span><span>%s</span></div></figure>\n",
        phrase_duration(name->min_dur).text, phrase_duration(chart_bar_start(name, CHART_BARS / 2)).text,
        phrase_duration(name->max_dur).text);
}

void report_render_html(const struct store *store, const struct report *report,
                        const struct report_charts *charts, size_t top, struct buffer *out) {
    struct document document = {.style = DOCUMENT_HTML, .out = out};
    const struct phrase file = phrase_name(store_text(store, TABLE_FILE, FILE_NAME, 0));
    const uint32_t files = store_rows(store, TABLE_FILE);
    const struct phrase title =
        phrase_format("Weft report: %s%s", file.text,
                      files > 1 ? phrase_format(" and %" PRIu32 " more", files - 1).text : "");
    buffer_add_string(out, head);
    buffer_add_string(out, "<title>");
    document_add_html(out, title.text);
    buffer_add_string(out, "</title>\n<h1>");
    document_add_html(out, title.text);
    buffer_add_string(out, "</h1>\n");
    report_add_headline(&document, store, report, top);
    if (report->self_dur)
        add_flame_graph(&document, &charts->slices);
    report_add_findings(&document, store, report, top, top);
    if (charts->histogram_count) {
        document_heading(&document, "Durations, on a logarithmic scale");
        buffer_add_string(out, "<div class=\"charts\">\n");
        for (size_t i = 0; i < charts->histogram_count; i++)
            add_histogram(out, store, &report->names.rows.items[i], charts->histograms[i]);
        buffer_add_string(out, "</div>\n");
    }
    buffer_add_string(out, "</html>\n");
}
