/* An upload passes through three threads, joined by queues and marked by a flow. One is slow in the middle
 * stage, which the waiting thread never sees:
 *
 *     weft record -o stages.weft -- build/release/examples/slow_stage
 *     weft why stages.weft --slowest upload
 */
#include <pthread.h>
#include <semaphore.h>
#include <weft/trace.h>

#include "work.h"

enum {
    UPLOADS = 8,
    SLOW_UPLOAD = 5
};

/* Uploads go through in order, so a queue needs only to count them. */
static sem_t to_decode, to_resize, to_store, done;

static void *decode(void *unused) {
    WEFT_THREAD_NAME("decoder");
    for (int id = 0; id < UPLOADS; id++) {
        sem_wait(&to_decode);
        WEFT_BEGIN("job", "decode");
        WEFT_FLOW_STEP("job", "upload", id);
        work_for_us(1000);
        WEFT_END("job");
        sem_post(&to_resize);
    }
    return unused;
}

static void *resize(void *unused) {
    WEFT_THREAD_NAME("resizer");
    for (int id = 0; id < UPLOADS; id++) {
        sem_wait(&to_resize);
        WEFT_SCOPE("job", "resize");
        WEFT_FLOW_STEP("job", "upload", id);
        work_for_us(id == SLOW_UPLOAD ? 200000 : 1000);
        sem_post(&to_store);
    }
    return unused;
}

static void *store(void *unused) {
    WEFT_THREAD_NAME("writer");
    for (int id = 0; id < UPLOADS; id++) {
        sem_wait(&to_store);
        WEFT_SCOPE("job", "store");
        work_for_us(1000);
        WEFT_FLOW_STEP("job", "upload", id);
        sem_post(&done);
    }
    return unused;
}

int main(void) {
    sem_t *const queues[] = {&to_decode, &to_resize, &to_store, &done};
    void *(*const stages[])(void *) = {decode, resize, store};
    pthread_t threads[3];
    for (int i = 0; i < 4; i++)
        sem_init(queues[i], 0, 0);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, stages[i], NULL);
    for (int id = 0; id < UPLOADS; id++) {
        WEFT_SCOPE("app", "upload", WEFT_INT("id", id));
        WEFT_FLOW_BEGIN("job", "upload", id);
        sem_post(&to_decode);
        sem_wait(&done);
        WEFT_FLOW_END("job", "upload", id);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
