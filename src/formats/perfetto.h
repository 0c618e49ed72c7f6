/* The field numbers of Perfetto's trace format that Weft reads or writes, a message to an enum.
 * The reference is protos/perfetto/trace/ at https://github.com/google/perfetto. */
#ifndef FORMATS_PERFETTO_H
#define FORMATS_PERFETTO_H

#include "formats/protobuf.h"

#define PB_TRACE_PACKET 1

/* TracePacket */
enum {
    PB_PACKET_FTRACE_EVENTS = 1,
    PB_PACKET_PROCESS_TREE = 2,
    PB_PACKET_TRUSTED_UID = 3,
    PB_PACKET_CHROME_EVENTS = 5,
    PB_PACKET_CLOCK_SNAPSHOT = 6,
    PB_PACKET_SYS_STATS = 7,
    PB_PACKET_TIMESTAMP = 8,
    PB_PACKET_PROCESS_STATS = 9,
    PB_PACKET_SEQUENCE_ID = 10,
    PB_PACKET_TRACK_EVENT = 11,
    PB_PACKET_INTERNED_DATA = 12,
    PB_PACKET_SEQUENCE_FLAGS = 13,
    PB_PACKET_TRACE_CONFIG = 33,
    PB_PACKET_FTRACE_STATS = 34,
    PB_PACKET_TRACE_STATS = 35,
    PB_PACKET_SYNC_MARKER = 36,
    PB_PACKET_ANDROID_LOG = 39,
    PB_PACKET_STATE_CLEARED = 41,
    PB_PACKET_PREVIOUS_DROPPED = 42,
    PB_PACKET_PROCESS_DESCRIPTOR = 43,
    PB_PACKET_THREAD_DESCRIPTOR = 44,
    PB_PACKET_SYSTEM_INFO = 45,
    PB_PACKET_PACKAGES = 47,
    PB_PACKET_DEFLATED = 50,
    PB_PACKET_CHROME_METADATA = 51,
    PB_PACKET_GPU_COUNTERS = 52,
    PB_PACKET_RENDER_STAGE = 53,
    PB_PACKET_CLOCK_ID = 58,
    PB_PACKET_DEFAULTS = 59,
    PB_PACKET_TRACK_DESCRIPTOR = 60,
    PB_PACKET_SERVICE_EVENT = 69,
    PB_PACKET_EXTENSION_DESCRIPTOR = 72,
    PB_PACKET_FRAME_TIMELINE = 76,
    PB_PACKET_TRUSTED_PID = 79,
    PB_PACKET_FIRST_ON_SEQUENCE = 87,
    PB_PACKET_TRACE_UUID = 89,
    PB_PACKET_RANGE_OF_INTEREST = 90,
    PB_PACKET_MACHINE_ID = 98,
    PB_PACKET_TASK_STATE = 117,
    PB_PACKET_CPU_FREQUENCY = 118,
    PB_PACKET_TASK_RENAME = 120,
    PB_PACKET_TASK_TREE = 122,
    PB_PACKET_PROVENANCE = 124,
    PB_PACKET_ATTRIBUTES = 126,
    PB_PACKET_ZSTD = 133
};

#define PB_SEQUENCE_CLEARED 1
#define PB_SEQUENCE_NEEDS_STATE 2

/* TracePacketDefaults and TrackEventDefaults use the numbers of TracePacket and TrackEvent. */

/* ClockSnapshot and its Clock */
enum {
    PB_SNAPSHOT_CLOCKS = 1,
    PB_SNAPSHOT_PRIMARY = 2
};
enum {
    PB_CLOCK_ID = 1,
    PB_CLOCK_TIMESTAMP = 2,
    PB_CLOCK_IS_INCREMENTAL = 3,
    PB_CLOCK_UNIT_NS = 4
};

/* BuiltinClock. The ids of the last range mean something on one sequence only. */
enum {
    PB_REALTIME = 1,
    PB_MONOTONIC = 3,
    PB_MONOTONIC_RAW = 5,
    PB_BOOTTIME = 6,
    PB_FIRST_SEQUENCE_CLOCK = 64,
    PB_LAST_SEQUENCE_CLOCK = 127
};

/* InternedData. Each of these but a source location is an iid and its text. */
enum {
    PB_INTERNED_CATEGORIES = 1,
    PB_INTERNED_EVENT_NAMES = 2,
    PB_INTERNED_ANNOTATION_NAMES = 3,
    PB_INTERNED_SOURCE_LOCATIONS = 4,
    PB_INTERNED_LOG_BODIES = 20,
    PB_INTERNED_GRAPHICS_CONTEXTS = 23,
    PB_INTERNED_GPU_SPECIFICATIONS = 24,
    PB_INTERNED_KERNEL_SYMBOLS = 26,
    PB_INTERNED_TYPE_NAMES = 27,
    PB_INTERNED_STRING_VALUES = 29,
    PB_INTERNED_CORRELATION_IDS = 43
};
enum {
    PB_INTERNED_IID = 1,
    PB_GRAPHICS_CONTEXT_PID = 2,
    PB_INTERNED_TEXT = 2
};
enum {
    PB_SOURCE_FILE = 2,
    PB_SOURCE_FUNCTION = 3,
    PB_SOURCE_LINE = 4
};

/* TrackDescriptor */
enum {
    PB_TRACK_UUID = 1,
    PB_TRACK_NAME = 2,
    PB_TRACK_PROCESS = 3,
    PB_TRACK_THREAD = 4,
    PB_TRACK_PARENT_UUID = 5,
    PB_TRACK_CHROME_PROCESS = 6,
    PB_TRACK_CHROME_THREAD = 7,
    PB_TRACK_COUNTER = 8,
    PB_TRACK_APART_FROM_SYSTEM = 9,
    PB_TRACK_STATIC_NAME = 10,
    PB_TRACK_ATRACE_NAME = 13,
    PB_TRACK_MERGE_BEHAVIOR = 15
};
#define PB_MERGE_NONE 2

/* ProcessDescriptor and ThreadDescriptor, and Chrome's own of each */
enum {
    PB_PROCESS_PID = 1,
    PB_PROCESS_CMDLINE = 2,
    PB_PROCESS_CHROME_TYPE = 4,
    PB_PROCESS_NAME = 6,
    PB_PROCESS_START_NS = 7
};
#define PB_CHROME_TYPE 1
enum {
    PB_THREAD_PID = 1,
    PB_THREAD_TID = 2,
    PB_THREAD_CHROME_TYPE = 4,
    PB_THREAD_NAME = 5,
    PB_THREAD_REFERENCE_US = 6,
    PB_THREAD_REFERENCE_CPU_US = 7
};

/* CounterDescriptor */
enum {
    PB_COUNTER_TYPE = 1,
    PB_COUNTER_CATEGORIES = 2,
    PB_COUNTER_UNIT = 3,
    PB_COUNTER_MULTIPLIER = 4,
    PB_COUNTER_IS_INCREMENTAL = 5,
    PB_COUNTER_UNIT_NAME = 6
};
enum {
    PB_COUNTS_THREAD_TIME = 1,
    PB_COUNTS_INSTRUCTIONS = 2
};
/* By their numbers. */
#define PB_UNIT_NAMES                                                                                        \
    { NULL, "ns", "count", "bytes" }
/* Weft gives this category to a counter that exists only to carry the thread times of slices. */
#define PB_SLICE_TIMES_CATEGORY "weft.slice_times"

/* TrackEvent */
enum {
    PB_EVENT_DELTA_US = 1,
    PB_EVENT_CPU_DELTA_US = 2,
    PB_EVENT_CATEGORY_IIDS = 3,
    PB_EVENT_ANNOTATIONS = 4,
    PB_EVENT_TASK_EXECUTION = 5,
    PB_EVENT_LEGACY = 6,
    PB_EVENT_TYPE = 9,
    PB_EVENT_NAME_IID = 10,
    PB_EVENT_TRACK_UUID = 11,
    PB_EVENT_EXTRA_VALUES = 12,
    PB_EVENT_ABSOLUTE_US = 16,
    PB_EVENT_CPU_ABSOLUTE_US = 17,
    PB_EVENT_LOG_MESSAGE = 21,
    PB_EVENT_CATEGORIES = 22,
    PB_EVENT_NAME = 23,
    PB_EVENT_COUNTER_VALUE = 30,
    PB_EVENT_EXTRA_UUIDS = 31,
    PB_EVENT_SOURCE = 33,
    PB_EVENT_SOURCE_IID = 34,
    PB_EVENT_OLD_FLOWS = 36,
    PB_EVENT_OLD_ENDING_FLOWS = 42,
    PB_EVENT_COUNTER_REAL = 44,
    PB_EVENT_EXTRA_REAL_UUIDS = 45,
    PB_EVENT_EXTRA_REALS = 46,
    PB_EVENT_FLOWS = 47,
    PB_EVENT_ENDING_FLOWS = 48,
    PB_EVENT_CORRELATION_ID = 52,
    PB_EVENT_CORRELATION_TEXT = 53,
    PB_EVENT_CORRELATION_IID = 54,
    PB_EVENT_FIRST_EXTENSION = 1000
};
#define PB_EVENT_TYPE_NAME ".perfetto.protos.TrackEvent"
enum {
    PB_SLICE_BEGIN = 1,
    PB_SLICE_END = 2,
    PB_INSTANT = 3,
    PB_COUNTER = 4
};
#define PB_TASK_POSTED_FROM_IID 1
enum {
    PB_LOG_SOURCE_IID = 1,
    PB_LOG_BODY_IID = 2,
    PB_LOG_PRIORITY = 3
};

/* ExtensionDescriptor */
enum {
    PB_EXTENSION_SET = 1,
    PB_EXTENSION_SET_GZIP = 2
};

/* TrackEvent.LegacyEvent */
enum {
    PB_LEGACY_NAME_IID = 1,
    PB_LEGACY_PHASE = 2,
    PB_LEGACY_DURATION_US = 3,
    PB_LEGACY_CPU_DURATION_US = 4,
    PB_LEGACY_UNSCOPED_ID = 6,
    PB_LEGACY_ID_SCOPE = 7,
    PB_LEGACY_BIND_ID = 8,
    PB_LEGACY_LOCAL_ID = 10,
    PB_LEGACY_GLOBAL_ID = 11,
    PB_LEGACY_BIND_TO_ENCLOSING = 12,
    PB_LEGACY_FLOW_DIRECTION = 13,
    PB_LEGACY_INSTANT_SCOPE = 14,
    PB_LEGACY_PID = 18,
    PB_LEGACY_TID = 19
};
enum {
    PB_FLOW_IN = 1,
    PB_FLOW_OUT = 2,
    PB_FLOW_IN_AND_OUT = 3
};
enum {
    PB_SCOPE_GLOBAL = 1,
    PB_SCOPE_PROCESS = 2
};

/* DebugAnnotation and its NestedValue */
enum {
    PB_ANNOTATION_NAME_IID = 1,
    PB_ANNOTATION_BOOL = 2,
    PB_ANNOTATION_UINT = 3,
    PB_ANNOTATION_INT = 4,
    PB_ANNOTATION_REAL = 5,
    PB_ANNOTATION_STRING = 6,
    PB_ANNOTATION_POINTER = 7,
    PB_ANNOTATION_NESTED = 8,
    PB_ANNOTATION_JSON = 9,
    PB_ANNOTATION_NAME = 10,
    PB_ANNOTATION_ENTRIES = 11,
    PB_ANNOTATION_ELEMENTS = 12,
    PB_ANNOTATION_TYPE_NAME_IID = 13,
    PB_ANNOTATION_MESSAGE = 14,
    PB_ANNOTATION_TYPE_NAME = 16,
    PB_ANNOTATION_STRING_IID = 17
};
#define PB_ANNOTATION_MESSAGE_NAME ".perfetto.protos.DebugAnnotation"
enum {
    PB_NESTED_KEYS = 2,
    PB_NESTED_VALUES = 3,
    PB_NESTED_ELEMENTS = 4,
    PB_NESTED_INT = 5,
    PB_NESTED_REAL = 6,
    PB_NESTED_BOOL = 7,
    PB_NESTED_STRING = 8
};

/* ProcessTree, its Process and its Thread */
enum {
    PB_TREE_PROCESSES = 1,
    PB_TREE_THREADS = 2
};
enum {
    PB_TREE_PID = 1,
    PB_TREE_PPID = 2,
    PB_TREE_CMDLINE = 3,
    PB_TREE_UID = 5,
    PB_TREE_NAMESPACE_PIDS = 6
};
enum {
    PB_TREE_TID = 1,
    PB_TREE_THREAD_NAME = 2,
    PB_TREE_TGID = 3,
    PB_TREE_NAMESPACE_TIDS = 4
};

/* TraceAttributes and its Attribute */
#define PB_ATTRIBUTES_ATTRIBUTE 1
enum {
    PB_ATTRIBUTE_KEY = 1,
    PB_ATTRIBUTE_INT = 2,
    PB_ATTRIBUTE_TEXT = 3
};
/* Weft's attributes: the trace's bounds, which may lie beyond its events, and a prefix for its metadata. */
#define PB_OWN_PREFIX "weft."
#define PB_START_ATTRIBUTE "weft.start_ts"
#define PB_END_ATTRIBUTE "weft.end_ts"
#define PB_METADATA_PREFIX "weft.metadata."
/* Before a clock's name: what it reads at time 0. The times are on the first that reads 0. */
#define PB_CLOCK_PREFIX "weft.clock."
/* Says that switches give states in the bits of this kernel, as Perfetto assumes when it knows no better. */
#define PB_STATE_BITS_ATTRIBUTE "weft.state_bits"
#define PB_STATE_BITS_RELEASE "4.4"

/* FtraceEventBundle and its CompactSched */
enum {
    PB_BUNDLE_CPU = 1,
    PB_BUNDLE_EVENTS = 2,
    PB_BUNDLE_LOST_EVENTS = 3,
    PB_BUNDLE_COMPACT = 4,
    PB_BUNDLE_CLOCK = 5,
    PB_BUNDLE_CLOCK_READING = 6,
    PB_BUNDLE_BOOT_READING = 7,
    PB_BUNDLE_ERRORS = 8,
    PB_BUNDLE_LAST_READ = 9,
    PB_BUNDLE_PREVIOUS_END = 10,
    PB_BUNDLE_DESCRIPTORS = 11
};
#define PB_FTRACE_CLOCK_MONOTONIC_RAW 4
enum {
    PB_COMPACT_SWITCH_DELTAS = 1,
    PB_COMPACT_PREV_STATES = 2,
    PB_COMPACT_NEXT_PIDS = 3,
    PB_COMPACT_NEXT_PRIORITIES = 4,
    PB_COMPACT_COMMS = 5,
    PB_COMPACT_NEXT_COMMS = 6,
    PB_COMPACT_WAKING_DELTAS = 7,
    PB_COMPACT_WAKING_PIDS = 8,
    PB_COMPACT_WAKING_COMMS = 11,
    PB_COMPACT_WAKING_FLAGS = 12
};

/* FtraceEvent */
enum {
    PB_FTRACE_TIMESTAMP = 1,
    PB_FTRACE_PID = 2,
    PB_FTRACE_PRINT = 3,
    PB_FTRACE_SWITCH = 4,
    PB_FTRACE_FLAGS = 5,
    PB_FTRACE_FREQUENCY = 11,
    PB_FTRACE_IDLE = 13,
    PB_FTRACE_WAKEUP = 17,
    PB_FTRACE_WAKING = 20,
    PB_FTRACE_WAKEUP_NEW = 114,
    PB_FTRACE_NEW_TASK = 235,
    PB_FTRACE_RENAME = 236,
    PB_FTRACE_EXEC = 237,
    PB_FTRACE_EXIT = 238,
    PB_FTRACE_FORK = 239,
    PB_FTRACE_FREE = 240,
    PB_FTRACE_RSS = 313,
    PB_FTRACE_OOM_SCORE = 326,
    PB_FTRACE_GENERIC = 327,
    PB_FTRACE_RSS_THROTTLED = 359
};
/* Among its flags: the event came from a hard or a soft interrupt. */
#define PB_FLAG_HARD_IRQ 0x08
#define PB_FLAG_SOFT_IRQ 0x10

/* The events that are both read and written: sched_switch, the wake-ups, cpu_frequency and cpu_idle, generic.
 */
enum {
    PB_SWITCH_PREV_COMM = 1,
    PB_SWITCH_PREV_PID = 2,
    PB_SWITCH_PREV_PRIORITY = 3,
    PB_SWITCH_PREV_STATE = 4,
    PB_SWITCH_NEXT_COMM = 5,
    PB_SWITCH_NEXT_PID = 6,
    PB_SWITCH_NEXT_PRIORITY = 7
};
enum {
    PB_TASK_COMM = 1,
    PB_TASK_PID = 2
};
enum {
    PB_POWER_STATE = 1,
    PB_POWER_CPU = 2
};
enum {
    PB_GENERIC_NAME = 1,
    PB_GENERIC_FIELDS = 2
};
enum {
    PB_GENERIC_FIELD_NAME = 1,
    PB_GENERIC_TEXT = 3,
    PB_GENERIC_INT = 4,
    PB_GENERIC_UINT = 5
};

#endif
