/* What the HTML of report and diff share. A page has no script and loads nothing, so it is safe to attach and
 * to open; flame graphs zoom through links and :target. */
#ifndef RENDER_HTML_H
#define RENDER_HTML_H

#include "render/phrase.h"

#define HTML_NARROWEST_FRAME 0.0005 /* Of the whole. */

void html_open_page(struct buffer *out, struct phrase title);
void html_close_page(struct buffer *out);

struct html_frame {
    uint32_t depth;
    double weight, parent_weight;
    struct text name;
    struct phrase details;
    unsigned hue, saturation; /* In degrees and percent. */
};

/* Set the first two fields, and open it. `id` is a letter that no other graph of the page has. */
struct html_flame {
    struct buffer *out;
    char id;
    double weight;
    uint32_t open, frames;
};

void html_open_flame(struct html_flame *flame, double weight, struct phrase details);
/* Frames come depth first. Ask before each: one that is too narrow or too deep, or whose parent was, is left
 * out. */
bool html_flame_shows(const struct html_flame *flame, uint32_t depth, double weight);
void html_add_frame(struct html_flame *flame, const struct html_frame *frame);
void html_close_flame(struct html_flame *flame);

#endif
