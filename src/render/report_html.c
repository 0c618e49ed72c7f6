/* A report as one HTML file: its sections, with flame graphs and histograms. */
#include <inttypes.h>

#include "analysis/report/charts.h"
#include "base/hash.h"
#include "render/html.h"
#include "render/report.h"

/* `item` is what a node counts. */
static void add_flame_graph(struct document *document, char id, const char *title,
                            const struct call_tree *tree, struct text unit, const char *item) {
    if (!tree->total)
        return;
    document_heading(document, "%s", title);
    document_line(
        document,
        "Callers are above what they call. Click a frame to zoom in, and one above it to zoom out.");
    struct html_flame flame = {.out = document->out, .id = id};
    html_open_flame(&flame, (double)tree->total, phrase_weight(tree->total, unit));
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        if (!html_flame_shows(&flame, node->depth, (double)node->total))
            continue;
        const struct text name = call_tree_function_of(tree, i)->name;
        html_add_frame(
            &flame,
            &(struct html_frame){
                .depth = node->depth,
                .weight = (double)node->total,
                .parent_weight =
                    (double)(node->parent == NO_ROW ? tree->total : tree->nodes.items[node->parent].total),
                .name = name,
                .details = phrase_format(
                    "%s, %s (self %s, %s): %s", phrase_share((double)node->total, (double)tree->total).text,
                    phrase_weight(node->total, unit).text, phrase_weight(node->self, unit).text,
                    phrase_counted(node->count, item).text, phrase_text(name).text),
                .hue = name.length ? (unsigned)(hash_bytes(name.data, name.length, 0) % 360) : 0,
                .saturation = 70});
    }
    html_close_flame(&flame);
}

static void add_histogram(struct buffer *out, struct text title, const struct summary_row *name,
                          const uint32_t *counts) {
    uint32_t tallest = 1;
    for (int bar = 0; bar < CHART_BARS; bar++)
        tallest = MAX(tallest, counts[bar]);
    buffer_add_string(out, "<figure><figcaption><b>");
    document_add_html(out, phrase_name(title).text);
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
    html_open_page(out, title);
    report_add_headline(&document, store, report, top);
    const struct report_profile *profile = &report->profile;
    const struct phrase of_samples =
        text_equal(profile->kind, SAMPLE_KIND_CPU)
            ? phrase_format("Flame graph of time on the CPU")
            : phrase_format("Flame graph of %s", phrase_name(profile->kind).text);
    add_flame_graph(&document, 'c', of_samples.text, &profile->tree, profile->unit, "sample");
    add_flame_graph(&document, 'w', "Flame graph of waits", &charts->waits, TEXT("nanoseconds"), "wait");
    add_flame_graph(&document, 'f', store_rows(store, TABLE_SAMPLE) ? "Flame graph of slices" : "Flame graph",
                    &charts->slices, TEXT("nanoseconds"), "call");
    report_add_findings(&document, store, report, top, top);
    if (charts->histogram_count) {
        document_heading(&document, "Durations, on a logarithmic scale");
        buffer_add_string(out, "<div class=\"charts\">\n");
        for (size_t i = 0; i < charts->histogram_count; i++)
            add_histogram(
                out, name_patterns_text(report_patterns(report), store, report->names.rows.items[i].label),
                &report->names.rows.items[i], charts->histograms[i]);
        buffer_add_string(out, "</div>\n");
    }
    html_close_page(out);
}
