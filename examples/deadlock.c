/* Two threads move money between two accounts, and take the two locks in opposite orders. Sooner or later
 * they stop for good. docs/guides/flight-recorder.md finds out why. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/trace.h>

struct account {
    const char *owner;
    pthread_mutex_t lock;
    long balance;
};

static struct account accounts[] = {{"savings", PTHREAD_MUTEX_INITIALIZER, 1000},
                                    {"current", PTHREAD_MUTEX_INITIALIZER, 1000}};

static void lock_account(struct account *account) {
    WEFT_SCOPE("bank", "lock", WEFT_LITERAL("account", account->owner));
    pthread_mutex_lock(&account->lock);
}

static void transfer(long id, struct account *from, struct account *to) {
    WEFT_SCOPE("bank", "transfer", WEFT_INT("id", id), WEFT_LITERAL("from", from->owner));
    lock_account(from);
    if (id % 5000 == 4999) {
        WEFT_SCOPE("bank", "audit");
        usleep(1000);
    }
    lock_account(to);
    from->balance--;
    to->balance++;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
}

static void *pay_for_ever(void *from) {
    struct account *to = from == accounts ? &accounts[1] : &accounts[0];
    WEFT_THREAD_NAME(from == accounts ? "teller-1" : "teller-2");
    for (long id = 0;; id++)
        transfer(id, from, to);
    return NULL;
}

int main(void) {
    pthread_t tellers[2];
    for (int i = 0; i < 2; i++) {
        if (pthread_create(&tellers[i], NULL, pay_for_ever, &accounts[i]) != 0)
            return 1;
    }
    printf("running as process %d\n", (int)getpid());
    fflush(stdout);
    pthread_join(tellers[0], NULL);
    return 0;
}
