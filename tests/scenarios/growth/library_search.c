// A library's train() leaks eight buffers in each trial of a search.
// args: 60
// report: growth.groups.0.bytes=36000 growth.groups.0.site.function=main
#include "loop.h"

static void train(int steps)
{
    void *b[8];
    OK(cudaMalloc(b + 0, 1000)); // expect: leak per_iteration.count=1 per_iteration.bytes=1000
    OK(cudaMalloc(b + 1, 2000)); // expect: leak per_iteration.count=1 per_iteration.bytes=2000
    OK(cudaMalloc(b + 2, 3000)); // expect: leak per_iteration.count=1 per_iteration.bytes=3000
    OK(cudaMalloc(b + 3, 4000)); // expect: leak per_iteration.count=1 per_iteration.bytes=4000
    OK(cudaMalloc(b + 4, 5000)); // expect: leak per_iteration.count=1 per_iteration.bytes=5000
    OK(cudaMalloc(b + 5, 6000)); // expect: leak per_iteration.count=1 per_iteration.bytes=6000
    OK(cudaMalloc(b + 6, 7000)); // expect: leak per_iteration.count=1 per_iteration.bytes=7000
    OK(cudaMalloc(b + 7, 8000)); // expect: leak per_iteration.count=1 per_iteration.bytes=8000
    while (steps-- > 0)
        scratch_work(4096);
}

int main(int argc, char **argv)
{
    for (int trial = 0; argc > 1 && trial < number_in(argv[1]); trial++) {
        train(1 + rand() % 10);
        iteration_ends("trial");
    }
}
