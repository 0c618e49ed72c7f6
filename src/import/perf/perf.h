/* What Linux's perf tool writes: perf.data, as a file or through a pipe, and the text of `perf script`. */
#ifndef IMPORT_PERF_PERF_H
#define IMPORT_PERF_PERF_H

#include "import/import.h"

bool perf_data_detect(struct text head);
weft_status perf_data_read(struct input *input, struct model *model, weft_error *err);

bool perf_script_detect(struct text head);
weft_status perf_script_read(struct input *input, struct model *model, weft_error *err);

#endif
