// A hyperparameter search that keeps every trial's weights until the end. It frees all that it
// allocates, so nothing leaks; but with enough trials it runs out of memory.
//
//   nvcc -g search.cpp -o search               add -cudart shared to run on the simulator
//   cumemtrace run --gpu-memory 256M -- ./search --memory 256
//
// Usage: search [--trials N] [--memory MIB] [--pause MS] [--wait-at TRIAL]
// --memory makes it fail as a GPU of that size would, without filling yours. --pause sleeps after
// each trial and --wait-at waits for Enter after one, which leaves time to look at it live.
#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <random>
#include <unistd.h>
#include <vector>

#if __has_include(<cumemtrace.h>)
#include <cumemtrace.h>
#else
#define cumemtrace_mark(label)
#endif

constexpr size_t MIB = 1 << 20;
constexpr int EPOCHS = 5;

static size_t room = 1024 * MIB;

struct Release {
    size_t size;

    void operator()(void *data) const
    {
        cudaFree(data);
        room += size;
    }
};

using Buffer = std::unique_ptr<void, Release>;

// Its name marks it as a wrapper, so reports blame the line that calls it.
static Buffer device_alloc(size_t size)
{
    void *data;
    if (size > room || cudaMalloc(&data, size) != cudaSuccess)
        throw std::bad_alloc();
    room -= size;
    return Buffer(data, Release{size});
}

struct Model {
    Buffer weights, optimiser_state;
    double score;
};

static Model train(size_t batch, double learning_rate)
{
    Model model;
    model.weights = device_alloc(1 * MIB);
    model.optimiser_state = device_alloc(2 * MIB);
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        Buffer activations = device_alloc(batch * MIB / 4);
    model.score = 1 / (1 + std::abs(learning_rate * double(batch) - 3));
    return model;
}

static long option(int argc, char **argv, const char *name, long fallback)
{
    for (int i = 1; i + 1 < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return strtol(argv[i + 1], nullptr, 10);
    return fallback;
}

int main(int argc, char **argv)
{
    long trials = option(argc, argv, "--trials", 100);
    room = option(argc, argv, "--memory", 1024) * MIB;
    std::mt19937 random;
    std::vector<Model> models; // only the best one is needed
    for (long trial = 1; trial <= trials; trial++) {
        size_t batch = 16 << random() % 4;
        try {
            models.push_back(train(batch, double(1 + random() % 100) / 1000.0));
        } catch (const std::bad_alloc &) {
            printf("out of memory in trial %ld\n", trial);
            return 1;
        }
        cumemtrace_mark("trial");
        printf("trial %ld: batch %zu, score %.3f\n", trial, batch, models.back().score);
        fflush(stdout);
        usleep(option(argc, argv, "--pause", 0) * 1000);
        if (trial == option(argc, argv, "--wait-at", 0))
            getchar();
    }
}
