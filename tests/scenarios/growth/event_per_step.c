// An event in each step is never destroyed, and what a keep scope allocates may grow.
#include "loop.h"

int main(void)
{
    for (int step = 0; step < 50; step++) {
        cudaEvent_t done;
        void *entry;
        scratch_work(8192);
        // expect: growth failing=true resource=event per_iteration.count=1
        OK(cudaEventCreate(&done));
        cumemtrace_keep_begin();
        OK(cudaMalloc(&entry, 256)); // expect: retained per_iteration.bytes=256
        cumemtrace_keep_end();
        iteration_ends("step");
    }
}
