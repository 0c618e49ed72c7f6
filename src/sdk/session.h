/* A session: a ring, and where its events go. */
#ifndef SDK_SESSION_H
#define SDK_SESSION_H

#include <weft/session.h>

#include "ring/encoder.h"
#include "sdk/held_file.h"

#define SESSION_PATH_BYTES RING_PATH_BYTES

enum output_destination {
    DESTINATION_NONE,      /* Nothing is written, or a launcher does it. */
    DESTINATION_RING_FILE, /* The ring is the output. */
    DESTINATION_FILE,
    DESTINATION_MEMORY
};

/* Mapped, and unmapped with its last reference: one for its handle, and one for each writer. */
struct weft_session {
    struct ring ring;
    uint32_t slot;
    uint32_t key;    /* A new serial << 8 | 1 << slot. It changes when a module is unloaded. */
    uint32_t active; /* Set once every site knows of the session. */
    uint32_t references;
    uint32_t trigger_count;
    struct sink *sink;
    struct triggers *triggers;
    uint32_t owner_pid;     /* The process that started it here; others have it by fork. */
    uint32_t described_pid; /* The process whose descriptor the ring has got. */
    bool inherited, stopped;
    bool joined;        /* Its ring was made by another process, or by another copy of the library. */
    uint32_t discarded; /* Its blocks have been given back to the system. */
    weft_error failure; /* Under the registry lock. */
    weft_session *next_started;

    enum output_destination destination;
    struct held_file ring_file, output;
    struct drain *drain;
    pthread_t drain_thread;
    uint32_t drain_thread_state;
    unsigned char *memory;
    size_t memory_used, memory_capacity;
    char path[SESSION_PATH_BYTES]; /* Of the output or the ring, for messages. */
    char filter[RING_FILTER_BYTES];
};

static inline bool session_is_active(const weft_session *session) {
    /* start:B pairs with start:A; every site has its bit, so begins and ends are kept alike. */
    return __atomic_load_n(&session->active, __ATOMIC_ACQUIRE);
}

LOCAL weft_session *session_create(void);
LOCAL void session_release(weft_session *session);

#endif
