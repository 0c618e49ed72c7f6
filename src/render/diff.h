/* A concluded diff as text, Markdown, HTML or JSON. `top` limits each list. */
#ifndef RENDER_DIFF_H
#define RENDER_DIFF_H

#include "analysis/diff/diff.h"
#include "render/document.h"

void diff_render_document(const struct diff *diff, enum document_style style, size_t top, struct buffer *out);
void diff_render_json(const struct diff *diff, size_t top, struct buffer *out);

#endif
