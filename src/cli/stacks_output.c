/* Sorting the threads by a hash of all that is printed of them brings each group together. */
#include "cli/stacks_output.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/json.h"

#define MAX_LISTED_THREADS 6

struct member {
    const struct thread_moment *thread;
    uint64_t group;
    size_t group_size;
    int32_t first_tid; /* Of the group. */
};

static uint64_t group_of(const struct thread_moment *thread, const struct open_scopes *scopes) {
    const struct wait_cause *cause = &thread->cause;
    uint64_t hash = hash_pair(thread->deadlock, (uint64_t)cause->owner_tid);
    for (size_t i = 0; i < thread->stack.frames.count; i++)
        hash = hash_bytes(&thread->stack.frames.items[i], sizeof(struct code_address), hash);
    hash = hash_bytes(cause->object, strlen(cause->object),
                      hash_bytes(cause->syscall, strlen(cause->syscall), hash));
    for (size_t i = 0; i < scopes->list.count; i++)
        if (scopes->list.items[i].tid == thread->tid)
            hash = hash_bytes(scopes->list.items[i].name, strlen(scopes->list.items[i].name), hash);
    return hash;
}

/* Until the sizes are known they are all 0, and then this only brings the groups together. */
static int compare_members(const void *left, const void *right) {
    const struct member *a = left, *b = right;
    if (!a->thread->deadlock != !b->thread->deadlock)
        return a->thread->deadlock ? -1 : 1;
    if (a->group_size != b->group_size)
        return a->group_size < b->group_size ? -1 : 1;
    if (a->first_tid != b->first_tid)
        return a->first_tid < b->first_tid ? -1 : 1;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->thread->tid > b->thread->tid) - (a->thread->tid < b->thread->tid);
}

/* NULL when memory runs out. */
static struct member *group_threads(const struct process_moment *moment, const struct open_scopes *scopes) {
    const size_t count = moment->threads.count;
    struct member *members = mem_zeroed(count, sizeof *members);
    if (!members)
        return NULL;
    for (size_t i = 0; i < count; i++)
        members[i] = (struct member){.thread = &moment->threads.items[i],
                                     .group = group_of(&moment->threads.items[i], scopes)};
    qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].group == members[first].group)
            end++;
        for (size_t i = first; i < end; i++) {
            members[i].group_size = end - first;
            members[i].first_tid = members[first].thread->tid;
        }
    }
    qsort(members, count, sizeof *members, compare_members);
    return members;
}

/* The thread of that cycle with the lowest id. */
static const struct thread_moment *first_in_deadlock(const struct process_moment *moment, size_t deadlock) {
    const struct thread_moment *thread = moment->threads.items;
    while (thread->deadlock != deadlock)
        thread++;
    return thread;
}

/* ---- Text ---- */

static void add_thread(struct buffer *out, const struct thread_moment *thread) {
    buffer_add_printable(out, text_of(thread->name));
    buffer_printf(out, " [%d]", (int)thread->tid);
}

static void add_object(struct buffer *out, const struct process_moment *moment,
                       const struct wait_cause *cause) {
    const struct thread_moment *owner = moment_thread(moment, cause->owner_tid);
    if (owner && strcmp(cause->object_kind, "thread") == 0)
        buffer_add_string(out, "the end of ");
    else
        buffer_add_printable(out, text_of(cause->object));
    if (cause->owner_tid && cause->address)
        buffer_printf(out, owner ? ", held by " : ", held by thread %d", (int)cause->owner_tid);
    if (owner)
        add_thread(out, owner);
}

static void add_deadlock(struct buffer *out, const struct process_moment *moment, size_t deadlock) {
    const struct thread_moment *first = first_in_deadlock(moment, deadlock), *thread = first;
    buffer_add_string(out, "\nDeadlock:\n");
    do {
        buffer_add_string(out, "  ");
        add_thread(out, thread);
        buffer_add_string(out, " waits for ");
        add_object(out, moment, &thread->cause);
        buffer_add_char(out, '\n');
    } while ((thread = moment_thread(moment, thread->cause.owner_tid)) != first);
}

static void add_frames(struct buffer *out, const struct process_moment *moment,
                       const struct unwound_stack *stack) {
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct code_address code = stack->frames.items[i];
        struct source_frame frames[SOURCE_FRAMES_MAX];
        for (size_t k = symbols_describe(moment->symbols, code, frames); k-- > 0;) {
            buffer_add_string(out, "    ");
            buffer_add_printable(out, frames[k].function);
            if (frames[k].file.data) {
                buffer_add_string(out, "  at ");
                buffer_add_printable(out, path_last_part(frames[k].file));
                buffer_printf(out, ":%u", frames[k].line);
            } else if (frames[k].has_symbol) {
                buffer_add_string(out, "  in ");
                buffer_add_printable(
                    out, path_last_part(text_of(symbols_binary_path(moment->symbols, code.binary))));
            }
            buffer_add_char(out, '\n');
        }
        size_t repeats = 0;
        while (i + repeats + 1 < stack->frames.count &&
               memcmp(&stack->frames.items[i + repeats + 1], &code, sizeof code) == 0)
            repeats++;
        if (repeats > 2) {
            buffer_printf(out, "    ... the same %zu times more\n", repeats);
            i += repeats;
        }
    }
    if (stack->frames.count == 0)
        buffer_add_string(out, "    (no stack: neither perf events nor ptrace could catch it)\n");
    else if (stack->truncated)
        buffer_add_string(out, "    [truncated]\n");
}

static void add_group(struct buffer *out, const struct process_moment *moment, const struct member *members,
                      const struct open_scopes *scopes) {
    const struct thread_moment *thread = members->thread;
    const size_t count = members->group_size;
    buffer_printf(out, count > 1 ? "\n%zu threads: " : "\n", count);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_THREADS); i++) {
        buffer_add_string(out, i ? ", " : "");
        add_thread(out, members[i].thread);
    }
    if (count > MAX_LISTED_THREADS)
        buffer_printf(out, " and %zu more", count - MAX_LISTED_THREADS);
    const bool is_stopped = strcmp(thread->cause.syscall, "stopped") == 0;
    buffer_printf(out, "\n  %s%s",
                  !thread->is_blocked ? "running"
                  : is_stopped        ? ""
                                      : "blocked in ",
                  thread->cause.syscall);
    if (thread->cause.object_kind) {
        buffer_add_string(out, ", on ");
        add_object(out, moment, &thread->cause);
    }
    bool has_scope = false;
    for (size_t i = 0; i < scopes->list.count; i++) {
        if (scopes->list.items[i].tid != thread->tid)
            continue;
        buffer_add_string(out, has_scope ? " > " : "\n  open scopes: ");
        buffer_add_printable(out, text_of(scopes->list.items[i].name));
        has_scope = true;
        if (count > 1) /* Each thread has its own times. */
            continue;
        buffer_add_string(out, " (");
        buffer_add_duration(out, scopes->list.items[i].open_ns);
        buffer_add_char(out, ')');
    }
    buffer_add_char(out, '\n');
    add_frames(out, moment, &thread->stack);
}

void stacks_add_text(struct buffer *out, const struct process_moment *moment,
                     const struct open_scopes *scopes) {
    struct member *members = group_threads(moment, scopes);
    const size_t count = moment->threads.count;
    size_t blocked = 0;
    for (size_t i = 0; i < count; i++)
        blocked += moment->threads.items[i].is_blocked;
    out->failed |= !members;
    buffer_printf(out, "Process %d has %zu thread%s: %zu running and %zu blocked.\n", (int)moment->pid, count,
                  count == 1 ? "" : "s", count - blocked, blocked);
    for (size_t i = 1; i <= moment->deadlocks; i++)
        add_deadlock(out, moment, i);
    for (size_t i = 0; members && i < count; i += members[i].group_size)
        add_group(out, moment, &members[i], scopes);
    mem_free(members);
}

/* ---- JSON ---- */

static void put_thread(struct buffer *out, const struct thread_moment *thread,
                       const struct open_scopes *scopes) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "tid", thread->tid);
    json_put_text(out, "name", text_of(thread->name));
    json_put_open(out, "scopes", '[');
    for (size_t i = 0; i < scopes->list.count; i++) {
        if (scopes->list.items[i].tid != thread->tid)
            continue;
        json_put_open(out, NULL, '{');
        json_put_text(out, "name", text_of(scopes->list.items[i].name));
        json_put_int(out, "open_ns", scopes->list.items[i].open_ns);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_close(out, '}');
}

static void put_frames(struct buffer *out, const struct process_moment *moment,
                       const struct unwound_stack *stack) {
    json_put_open(out, "frames", '[');
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct code_address code = stack->frames.items[i];
        struct source_frame frames[SOURCE_FRAMES_MAX];
        for (size_t k = symbols_describe(moment->symbols, code, frames); k-- > 0;) {
            json_put_open(out, NULL, '{');
            json_put_text(out, "function", frames[k].function);
            json_put_text(out, "file", frames[k].file);
            json_put_int(out, "line", frames[k].line ? (int64_t)frames[k].line : INT64_MIN);
            json_put_text(out, "binary", text_of(symbols_binary_path(moment->symbols, code.binary)));
            json_put_close(out, '}');
        }
    }
    json_put_close(out, ']');
    json_put_bool(out, "truncated", stack->truncated);
}

static void put_group(struct buffer *out, const struct process_moment *moment, const struct member *members,
                      const struct open_scopes *scopes) {
    const struct thread_moment *thread = members->thread;
    const struct wait_cause *cause = &thread->cause;
    json_put_open(out, NULL, '{');
    json_put_open(out, "threads", '[');
    for (size_t i = 0; i < members->group_size; i++)
        put_thread(out, members[i].thread, scopes);
    json_put_close(out, ']');
    json_put_text(out, "state", text_of(thread->is_blocked ? "blocked" : "running"));
    json_put_text(out, "syscall", text_of(thread->is_blocked ? cause->syscall : NULL));
    json_put_text(out, "object", text_of(cause->object_kind ? cause->object : NULL));
    json_put_text(out, "object_kind", text_of(cause->object_kind));
    json_put_int(out, "owner_tid", cause->owner_tid ? cause->owner_tid : INT64_MIN);
    put_frames(out, moment, &thread->stack);
    json_put_close(out, '}');
}

void stacks_add_json(struct buffer *out, const struct process_moment *moment,
                     const struct open_scopes *scopes) {
    struct member *members = group_threads(moment, scopes);
    out->failed |= !members;
    json_put_open(out, NULL, '{');
    json_put_int(out, "pid", moment->pid);
    json_put_open(out, "deadlocks", '[');
    for (size_t i = 1; i <= moment->deadlocks; i++) {
        const struct thread_moment *first = first_in_deadlock(moment, i), *thread = first;
        json_put_open(out, NULL, '[');
        do
            json_put_int(out, NULL, thread->tid);
        while ((thread = moment_thread(moment, thread->cause.owner_tid)) != first);
        json_put_close(out, ']');
    }
    json_put_close(out, ']');
    json_put_open(out, "stacks", '[');
    for (size_t i = 0; members && i < moment->threads.count; i += members[i].group_size)
        put_group(out, moment, &members[i], scopes);
    json_put_close(out, ']');
    json_put_close(out, '}');
    buffer_add_char(out, '\n');
    mem_free(members);
}
