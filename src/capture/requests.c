/* See requests.h. The program may have scribbled on a request, so each is copied before it is read. */
#include "capture/requests.h"

#include "capture/descendants.h"

static bool is_request(enum record_kind kind) {
    return kind == RECORD_WHO;
}

static void answer(struct requests *requests, uint32_t at, uint32_t head) {
    uint32_t words[DEFINITION_MAX_WORDS];
    const struct field_reader fields = ring_definition_fields(requests->ring, at, head, words);
    descendants_identify(requests->ring, fields, &requests->last_pid);
}

void requests_answer(void *context) {
    struct requests *requests = context;
    const struct ring *ring = requests->ring;
    bool unbroken = true, answered = false;
    for (uint32_t at = requests->looked_at, head; (head = ring_definition_head(ring, at)) != 0;
         at += definition_words(head)) {
        if ((head & (DEFINITION_READY | DEFINITION_ANSWERED)) == DEFINITION_READY &&
            is_request(definition_kind(head))) {
            answer(requests, at, head);
            /* answer:A pairs with answer:B. */
            __atomic_fetch_or(&ring->definitions[at], DEFINITION_ANSWERED, __ATOMIC_RELEASE);
            answered = true;
        }
        unbroken &= head & DEFINITION_READY;
        requests->looked_at = unbroken ? at + definition_words(head) : requests->looked_at;
    }
    if (answered)
        system_wake(&ring->header->answers);
}
