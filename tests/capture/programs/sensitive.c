/* Makes the calls that a stop or an ignored signal would break off, and fails if any is. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_WORDS (1 << 18)
#define BLOCK_BYTES (BLOCK_WORDS * sizeof(uint32_t))
#define BLOCKS 90

static int ends[2];
static uint32_t sent[BLOCK_WORDS], received[BLOCK_WORDS];
static volatile sig_atomic_t handled;
static int is_done;

static void require(int holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s went wrong; errno is %d\n", what, errno);
    exit(1);
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *receive_blocks(void *unused) {
    for (uint32_t block = 0; block < BLOCKS; block++) {
        require(recv(ends[1], received, BLOCK_BYTES, MSG_WAITALL) == BLOCK_BYTES, "recv");
        for (uint32_t i = 0; i < BLOCK_WORDS; i++)
            require(received[i] == block + i, "the data");
    }
    return unused;
}

static void transfer(void) {
    struct iovec pieces[3] = {{sent, 1000},
                              {(char *)sent + 1000, BLOCK_BYTES / 2 - 1000},
                              {(char *)sent + BLOCK_BYTES / 2, BLOCK_BYTES / 2}};
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
    const int zero = open("/dev/zero", O_RDONLY);
    pthread_t receiver;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    pthread_create(&receiver, NULL, receive_blocks, NULL);
    for (uint32_t block = 0; block < BLOCKS; block++) {
        require(read(zero, sent, BLOCK_BYTES) == BLOCK_BYTES, "read");
        require(getrandom(sent, BLOCK_BYTES / 4, 0) == BLOCK_BYTES / 4, "getrandom");
        for (uint32_t i = 0; i < BLOCK_WORDS; i++)
            sent[i] = block + i;
        const ssize_t bytes = block % 3 == 0   ? write(ends[0], sent, BLOCK_BYTES)
                              : block % 3 == 1 ? writev(ends[0], pieces, 3)
                                               : sendmsg(ends[0], &message, 0);
        require(bytes == BLOCK_BYTES, "a write");
    }
    pthread_join(receiver, NULL);
}

static void wait_often(int poller) {
    sigset_t none;
    struct epoll_event event;
    sigemptyset(&none);
    for (int i = 0; i < 150; i++) {
        for (volatile int k = 0; k < 100000; k++)
            continue;
        require(epoll_wait(poller, &event, 1, 1) == 0, "epoll_wait");
        require(sigtimedwait(&none, NULL, &(struct timespec){0, 100000}) < 0 && errno == EAGAIN,
                "sigtimedwait");
    }
}

static void on_signal(int number) {
    handled = number;
}

static pthread_t main_thread;

static void *pester(void *signal) {
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED)) {
        pthread_kill(main_thread, *(int *)signal);
        usleep(20000);
    }
    return NULL;
}

/* With an ignored signal the wait must neither fail nor be put off for ever. */
static int wait_through(int poller, int signal, int timeout_ms) {
    pthread_t thread;
    struct epoll_event event;
    main_thread = pthread_self();
    is_done = 0;
    pthread_create(&thread, NULL, pester, &signal);
    const int result = epoll_wait(poller, &event, 1, timeout_ms) == 0 ? 0 : errno;
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    return result;
}

int main(void) {
    const int poller = epoll_create1(0);
    alarm(30);
    transfer();
    wait_often(poller);
    const int64_t start_ms = now_ms();
    require(wait_through(poller, SIGWINCH, 200) == 0 && now_ms() - start_ms >= 195, "an ignored signal");
    signal(SIGUSR1, on_signal);
    require(wait_through(poller, SIGUSR1, -1) == EINTR && handled == SIGUSR1, "a handled signal");
    puts("undisturbed");
    return 0;
}
