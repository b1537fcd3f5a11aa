/* The work that the benchmark times. Usage: worker JOB [ARGUMENT]
 *
 * A paced job waits for a line with a number of seconds, works for that long, and prints the
 * operations so far and the turn's nanoseconds per operation, so that several workers can take
 * turns. A counted job does ARGUMENT operations and prints the nanoseconds per operation and its
 * peak memory. */
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum {
    FRAMES = 30, /* from the function that calls CUDA to the program's entry */
    STACKS = 10000,
    STACK_BITS = 14,
    MANY_STACK_BITS = 17,
    THREADS = 16,
    BLOCK_SIZE = 1024,
    MARKS_PER_LEAK = 100,
};

#define FRAME __attribute__((noinline)) static void
#define NO_TAIL_CALL(tag) __asm__ volatile("# " tag : : : "memory")
#define REQUIRE(condition) require(condition, #condition)
#define CUDA(call) require((call) == cudaSuccess, #call)

typedef void operation(long count);
cudaError_t launch_kernel(cudaStream_t stream) __attribute__((weak)); /* in kernel.cu */

static const char *argument;
static cudaStream_t stream;
static int padding; /* frames that bring an operation to FRAMES */

static inline void require(int holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "worker: failed: %s\n", text);
        exit(1);
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

FRAME descend(int frames, operation *work, long count)
{
    if (frames > 0)
        descend(frames - 1, work, count);
    else
        work(count);
    NO_TAIL_CALL("descend");
}

/* Each bit of the path chooses a call site, so each path has a stack of its own. */
FRAME branch(unsigned path, int bits, operation *work)
{
    if (!bits) {
        work(1);
    } else if (path & 1) {
        branch(path >> 1, bits - 1, work);
        NO_TAIL_CALL("odd");
    } else {
        branch(path >> 1, bits - 1, work);
        NO_TAIL_CALL("even");
    }
    NO_TAIL_CALL("branch");
}

FRAME count_frames(long unused)
{
    void *frames[FRAMES];
    (void)unused;
    padding = FRAMES - backtrace(frames, FRAMES);
}

/* Operations. */

FRAME pairs(long count)
{
    for (void *block; count--;) {
        CUDA(cudaMalloc(&block, BLOCK_SIZE));
        CUDA(cudaFree(block));
    }
}

FRAME async_pairs(long count)
{
    for (void *block; count--;) {
        CUDA(cudaMallocAsync(&block, BLOCK_SIZE, stream));
        CUDA(cudaFreeAsync(block, stream));
    }
}

FRAME launches(long count)
{
    while (count--)
        CUDA(launch_kernel(stream));
    CUDA(cudaStreamSynchronize(stream));
}

FRAME leaks(long count)
{
    for (void *block; count--;)
        CUDA(cudaMalloc(&block, 256));
}

FRAME on_many_stacks(long count, operation *work)
{
    static unsigned path;
    while (count--)
        branch(path++ % STACKS, STACK_BITS, work);
}

FRAME scattered_pairs(long count)
{
    on_many_stacks(count, pairs);
}

FRAME scattered_leaks(long count)
{
    on_many_stacks(count, leaks);
}

FRAME distinct_leaks(long count)
{
    for (unsigned path = 0; path < count; path++)
        branch(path, MANY_STACK_BITS, leaks);
}

FRAME marks(long count)
{
    for (long i = 1; i <= count; i++) {
        pairs(1);
        leaks(i % MARKS_PER_LEAK == 0);
        cumemtrace_mark("step");
    }
}

static pthread_barrier_t barrier;
static long pairs_per_thread;

static void *allocate_in_turns(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        descend(padding, pairs, pairs_per_thread);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

FRAME threaded_pairs(long count)
{
    pthread_t thread;
    if (!pairs_per_thread) {
        pthread_barrier_init(&barrier, NULL, THREADS + 1);
        for (int i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&thread, NULL, allocate_in_turns, NULL) == 0);
    }
    pairs_per_thread = count / THREADS;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

FRAME heap_pairs(long count)
{
    for (void *volatile block; count--; free(block))
        block = malloc(BLOCK_SIZE);
}

FRAME backtraces(long count)
{
    static int (*unw_backtrace)(void **, int);
    if (!unw_backtrace) {
        void *libunwind = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
        REQUIRE(libunwind && (unw_backtrace = dlsym(libunwind, "unw_backtrace")));
    }
    for (void *frames[128]; count--;)
        REQUIRE(unw_backtrace(frames, 128) == FRAMES);
}

/* The argument is the child's whole environment. */
FRAME starts(long count)
{
    char *command[] = {"/bin/true", NULL}, *environment[] = {(char *)argument, NULL};
    for (int child, status; count--;) {
        REQUIRE(posix_spawn(&child, command[0], NULL, NULL, command, environment) == 0);
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
}

/* Jobs. */

static const struct job {
    const char *name;
    operation *work;
    long batch; /* operations between looks at the clock; 0 for a counted job */
    int uses_cuda;
    int own_frames; /* beyond the one that every operation has */
} jobs[] = {
    {"pairs", pairs, 200, 1, 0},
    {"async-pairs", async_pairs, 200, 1, 0},
    {"scattered-pairs", scattered_pairs, 200, 1, STACK_BITS + 1},
    {"threaded-pairs", threaded_pairs, THREADS * 200, 1, 0},
    {"launches", launches, 500, 1, 0},
    {"heap-pairs", heap_pairs, 200, 0, 0},
    {"backtraces", backtraces, 200, 0, 0},
    {"starts", starts, 1, 0, 0},
    {"count-pairs", pairs, 0, 1, 0},
    {"count-leaks", scattered_leaks, 0, 1, STACK_BITS + 1},
    {"count-stacks", distinct_leaks, 0, 1, MANY_STACK_BITS + 1},
    {"scattered-leaks", scattered_leaks, STACKS, 1, STACK_BITS + 1},
    {"count-marks", marks, 0, 1, 0},
};

static void print_peak_memory(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("memory %ld\n", 1024 * strtol(line + 6, NULL, 10));
    fclose(status);
}

static void print_launcher(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *function;
    int (*get)(const char *, void **, int, long, int *) = dlsym(driver, "cuGetProcAddress_v2");
    Dl_info module;
    REQUIRE(get("cuLaunchKernel", &function, 12000, 0, NULL) == 0 && dladdr(function, &module));
    printf("launcher %s\n", module.dli_fname);
}

FRAME run(const struct job *job)
{
    descend(0, count_frames, 0);
    int frames = padding - job->own_frames;
    if (!job->batch) {
        long count = strtol(argument, NULL, 10);
        double start = seconds();
        descend(frames, job->work, count);
        printf("ns %f\n", (seconds() - start) * 1e9 / (double)count);
        print_peak_memory();
        return;
    }
    long operations = 0;
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        double span = strtod(line, NULL), start = seconds(), elapsed;
        long count = 0;
        do {
            descend(frames, job->work, job->batch);
            count += job->batch;
        } while ((elapsed = seconds() - start) < span);
        operations += count;
        printf("operations %ld\nns %f\n", operations, elapsed * 1e9 / (double)count);
    }
}

/* A small block stays meanwhile. Without it the driver would map and unmap a page for each pair,
 * which takes far longer and would hide the tracer's cost. */
static void run_with_cuda(const struct job *job)
{
    void *resident;
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaMalloc(&resident, BLOCK_SIZE));
    if (job->work == launches)
        print_launcher();
    run(job);
    CUDA(cudaFree(resident));
    CUDA(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            argument = argv[2];
            (jobs[i].uses_cuda ? run_with_cuda : run)(&jobs[i]);
            return 0;
        }
    }
    fputs("usage: worker JOB [ARGUMENT]\n", stderr);
    return 2;
}
