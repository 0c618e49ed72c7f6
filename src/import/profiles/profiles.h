/* Files that hold a profile and nothing else. */
#ifndef IMPORT_PROFILES_PROFILES_H
#define IMPORT_PROFILES_PROFILES_H

#include "import/import.h"

bool pprof_detect(struct text head);
weft_status pprof_read(struct input *input, struct model *model, weft_error *err);

bool cpuprofile_detect(struct text head);
weft_status cpuprofile_read(struct input *input, struct model *model, weft_error *err);

bool speedscope_detect(struct text head);
weft_status speedscope_read(struct input *input, struct model *model, weft_error *err);

bool folded_detect(struct text head);
bool folded_confirm(struct text head);
weft_status folded_read(struct input *input, struct model *model, weft_error *err);

#endif
