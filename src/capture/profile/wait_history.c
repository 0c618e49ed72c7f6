/* Sleeps are "of about the same length" if they have the same highest bit: that is their class. */
#include "capture/profile/wait_history.h"

#include <stdlib.h>

#include "wire/kernel.h"

#define MAX_UNSEEN 4096
/* Looking at a thread takes tens of microseconds, so shorter sleeps than that are one class. */
#define SHORTEST_CLASS_NS ((int64_t)1 << 16)
/* Without an example in its own class, a sleep borrows from one at most so many classes away. */
#define MAX_CLASS_DISTANCE 1

static int class_of(struct sleep sleep) {
    return 63 - __builtin_clzll((uint64_t)MAX(sleep.length_ns, SHORTEST_CLASS_NS));
}

static uint32_t write_cause(struct wait_cause cause, struct profile_writer *writer, bool estimated) {
    struct profile_arg args[WAIT_CAUSE_MAX_ARGS + 1];
    cause.owner_tid = estimated ? 0 : cause.owner_tid; /* Another may have held the lock that time. */
    size_t count = wait_cause_args(&cause, args);
    if (estimated)
        args[count++] = (struct profile_arg){"estimated", PROFILE_ARG_INT, .number = 1};
    return profile_writer_args(writer, args, count);
}

/* `seen` may be NULL. */
static void write_sleep(const struct wait_history *history, struct profile_writer *writer, struct sleep sleep,
                        struct seen_sleep *seen, enum wait_sighting sighting) {
    const bool estimated = sighting == WAIT_UNSEEN || sighting == WAIT_ESTIMATED;
    if (seen && (!seen->args[estimated] || !profile_writer_has(writer, seen->args[estimated])))
        seen->args[estimated] = write_cause(seen->cause, writer, estimated);
    const struct written_sample sample = {.kind = sighting == WAIT_OPEN ? PROFILE_OPEN_WAIT : PROFILE_WAIT,
                                          .pid = history->pid,
                                          .tid = history->tid,
                                          .cpu = KERNEL_NO_CPU,
                                          .ts = sleep.ts,
                                          .weight = sleep.length_ns,
                                          .callsite = seen ? stack_write(&seen->stack, writer)
                                                           : profile_writer_label(writer, "[not seen]"),
                                          .args = seen ? seen->args[estimated] : 0};
    profile_writer_sample(writer, &sample);
}

static struct seen_sleep *nearest_example(const struct wait_history *history, int class, int max_distance) {
    struct seen_sleep *nearest = NULL;
    for (size_t i = 0; i < history->examples.count; i++) {
        const int distance = abs(class_of(history->examples.items[i].time) - class);
        if (distance <= max_distance) {
            nearest = &history->examples.items[i];
            max_distance = distance - 1;
        }
    }
    return nearest;
}

void wait_history_settle(struct wait_history *history, struct profile_writer *writer, int64_t until_ts) {
    size_t kept = 0;
    for (size_t i = 0; i < history->unseen.count; i++) {
        const struct sleep sleep = history->unseen.items[i];
        if (sleep.ts < until_ts)
            write_sleep(history, writer, sleep, nearest_example(history, class_of(sleep), MAX_CLASS_DISTANCE),
                        WAIT_UNSEEN);
        else
            history->unseen.items[kept++] = sleep;
    }
    history->unseen.count = kept;
}

/* The unseen sleeps of its class now lie between two examples, unless it is the first. */
static void learn_from_latest(struct wait_history *history, struct profile_writer *writer) {
    struct seen_sleep *latest = &history->latest;
    const int class = class_of(latest->time);
    struct seen_sleep *earlier = nearest_example(history, class, 0);
    size_t kept = 0;
    for (size_t i = 0; i < history->unseen.count; i++) {
        const struct sleep sleep = history->unseen.items[i];
        const bool is_nearer_earlier = earlier && sleep.ts - earlier->time.ts < latest->time.ts - sleep.ts;
        if (class_of(sleep) == class)
            write_sleep(history, writer, sleep, is_nearer_earlier ? earlier : latest, WAIT_UNSEEN);
        else
            history->unseen.items[kept++] = sleep;
    }
    history->unseen.count = kept;
    if (!earlier && vec_push(&history->examples, (struct seen_sleep){0}))
        earlier = vec_last(&history->examples);
    if (earlier) {
        const struct seen_sleep replaced = *earlier;
        *earlier = *latest;
        *latest = replaced;
    }
}

void wait_history_add(struct wait_history *history, struct profile_writer *writer, struct sleep sleep,
                      enum wait_sighting sighting) {
    history->is_open = sighting == WAIT_OPEN;
    if (sighting == WAIT_UNSEEN) {
        if (history->unseen.count >= MAX_UNSEEN)
            wait_history_settle(history, writer, INT64_MAX);
        if (!vec_push(&history->unseen, sleep))
            write_sleep(history, writer, sleep, NULL, WAIT_UNSEEN);
        return;
    }
    history->latest.time = sleep;
    write_sleep(history, writer, sleep, &history->latest, sighting);
    if (sighting == WAIT_SEEN)
        learn_from_latest(history, writer);
}

void wait_history_free(struct wait_history *history) {
    vec_free(&history->latest.stack.frames);
    for (size_t i = 0; i < history->examples.count; i++)
        vec_free(&history->examples.items[i].stack.frames);
    vec_free(&history->examples);
    vec_free(&history->unseen);
}
