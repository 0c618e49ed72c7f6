/* Android's log, as rows of android_logs. */
#ifndef IMPORT_PERFETTO_ANDROID_LOG_H
#define IMPORT_PERFETTO_ANDROID_LOG_H

#include "import/perfetto/reader.h"

/* Takes an AndroidLogPacket. */
void android_log_read(struct perfetto_reader *reader, struct text packet);

#endif
