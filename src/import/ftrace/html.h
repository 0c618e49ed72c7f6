/* systrace's HTML page: a viewer, followed by sections of data. */
#ifndef IMPORT_FTRACE_HTML_H
#define IMPORT_FTRACE_HTML_H

#include "import/import.h"

bool systrace_html_detect(struct text head);
weft_status systrace_html_read(struct input *input, struct model *model, weft_error *err);

#endif
