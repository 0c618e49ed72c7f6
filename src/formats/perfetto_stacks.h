/* The numbers of the fields in Perfetto's messages for stacks and samples: protos/perfetto/trace/profiling.
 */
#ifndef FORMATS_PERFETTO_STACKS_H
#define FORMATS_PERFETTO_STACKS_H

#include "formats/perfetto.h"

/* Weft's attribute for saying that a mapping's path is its whole name, with no slash to be put before it. */
#define PB_WHOLE_PATHS_ATTRIBUTE PB_OWN_PREFIX "whole_paths"

/* TracePacket, TracePacketDefaults and TrackEvent */
enum {
    PB_PACKET_HEAP_PROFILE = 37,
    PB_PACKET_STREAMING_PROFILE = 54,
    PB_PACKET_MODULE_SYMBOLS = 61,
    PB_PACKET_PERF_SAMPLE = 66,
    PB_PACKET_STACK_SAMPLE = 135
};
enum {
    PB_DEFAULTS_PERF_SAMPLE = 12,
    PB_DEFAULTS_STACK_SAMPLE = 100
};
enum {
    PB_EVENT_CALLSTACK = 55,
    PB_EVENT_CALLSTACK_IID = 56
};

/* InternedData. Each entry begins with its iid. */
enum {
    PB_INTERNED_FUNCTION_NAMES = 5,
    PB_INTERNED_FRAMES = 6,
    PB_INTERNED_CALLSTACKS = 7,
    PB_INTERNED_BUILD_IDS = 16,
    PB_INTERNED_MAPPING_PATHS = 17,
    PB_INTERNED_SOURCE_PATHS = 18,
    PB_INTERNED_MAPPINGS = 19,
    PB_INTERNED_TASK_CONTEXTS = 48,
    PB_INTERNED_EXECUTION_CONTEXTS = 49,
    PB_INTERNED_COUNTER_DESCRIPTORS = 50
};
enum {
    PB_MAPPING_BUILD_ID = 2,
    PB_MAPPING_PATH = 7
};
enum {
    PB_FRAME_NAME = 2,
    PB_FRAME_MAPPING,
    PB_FRAME_REL_PC,
    PB_FRAME_SOURCE_PATH,
    PB_FRAME_LINE
};
#define PB_CALLSTACK_FRAMES 2 /* From the root. */

/* InlineCallstack, whose frames are lines, from the root */
#define PB_INLINE_FRAMES 1
/* ModuleSymbols and its AddressSymbols, whose lines begin with the innermost inlined function */
enum {
    PB_MODULE_PATH = 1,
    PB_MODULE_BUILD_ID,
    PB_MODULE_ADDRESSES
};
enum {
    PB_ADDRESS_VALUE = 1,
    PB_ADDRESS_LINES
};
enum {
    PB_LINE_FUNCTION = 1,
    PB_LINE_FILE,
    PB_LINE_NUMBER
};

/* PerfSample, its defaults, and their Timebase */
enum {
    PB_PERF_CPU = 1,
    PB_PERF_PID = 2,
    PB_PERF_TID = 3,
    PB_PERF_CALLSTACK = 4,
    PB_PERF_CPU_MODE = 5,
    PB_PERF_TIMEBASE_COUNT = 6,
    PB_PERF_UNWIND_ERROR = 16,
    PB_PERF_RECORDS_LOST = 17,
    PB_PERF_SKIP_REASON = 18,
    PB_PERF_PRODUCER_EVENT = 19
};
enum {
    PB_UNWIND_ERROR_NONE = 1
};
enum {
    PB_SKIP_NOT_IN_SCOPE = 4
};
#define PB_PERF_DEFAULTS_TIMEBASE 1
enum {
    PB_TIMEBASE_PERIOD = 1,
    PB_TIMEBASE_FREQUENCY = 2,
    PB_TIMEBASE_TRACEPOINT = 3,
    PB_TIMEBASE_COUNTER = 4,
    PB_TIMEBASE_RAW_EVENT = 5,
    PB_TIMEBASE_NAME = 10
};
#define PB_TRACEPOINT_NAME 1

/* StreamingProfilePacket */
enum {
    PB_STREAMING_CALLSTACKS = 1,
    PB_STREAMING_DELTAS_US
};

/* StackSample, its contexts, its CounterDescriptor and its defaults. A field with an iid follows the one that
 * has the same in place. */
enum {
    PB_STACK_TASK = 1,
    PB_STACK_TASK_IID,
    PB_STACK_EXECUTION,
    PB_STACK_EXECUTION_IID,
    PB_STACK_CALLSTACK,
    PB_STACK_CALLSTACK_IID,
    PB_STACK_UNWIND_ERROR,
    PB_STACK_UNWIND_ERROR_IID,
    PB_STACK_MEASURE,
    PB_STACK_MEASURE_IID,
    PB_STACK_WEIGHT,
    PB_STACK_FOLLOWERS,
    PB_STACK_FOLLOWER_IIDS,
    PB_STACK_FOLLOWER_WEIGHTS
};
enum {
    PB_TASK_CONTEXT_PID = 2,
    PB_TASK_CONTEXT_TID,
    PB_TASK_CONTEXT_ASYNC_ID
};
#define PB_EXECUTION_CPU 2
enum {
    PB_MEASURE_NAME = 2,
    PB_MEASURE_UNIT,
    PB_MEASURE_UNIT_TEXT,
    PB_MEASURE_MULTIPLIER
};
enum {
    PB_STACK_DEFAULTS_SOURCE = 1,
    PB_STACK_DEFAULTS_MEASURE,
    PB_STACK_DEFAULTS_FOLLOWERS
};
/* Its other units are counts of something. */
enum {
    PB_MEASURE_NANOSECONDS = 1,
    PB_MEASURE_BYTES = 4
};

/* ProfilePacket, its ProcessHeapSamples and their HeapSample */
enum {
    PB_HEAP_STRINGS = 1,
    PB_HEAP_FRAMES,
    PB_HEAP_CALLSTACKS,
    PB_HEAP_MAPPINGS,
    PB_HEAP_DUMPS,
    PB_HEAP_CONTINUED
};
enum {
    PB_DUMP_PID = 1,
    PB_DUMP_SAMPLES = 2,
    PB_DUMP_REJECTED = 4,
    PB_DUMP_DISCONNECTED = 6,
    PB_DUMP_OVERRAN = 7,
    PB_DUMP_CORRUPTED = 8,
    PB_DUMP_TIMESTAMP = 9,
    PB_DUMP_HIT_GUARDRAIL = 10,
    PB_DUMP_HEAP_NAME = 11,
    PB_DUMP_CLIENT_ERROR = 14
};
enum {
    PB_ALLOCATION_CALLSTACK = 1,
    PB_ALLOCATION_ALLOCATED,
    PB_ALLOCATION_FREED,
    PB_ALLOCATION_COUNT = 5,
    PB_ALLOCATION_FREED_COUNT,
    PB_ALLOCATION_PEAK = 8,
    PB_ALLOCATION_PEAK_COUNT
};
#define PB_MONOTONIC_COARSE 4 /* The clock of a dump's timestamp. */

#endif
