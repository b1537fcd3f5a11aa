// Memory of a graphics API. A buffer mapped from it is freed with cudaFree, and is no more this
// process's own memory than the import is.
// simulator-only: a GPU needs Vulkan or OpenGL to export memory
// report: processes.0.peak_bytes=0
#include "check.h"
#include <cuda_runtime_api.h>
#include <sys/mman.h>

int main(void)
{
    for (int leak = 0; leak < 2; leak++) {
        struct cudaExternalMemoryHandleDesc source = {cudaExternalMemoryHandleTypeOpaqueFd,
                                                      .handle.fd = memfd_create("image", 0),
                                                      .size = 8192};
        struct cudaExternalMemoryBufferDesc part = {.offset = 4096, .size = 1000};
        cudaExternalMemory_t memory;
        void *p;
        OK(ftruncate(source.handle.fd, 8192));
        // expect: leak resource=external count=1 bytes=8192
        OK(cudaImportExternalMemory(&memory, &source));
        // expect: leak resource=external count=1 bytes=1000
        OK(cudaExternalMemoryGetMappedBuffer(&p, memory, &part));
        if (!leak) {
            OK(cudaFree(p));
            OK(cudaDestroyExternalMemory(memory));
        }
    }
}
