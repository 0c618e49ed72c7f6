/* A page's head, and flame graphs as nested boxes. */
#include "render/html.h"

#include <inttypes.h>
#include <math.h>

#include "render/document.h"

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
    ".flame { display: flow-root; }\n"
    ".flame:has(:target) .frame:not(:target, :target *, :has(:target)) { display: none; }\n"
    ".frame:target, .frame:has(:target) { width: 100% !important; }\n"
    ".charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(260px, 1fr)); gap: 1.5em; }\n"
    "figure { margin: 0; font-size: 12px; overflow-wrap: anywhere; }\n"
    "svg { width: 100%; height: 80px; fill: #4a86c5; border-bottom: 1px solid #888; }\n"
    ".axis { display: flex; justify-content: space-between; }\n"
    "</style>\n";

void html_open_page(struct buffer *out, struct phrase title) {
    buffer_add_string(out, head);
    buffer_add_string(out, "<title>");
    document_add_html(out, title.text);
    buffer_add_string(out, "</title>\n<h1>");
    document_add_html(out, title.text);
    buffer_add_string(out, "</h1>\n");
}

void html_close_page(struct buffer *out) {
    buffer_add_string(out, "</html>\n");
}

static void open_box(struct html_flame *flame, const struct html_frame *frame) {
    /* Rounded down, so that siblings never wrap. */
    const int64_t millionths = (int64_t)floor(1e6 * fmin(frame->weight / frame->parent_weight, 1));
    const uint32_t id = flame->frames++;
    buffer_printf(flame->out,
                  "<div class=\"frame\" id=\"%c%" PRIu32 "\" style=\"width:%" PRId64 ".%04" PRId64 "%%\">",
                  flame->id, id, millionths / 10000, millionths % 10000);
    buffer_printf(flame->out, "<a href=\"#%c%" PRIu32 "\" style=\"background:hsl(%u %u%% 72%%)\" title=\"",
                  flame->id, id, frame->hue, frame->saturation);
    document_add_html(flame->out, frame->details.text);
    buffer_add_string(flame->out, "\">");
    document_add_html(flame->out, phrase_name(frame->name).text);
    buffer_add_string(flame->out, "</a>\n");
}

void html_open_flame(struct html_flame *flame, double weight, struct phrase details) {
    flame->weight = weight;
    flame->open = flame->frames = 0;
    buffer_add_string(flame->out, "<div class=\"flame\">");
    open_box(flame, &(struct html_frame){0, 1, 1, TEXT("all"), details, 0, 0});
}

bool html_flame_shows(const struct html_flame *flame, uint32_t depth, double weight) {
    return weight > 0 && weight >= HTML_NARROWEST_FRAME * flame->weight &&
           depth <= MIN(flame->open, DEEPEST_FRAME);
}

void html_add_frame(struct html_flame *flame, const struct html_frame *frame) {
    for (; flame->open > frame->depth; flame->open--)
        buffer_add_string(flame->out, "</div>");
    open_box(flame, frame);
    flame->open++;
}

void html_close_flame(struct html_flame *flame) {
    for (flame->open += 2; flame->open > 0; flame->open--)
        buffer_add_string(flame->out, "</div>");
    buffer_add_char(flame->out, '\n');
}
