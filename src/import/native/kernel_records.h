/* The kernel's records in a recording, as wire/kernel.h lays them out. */
#ifndef IMPORT_NATIVE_KERNEL_RECORDS_H
#define IMPORT_NATIVE_KERNEL_RECORDS_H

#include "model/model.h"

/* Imports a block of whole records. Blocks may come in any order. */
void kernel_records_import(struct model *model, struct text block);

#endif
