/* One request is slow because another thread holds the lock that it needs. Wakers need --system, and root:
 *
 *     sudo weft record --system -o lock.weft -- build/release/examples/held_lock
 *     weft why lock.weft --slowest request
 */
#include <pthread.h>
#include <semaphore.h>
#include <weft/trace.h>

#include "work.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t compacting;

static void *maintain(void *unused) {
    WEFT_THREAD_NAME("janitor");
    pthread_mutex_lock(&table_lock);
    {
        WEFT_SCOPE("db", "compact");
        sem_post(&compacting);
        work_for_us(300000);
    }
    pthread_mutex_unlock(&table_lock);
    return unused;
}

static void serve(int id) {
    WEFT_SCOPE("app", "request", WEFT_INT("id", id));
    work_for_us(200);
    WEFT_SCOPE("db", "look_up");
    pthread_mutex_lock(&table_lock);
    work_for_us(300);
    pthread_mutex_unlock(&table_lock);
}

int main(void) {
    pthread_t janitor;
    sem_init(&compacting, 0, 0);
    for (int id = 0; id < 20; id++) {
        if (id == 12) {
            pthread_create(&janitor, NULL, maintain, NULL);
            sem_wait(&compacting);
        }
        serve(id);
    }
    pthread_join(janitor, NULL);
    return 0;
}
