// Threads create, map and give up memory at once, so each is handed values that another just had.
// link: driver no-runtime
#include "virtual.h"
#include <pthread.h>

static void *churn(void *unused)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    start_cuda();
    for (int i = 0; i < 200; i++) {
        OK(cuMemAddressReserve(&base, PAGE, 0, 0, 0));
        OK(cuMemCreate(&handle, PAGE, &on_device, 0));
        OK(cuMemMap(base, PAGE, 0, handle, 0));
        OK(i % 2 ? cuMemRelease(handle) : cuMemUnmap(base, PAGE));
        OK(i % 2 ? cuMemUnmap(base, PAGE) : cuMemRelease(handle));
        OK(cuMemAddressFree(base, PAGE));
    }
    OK(cuMemCreate(&handle, PAGE, &on_device, 0)); // expect: leak count=4 bytes=8388608
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, churn, NULL));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
}
