/* Does what its arguments say, in order: `actor cache=1024 wait exit=3`. */
#include "../support/check.h"

#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char **rest;

static void use(long size)
{
    void *block;
    OK(cudaMalloc(&block, size));
    OK(cudaFree(block));
}

static void attempt(long size)
{
    void *block;
    ANSWERS(cudaMalloc(&block, size), cudaErrorMemoryAllocation);
}

static void make_cache(long size)
{
    void *cache;
    OK(cudaMalloc(&cache, size));
}

static void load_batch(long size)
{
    void *batch;
    OK(cudaMalloc(&batch, size));
}

static void free_twice(long size)
{
    void *block;
    OK(cudaMalloc(&block, size));
    OK(cudaFree(block));
    ANSWERS(cudaFree(block), cudaErrorInvalidValue);
}

static void keep_table(long size)
{
    void *table;
    cumemtrace_keep_begin();
    OK(cudaMalloc(&table, size));
    cumemtrace_keep_end();
}

static void run_trials(long count)
{
    for (long i = 0; i < count; i++) {
        use(4096);
        load_batch(1000);
        cumemtrace_mark("trial");
    }
}

/* The other ranks stop here. */
static void only_in_rank(long rank)
{
    const char *own = getenv("OMPI_COMM_WORLD_RANK");
    if (strtol(own ? own : getenv("RANK"), NULL, 10) != rank)
        exit(0);
}

static void wait_for_line(long unused)
{
    printf("ready %d\n", getpid());
    fflush(stdout);
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void sleep_ms(long milliseconds)
{
    printf("sleeping %d\n", getpid());
    fflush(stdout);
    usleep(milliseconds * 1000);
}

static void die(long signal)
{
    raise((int)signal);
}

static void leave(long status)
{
    exit((int)status);
}

static void become(long user)
{
    OK(setuid((uid_t)user));
}

static void become_daemon(long unused)
{
    OK(daemon(1, 1));
}

/* These three leave the remaining arguments to another process or image. */
static void fork_rest(long unused)
{
    if (fork() != 0)
        exit(wait(NULL) < 0);
}

static void spawn_rest(long unused)
{
    pid_t pid;
    OK(posix_spawn(&pid, "/proc/self/exe", NULL, NULL, rest, environ));
    exit(wait(NULL) < 0);
}

static void exec_rest(long unused)
{
    OK(execv("/proc/self/exe", rest));
}

static const struct {
    const char *name;
    void (*act)(long);
} acts[] = {{"use", use},           {"cache", make_cache},     {"batch", load_batch},
            {"twice", free_twice},  {"keep", keep_table},      {"trials", run_trials},
            {"rank", only_in_rank}, {"wait", wait_for_line},   {"sleep", sleep_ms},
            {"die", die},           {"exit", leave},           {"fork", fork_rest},
            {"spawn", spawn_rest},  {"exec", exec_rest},       {"become", become},
            {"attempt", attempt},   {"daemon", become_daemon}, {0}};

int main(int argc, char **argv)
{
    for (rest = argv + 1; *rest; rest++) {
        size_t length = strcspn(*rest, "="), i = 0;
        while (acts[i].name && strncmp(acts[i].name, *rest, length) != 0)
            i++;
        TRUE(acts[i].name);
        acts[i].act((*rest)[length] ? strtol(*rest + length + 1, NULL, 10) : 256);
    }
    return 0;
}
