// An imported handle is a reference to memory that is counted where it was created.
// link: driver no-runtime
// report: processes.0.peak_bytes=2097152
#include "virtual.h"

int main(void)
{
    CUmemGenericAllocationHandle own, returned, kept;
    int fd;
    start_cuda();
    OK(cuMemCreate(&own, PAGE, &on_device, 0));
    OK(cuMemExportToShareableHandle(&fd, own, on_device.requestedHandleTypes, 0));
    void *shared = (void *)(size_t)fd;
    OK(cuMemImportFromShareableHandle(&returned, shared, on_device.requestedHandleTypes));
    // expect: leak resource=ipc count=1
    OK(cuMemImportFromShareableHandle(&kept, shared, on_device.requestedHandleTypes));
    OK(cuMemRelease(returned));
    OK(cuMemRelease(own));
}
