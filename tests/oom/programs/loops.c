/* Usage: oom_loops SHAPE [cured]
 * Loops that make much the same calls until memory runs out, of which some leak and some load a
 * model. It ends with status 3 and frees nothing. With "cured" it does as the hint says. */
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

enum {
    PASSES = 12
};

static bool cured;
static void *kept[PASSES * PASSES];

static void *from_driver(size_t size)
{
    void *block;
    if (cudaMalloc(&block, size) != cudaSuccess)
        exit(3);
    return block;
}

static void *from_backend(size_t mebibytes)
{
    return from_driver(mebibytes * MIB);
}

static void *filled(size_t mebibytes)
{
    void *block = from_backend(mebibytes);
    cudaDeviceSynchronize();
    return block;
}

static void drop_if_cured(void *block)
{
    if (cured)
        cudaFree(block);
}

/* Leaks. */

static void attend(void)
{
    drop_if_cured(from_backend(300)); // wrapped
}

static void sample(void)
{
    cudaFree(from_backend(200));
}

/* It dies in its third pass, in another function than the one that leaks. */
static void wrapped(void)
{
    for (int i = 0; i < PASSES; i++) {
        attend();
        sample();
    }
}

static void scale(void)
{
    float *values;
    if (cudaMalloc((void **)&values, 100 * MIB) != cudaSuccess) // textbook
        exit(3);
    cudaMemset(values, 0, sizeof *values);
    if (cured)
        cudaFree(values);
}

/* It neither waits nor frees, just as a loop that sets things up. */
static void textbook(void)
{
    for (int i = 0; i < PASSES; i++)
        scale();
}

static void *load_batch(void)
{
    return filled(100);
}

static void batches(void)
{
    for (int i = 0; i < PASSES; i++)
        drop_if_cured(load_batch()); // batches
}

static void forward(void)
{
    for (int layer = 0; layer < 3; layer++)
        drop_if_cured(from_backend(40)); // per_layer
}

static void per_layer(void)
{
    for (int i = 0; i < PASSES; i++) {
        forward();
        cudaDeviceSynchronize();
    }
}

static void load_model(int count, size_t mebibytes)
{
    for (int i = 0; i < count; i++)
        kept[i] = filled(mebibytes); // loaded
}

static void reloads(void)
{
    for (int i = 0; i < PASSES; i++) {
        load_model(2, 100);
        drop_if_cured(kept[0]);
        drop_if_cured(kept[1]);
    }
}

static void answer(int request)
{
    void *buffer = from_backend(150); // early_return
    if (request % 5 == 0 && !cured)
        return;
    cudaDeviceSynchronize();
    cudaFree(buffer);
}

static void early_return(void)
{
    for (int i = 0; i < PASSES * PASSES; i++)
        answer(i);
}

/* Only two fit. */
static void two_fit(void)
{
    for (int request = 0; request < PASSES; request++) {
        kept[0] = filled(400); // two_fit
        drop_if_cured(kept[0]);
    }
}

/* Work that is too large. */

/* Its slots are filled in the first frames, and a later frame is too large. */
static void ring(void)
{
    for (int frame = 0; frame < PASSES; frame++) {
        cudaFree(from_backend(frame == 10 ? 600 : 50));
        if (!kept[frame % 6])
            kept[frame % 6] = filled(cured ? 50 : 100); // ring
    }
}

static void tiles(void)
{
    static void *tile[600];
    for (int i = 0; i < 600; i++)
        if (cudaMalloc(&tile[i], (cured ? 1 : 2) * MIB) != cudaSuccess) // tiles
            exit(3);
    for (int i = 0; i < 600; i++)
        cudaFree(tile[i]);
}

static void loads(void)
{
    load_model(PASSES * PASSES, cured ? 4 : 10);
}

static void staged(void)
{
    for (int layer = 0; layer < PASSES; layer++) {
        void *staging = from_backend(20);
        kept[layer] = from_backend(cured ? 50 : 100); // staged
        cudaFree(staging);
    }
}

/* Nothing says what its loop is for, but that has ended when memory runs out. */
static void afterwards(void)
{
    for (int i = 0; i < 6; i++)
        kept[i] = filled(cured ? 50 : 100); // afterwards
    cudaFree(from_backend(600));
}

static void first_step(void)
{
    for (int step = 0; step < 3; step++) {
        for (int layer = 0; layer < PASSES; layer++) {
            kept[layer] = from_backend(cured ? 50 : 100); // first_step
            sample();
        }
        for (int layer = 0; layer < PASSES; layer++)
            cudaFree(kept[layer]);
    }
}

static void (*shape_named(const char *name))(void)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"wrapped", wrapped},
                  {"textbook", textbook},
                  {"batches", batches},
                  {"per_layer", per_layer},
                  {"reloads", reloads},
                  {"loads", loads},
                  {"staged", staged},
                  {"afterwards", afterwards},
                  {"first_step", first_step},
                  {"early_return", early_return},
                  {"two_fit", two_fit},
                  {"ring", ring},
                  {"tiles", tiles}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(name, shapes[i].name) == 0)
            return shapes[i].run;
    exit(2);
}

/* It leaves 1 GiB, so that it runs alike on any device. */
int main(int count, char **arguments)
{
    size_t free_bytes, total_bytes;
    cured = count > 2;
    cudaFree(NULL);
    cudaMemGetInfo(&free_bytes, &total_bytes);
    void *filler = from_driver(free_bytes / (2 * MIB) * 2 * MIB - 1024 * MIB);
    shape_named(arguments[1])();
    cudaFree(filler);
}
