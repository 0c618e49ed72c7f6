/* The launcher's side of a recording: a named ring that a process tree joins, and the file that it ends in.
 * One thread makes the calls, but for those that say otherwise. */
#ifndef CAPTURE_RECORDER_H
#define CAPTURE_RECORDER_H

#include "base/error.h"
#include "ring/encoder.h"

struct recorder;

struct recorder_options {
    const char *output;
    const char *categories; /* May be NULL. */
    size_t bytes;           /* Of the ring; 0 for the default. */
    enum ring_policy policy;
};

struct recorder_totals {
    uint64_t bytes, events, dropped_events, overwritten_events;
    uint64_t absent_processes, failed_triggers, heaps_not_seen;
    uint32_t processes; /* That have libweft in them. */
    bool still_running; /* Some of those have not ended. */
};

/* Checks that the output can be written, but changes no existing file. */
weft_status recorder_create(const struct recorder_options *options, struct recorder **out, weft_error *err);
/* Removes the ring, unless it is all that is left of the run. Accepts NULL. */
void recorder_destroy(struct recorder *recorder);
/* The value of RING_VARIABLE for the command. */
const char *recorder_address(const struct recorder *recorder);
/* For other threads that write to it. */
const struct ring *recorder_ring(const struct recorder *recorder);
const char *recorder_ring_path(const struct recorder *recorder);
bool recorder_ring_is_in_memory(const struct recorder *recorder);

/* Takes the output over, once the command is running. A streaming recording begins; with POLICY_RING the
 * output is a link to the ring until recorder_finish, so that it opens even if the launcher is killed.
 * *set_aside is the N of OUTPUT.N, if the ring of an earlier run had to be renamed, and else 0. */
weft_status recorder_begin(struct recorder *recorder, const char *command, int *set_aside, weft_error *err);
/* Where the ring is to be drained to. False before recorder_begin, after a failure, and for a ring that does
 * not stream. */
bool recorder_stream(struct recorder *recorder, struct encoder_output *stream);
/* Takes the outcome of a pass of that drain. `error` is an errno value; with one, `encoder` may be NULL. */
void recorder_note_streamed(struct recorder *recorder, const struct encoder *encoder, int error);
/* The first failure. After one the writers have been told to stop. */
weft_status recorder_status(const struct recorder *recorder, weft_error *err);
/* Wakes the thread that waits for the ring's writers. Any thread may call it, also in a signal handler. */
void recorder_wake(struct recorder *recorder);
/* After the sources' last round: closes the stream, or saves the ring. */
weft_status recorder_finish(struct recorder *recorder, struct recorder_totals *totals, weft_error *err);

#endif
