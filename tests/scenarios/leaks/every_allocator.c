// One block from each allocation function, none freed. The report names the call as written.
// says: cudaMallocManaged
// says: cudaMallocPitch
// says: cudaMallocAsync
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *p;
    size_t pitch;
    OK(cudaMalloc(&p, 1001)); // expect: leak resource=device count=1 bytes=1001
    // expect: leak resource=managed count=1 bytes=1002
    OK(cudaMallocManaged(&p, 1002, cudaMemAttachGlobal));
    OK(cudaMallocHost(&p, 1003)); // expect: leak resource=pinned count=1 bytes=1003
    // expect: leak resource=pinned count=1 bytes=1004
    OK(cudaHostAlloc(&p, 1004, cudaHostAllocPortable));
    OK(cudaMallocPitch(&p, &pitch, 1024, 3)); // expect: leak resource=device count=1 bytes=3072
    OK(cudaMallocAsync(&p, 1006, 0));         // expect: leak resource=device count=1 bytes=1006
}
