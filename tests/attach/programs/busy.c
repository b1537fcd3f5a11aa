/* Does one kind of work, named by its argument, until its input ends. Each round checks its own
 * result, and allocates on the GPU. It prints the longest time for which it stood still. */
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                           \
    do {                                                             \
        if (!(condition)) {                                          \
            printf("wrong: %s, with errno %d\n", #condition, errno); \
            fflush(stdout);                                          \
            _exit(1);                                                \
        }                                                            \
    } while (0)

enum {
    THREADS = 16,
    NAP_MS = 5
};

static _Atomic int is_over, ticks;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void use_gpu(void)
{
    void *block;
    REQUIRE(cudaMalloc(&block, 1024) == cudaSuccess);
    REQUIRE(cudaFree(block) == cudaSuccess);
}

static void in_malloc(void)
{
    unsigned char *blocks[64];
    for (size_t i = 0; i < 64; i++)
        *(blocks[i] = malloc(2000 + 300 * i)) = (unsigned char)i;
    for (size_t i = 0; i < 64; i++) {
        REQUIRE(*blocks[i] == i);
        free(blocks[i]);
    }
}

static void in_dlopen(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    REQUIRE(library && dlclose(library) == 0);
    for (volatile int i = 0; i < 5000; i++)
        continue;
}

static void asleep(void)
{
    double began = now();
    REQUIRE(usleep(NAP_MS * 1000) == 0 && now() - began >= NAP_MS / 1e3);
}

/* These fail with EINTR when a debugger stops the thread. */
static void polling(void)
{
    static int poller, ends[2];
    struct timespec nap = {.tv_nsec = NAP_MS * 1000000L};
    if (!poller) {
        poller = epoll_create1(0);
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = NAP_MS * 1000L},
                   sizeof(struct timeval));
    }
    sigset_t wanted, before, after;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    sigprocmask(SIG_BLOCK, NULL, &before);
    char byte;
    REQUIRE(epoll_wait(poller, &(struct epoll_event){0}, 1, NAP_MS) == 0);
    REQUIRE(sigtimedwait(&wanted, NULL, &nap) == -1 && errno == EAGAIN);
    REQUIRE(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
    sigprocmask(SIG_BLOCK, NULL, &after);
    REQUIRE(memcmp(&before, &after, sizeof(long)) == 0);
}

/* The child needs the locks of malloc and of the loader. */
static void forking(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        in_malloc();
        in_dlopen();
        _exit(7);
    }
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

/* The sums stay in vector registers, and errno must keep its value. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
computing(void)
{
    typedef double vector __attribute__((vector_size(64)));
    static volatile int steps = 200000;
    vector sum = {0}, step = {1, 2, 3, 4, 5, 6, 7, 8};
    *(volatile int *)&errno = EDOM;
    for (int i = steps; i > 0; i--)
        sum += step;
    REQUIRE(*(volatile int *)&errno == EDOM);
    for (int lane = 0; lane < 8; lane++)
        REQUIRE(sum[lane] == (double)steps * (lane + 1));
}

static void on_tick(int number)
{
    (void)number;
    ticks++;
}

/* The timer fires once, so a signal that is lost, or that fails to end the wait, is a hang. */
static void signalled(void)
{
    sigset_t alarm, none;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, on_tick);
    int before = ticks;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL);
    REQUIRE(sigsuspend(&none) == -1 && errno == EINTR && ticks == before + 1);
}

static void *on_thread(void *unused)
{
    while (!is_over) {
        in_malloc();
        use_gpu();
        REQUIRE(usleep(1000) == 0);
    }
    return unused;
}

static const struct {
    const char *name;
    void (*work)(void);
    int threads;
} kinds[] = {
    {"malloc", in_malloc, 0},      {"dlopen", in_dlopen, 0},    {"asleep", asleep, 0},
    {"forking", forking, 0},       {"computing", computing, 0}, {"signalled", signalled, 0},
    {"threads", forking, THREADS}, {"polling", polling, 0},
};

int main(int argc, char **argv)
{
    size_t kind = 0;
    while (argc > 1 && strcmp(kinds[kind].name, argv[1]) != 0)
        kind++;
    /* The driver's threads must not take the timer's signal. */
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    use_gpu();
    pthread_t threads[THREADS];
    for (int i = 0; i < kinds[kind].threads; i++)
        REQUIRE(pthread_create(&threads[i], NULL, on_thread, NULL) == 0);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    puts("ready");
    fflush(stdout);
    double longest = 0;
    for (char byte; read(STDIN_FILENO, &byte, 1) != 0;) {
        double began = now();
        kinds[kind].work();
        use_gpu();
        double took = now() - began;
        longest = took > longest ? took : longest;
    }
    is_over = 1;
    for (int i = 0; i < kinds[kind].threads; i++)
        pthread_join(threads[i], NULL);
    printf("right; the longest round took %.3f s\n", longest);
    return 0;
}
