/* A program without trace points, with two causes of slowness: it looks for each address among all earlier
 * ones, and it sleeps after each batch.
 *
 *     weft profile -- build/release/examples/mailing
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))
#define ADDRESSES 20000
#define BATCH 1000

static char sent[ADDRESSES][32];
static size_t sent_count;

NOT_INLINED static bool was_sent(const char *address) {
    for (size_t i = 0; i < sent_count; i++)
        if (strcmp(sent[i], address) == 0)
            return true;
    return false;
}

NOT_INLINED static void send_once(int customer) {
    snprintf(sent[sent_count], sizeof sent[0], "customer-%d@example.org", customer);
    sent_count += !was_sent(sent[sent_count]);
}

NOT_INLINED static void back_off(void) {
    if (usleep(20000) != 0)
        perror("usleep");
}

int main(void) {
    for (int i = 1; i <= ADDRESSES; i++) {
        send_once(i % (ADDRESSES - 500));
        if (i % BATCH == 0)
            back_off();
    }
    printf("sent %zu letters\n", sent_count);
    return 0;
}
