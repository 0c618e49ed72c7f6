/* Calls that wait for files, sockets and time. It is built with _FORTIFY_SOURCE and 64-bit offsets. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile size_t five = 5; /* Unknown to the compiler, so that it calls the checking variants. */

FRAME void use_files(void) {
    char data[16];
    struct stat status;
    umask(0);
    const int fd = open("journal", O_RDWR | O_CREAT, 0640);
    REQUIRE(fstat(fd, &status) == 0 && (status.st_mode & 0777) == 0640);
    errno = EDOM;
    REQUIRE(write(fd, "top secret", 10) == 10 && fsync(fd) == 0 && pread(fd, data, five, 0) == 5 &&
            errno == EDOM);
    REQUIRE(open("absent", O_RDONLY) == -1 && errno == ENOENT);
    const char *volatile nowhere = (const char *)8;
    REQUIRE(open(nowhere, O_RDONLY) == -1 && errno == EFAULT);
    FILE *stream = fopen("journal", "r");
    REQUIRE(stream && fread(data, 2, five, stream) == 5 && fclose(stream) == 0);
}

FRAME void ask_database(const struct sockaddr_in *address) {
    char reply[8];
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(connect(fd, (const struct sockaddr *)address, sizeof *address) == 0);
    REQUIRE(send(fd, "?", 1, 0) == 1 && recv(fd, reply, five, 0) == 1);
}

FRAME void event_loop(int listener) {
    char request;
    REQUIRE(poll((struct pollfd[]){{.fd = listener, .events = POLLIN}, {.fd = -1}}, 2, -1) == 1);
    const int fd = accept(listener, NULL, NULL);
    REQUIRE(read(fd, &request, 1) == 1);
    usleep(50000);
    REQUIRE(write(fd, "!", 1) == 1);
}

FRAME void use_sockets(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t bytes = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, bytes) == 0 && listen(listener, 1) == 0);
    REQUIRE(getsockname(listener, (struct sockaddr *)&address, &bytes) == 0);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    if (fork() == 0) {
        event_loop(listener);
        _exit(0);
    }
    struct addrinfo *found;
    REQUIRE(getaddrinfo("127.0.0.1", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) == 0);
    freeaddrinfo(found);
    usleep(100000);
    ask_database(&address);
    wait(NULL);
}

FRAME void in_handler(int number) {
    REQUIRE(usleep(1000 + (unsigned)number) == 0);
}

FRAME void interrupted(void) {
    static char own_stack[1 << 16];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL) == 0);
    REQUIRE(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL) ==
            0);
    REQUIRE(raise(SIGUSR1) == 0);
    REQUIRE(kill(getpid(), SIGUSR1) == 0); /* On AArch64 its return address is only in a register. */
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"files", use_files}, {"sockets", use_sockets}, {"handler", interrupted}, {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
