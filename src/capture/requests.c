/* See requests.h. The program may have scribbled on a request, so each is copied before it is read. */
#include "capture/requests.h"

#include "capture/descendants.h"

static bool is_due(const struct requests *requests, enum record_kind kind, bool urgent) {
    if (kind == RECORD_WHO)
        return urgent;
    return requests->namer && (urgent ? kind == RECORD_MODULE || kind == RECORD_VARIABLE
                                      : kind == RECORD_CODE || kind == RECORD_FUNCTION);
}

static void answer(struct requests *requests, uint32_t at, uint32_t head) {
    const struct ring *ring = requests->ring;
    uint32_t words[DEFINITION_MAX_WORDS], flags = DEFINITION_ANSWERED;
    const struct field_reader fields = ring_definition_fields(ring, at, head, words);
    const enum record_kind kind = definition_kind(head);
    const uint32_t id = definition_id(ring->definitions + at);
    if (kind == RECORD_WHO)
        descendants_identify(ring, fields, &requests->last_pid);
    else if (kind == RECORD_MODULE)
        namer_add_module(requests->namer, id, fields);
    else if (kind == RECORD_VARIABLE)
        namer_name_variable(requests->namer, id, fields);
    else if (kind == RECORD_CODE)
        namer_name_code(requests->namer, id, fields);
    else if (!namer_name_function(requests->namer, id, fields))
        flags |= DEFINITION_REFUSED;
    /* answer:A pairs with answer:B. */
    __atomic_fetch_or(&ring->definitions[at], flags, __ATOMIC_RELEASE);
}

/* Goes no further than `limit`, and returns where it stopped. */
static uint32_t answer_some(struct requests *requests, bool urgent, uint32_t limit) {
    const struct ring *ring = requests->ring;
    uint32_t *done = urgent ? &requests->urgent_done : &requests->others_done, at = *done;
    bool unbroken = true, answered = false;
    for (uint32_t head; at < limit && (head = ring_definition_head(ring, at)) != 0;
         at += definition_words(head)) {
        if ((head & (DEFINITION_READY | DEFINITION_ANSWERED)) == DEFINITION_READY &&
            is_due(requests, definition_kind(head), urgent)) {
            answer(requests, at, head);
            answered = true;
        }
        unbroken &= head & DEFINITION_READY;
        *done = unbroken ? at + definition_words(head) : *done;
    }
    if (answered)
        system_wake(&ring->header->answers);
    return at;
}

void requests_answer_urgent(void *requests) {
    (void)answer_some(requests, true, UINT32_MAX);
}

/* An address's module is ready before the address is defined. The second pass is for one that the first
 * stepped over while it was being written. */
void requests_answer(struct requests *requests) {
    const uint32_t limit = answer_some(requests, true, UINT32_MAX);
    if (!requests->namer)
        return;
    requests_answer_urgent(requests);
    (void)answer_some(requests, false, limit);
    namer_flush(requests->namer);
}
