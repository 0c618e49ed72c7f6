/* The list of an Android device's apps, as rows of package_list. */
#ifndef IMPORT_PERFETTO_PACKAGES_H
#define IMPORT_PERFETTO_PACKAGES_H

#include "import/perfetto/reader.h"

void packages_read(struct perfetto_reader *reader, struct text list);

#endif
