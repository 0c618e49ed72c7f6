/* The numbers of the fields in pprof's profile.proto. Every text is an index into the table of strings. */
#ifndef FORMATS_PPROF_H
#define FORMATS_PPROF_H

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_DROP_FRAMES,
    PPROF_KEEP_FRAMES,
    PPROF_TIME_NANOS,
    PPROF_DURATION_NANOS,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_SAMPLE_TYPE,
    PPROF_DOC_URL
};

enum {
    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT
};

/* A sample's locations begin with the leaf. */
enum {
    PPROF_SAMPLE_LOCATION = 1,
    PPROF_SAMPLE_VALUE,
    PPROF_SAMPLE_LABEL
};

enum {
    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT,
    PPROF_LABEL_NUMBER,
    PPROF_LABEL_UNIT
};

/* The first field of a mapping, a location and a function. It is never 0. */
#define PPROF_ID 1

enum {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_LIMIT,
    PPROF_MAPPING_OFFSET,
    PPROF_MAPPING_FILE,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS
};

/* A location's lines begin with the innermost inlined function. */
enum {
    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS,
    PPROF_LOCATION_LINE
};

enum {
    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER
};

enum {
    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYSTEM_NAME,
    PPROF_FUNCTION_FILE
};

#endif
