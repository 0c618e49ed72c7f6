/* Makes the calls that a stop or an ignored signal would break off, and fails if any is. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_WORDS (1 << 18)
#define BLOCK_BYTES (BLOCK_WORDS * sizeof(uint32_t))
#define BLOCKS 90

static int ends[2], poller;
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

static void wait_often(void) {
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

/* ---- Signals during a wait ---- */

#define TIMEOUT_MS 100
#define SIGNAL_GAP_MS 10
#define FOR_EVER (-1)

static int semaphore, idle_ends[2];
static pthread_t main_thread;
static int signals_left, calls_in_handler;
static bool handler_jumps;
static sigjmp_buf out_of_handler;

/* Each waits in vain, and returns an errno value. */

static int await_event(int timeout_ms) {
    return epoll_wait(poller, &(struct epoll_event){0}, 1, timeout_ms) == 0 ? EAGAIN : errno;
}

static struct timespec *timeout_of(struct timespec *timeout, int timeout_ms) {
    *timeout = (struct timespec){0, timeout_ms * 1000000L};
    return timeout_ms == FOR_EVER ? NULL : timeout;
}

static int await_signal(int timeout_ms) {
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, timeout_of(&(struct timespec){0}, timeout_ms)) < 0 ? errno : 0;
}

static int await_semaphore(int timeout_ms) {
    struct sembuf take = {.sem_op = -1};
    return semtimedop(semaphore, &take, 1, timeout_of(&(struct timespec){0}, timeout_ms)) < 0 ? errno : 0;
}

static int await_data(int timeout_ms) {
    const struct timeval timeout = {0, timeout_ms == FOR_EVER ? 0 : timeout_ms * 1000L};
    setsockopt(idle_ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return read(idle_ends[0], &(char){0}, 1) < 0 ? errno : 0;
}

static int await_room(int timeout_ms) {
    (void)timeout_ms;
    int pair[2];
    require(pipe(pair) == 0, "pipe");
    const int room = fcntl(pair[1], F_SETPIPE_SZ, 1);
    return write(pair[1], sent, BLOCK_BYTES) == room ? EINTR : 0;
}

/* It blocks all signals, so the ignored one that it raises comes just as it returns. */
static void on_signal(int number) {
    handled = number;
    for (int i = 0; i < calls_in_handler; i++)
        (void)getppid();
    if (handler_jumps)
        siglongjmp(out_of_handler, 1);
    raise(SIGWINCH);
}

static bool main_thread_sleeps(void) {
    char text[256] = "";
    const int fd = open("/proc/self/stat", O_RDONLY);
    require(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0, "reading /proc");
    return strstr(text, ") S ") != NULL;
}

static void *pester(void *signal) {
    while (signals_left > 0 && !__atomic_load_n(&is_done, __ATOMIC_RELAXED)) {
        usleep(SIGNAL_GAP_MS * 1000);
        if (main_thread_sleeps() && pthread_kill(main_thread, *(int *)signal) == 0)
            signals_left--;
    }
    return NULL;
}

static int wait_through(int (*wait)(int), int timeout_ms, int signal, int count) {
    static pthread_t thread;
    is_done = handled = 0;
    signals_left = count;
    pthread_create(&thread, NULL, pester, &signal);
    const int result = sigsetjmp(out_of_handler, 1) ? ECANCELED : wait(timeout_ms);
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    return result;
}

/* With an ignored signal the wait must neither fail nor be put off for ever. A socket's timeout does start
 * again, so there the signals come to an end. */
static void require_timeout(int (*wait)(int), const char *what) {
    const int64_t start_ms = now_ms();
    require(wait_through(wait, TIMEOUT_MS, SIGWINCH, wait == await_data ? 3 : INT_MAX) == EAGAIN, what);
    require(now_ms() - start_ms >= TIMEOUT_MS - 5, what);
}

static void require_interruption(int (*wait)(int), const char *what) {
    require(wait_through(wait, FOR_EVER, SIGUSR1, 1) == (handler_jumps ? ECANCELED : EINTR), what);
    require(handled == SIGUSR1, what);
}

static void remove_semaphore(void) {
    semctl(semaphore, 0, IPC_RMID);
}

static void wait_with_signals(void) {
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    main_thread = pthread_self();
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    require(semaphore >= 0 && atexit(remove_semaphore) == 0, "semget");
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, idle_ends) == 0, "socketpair");
    const struct {
        int (*wait)(int);
        const char *name;
    } waits[] = {{await_event, "epoll_wait"},
                 {await_signal, "sigtimedwait"},
                 {await_semaphore, "semtimedop"},
                 {await_data, "a socket's read"}};
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
        require_timeout(waits[i].wait, waits[i].name);
        require_interruption(waits[i].wait, waits[i].name);
        require_timeout(waits[i].wait, waits[i].name);
    }
    require_interruption(await_room, "a write that a handler cuts short");
    for (int way = 1; way < 4; way++) {
        handler_jumps = way & 1;
        calls_in_handler = way & 2 ? 300 : 0;
        require_interruption(await_event, "a handler that jumps or takes long");
        require_timeout(await_event, "a wait after such a handler");
    }
}

int main(void) {
    poller = epoll_create1(0);
    alarm(120);
    transfer();
    wait_often();
    wait_with_signals();
    puts("undisturbed");
    return 0;
}
