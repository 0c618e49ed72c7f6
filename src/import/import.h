/* Reads a trace of any format into a model, telling the format from the content. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "base/input.h"
#include "model/model.h"

/* How much of a file's start `detect` is shown, unless the file is shorter. */
#define IMPORT_HEAD_BYTES ((size_t)64 << 10)

/* One format. Its own header declares the two functions, and import.c lists them. */
struct importer {
    const char *name;
    bool (*detect)(struct text head);
    /* Fails only when nothing can be read. Damage part way is a model_warn, and the rest is kept.
     * The caller reports a failure of the model or of the input. */
    weft_status (*read)(struct input *input, struct model *model, weft_error *err);
};

/* Imports one file, with offset_ns added to its times. */
weft_status import_trace(struct input *input, struct model *model, int64_t offset_ns, weft_error *err);
/* The outcome, given what `read` returned for this input. A stream that broke off is a warning, unless that
 * left nothing; lack of memory or a limit never is. */
weft_status import_judge_input(struct input *input, struct model *model, weft_status read, weft_error *err);

#endif
