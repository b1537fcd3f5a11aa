// A worker captures graphs until an exit handler stops it.
#include "harm.h"

static int stop, captures;
static pthread_t worker;

static void *capture(void *block)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        OK(cudaMemsetAsync(block, 0, 1000, stream));
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphDestroy(graph));
        __atomic_fetch_add(&captures, 1, __ATOMIC_RELAXED);
    }
    OK(cudaStreamDestroy(stream));
    return NULL;
}

static void wind_up(void)
{
    stop_churning(&stop, &worker, 1);
}

int main(void)
{
    worker = start_thread(capture, allocate(1000));
    OK(atexit(wind_up));
    while (__atomic_load_n(&captures, __ATOMIC_RELAXED) < 100)
        continue;
}
