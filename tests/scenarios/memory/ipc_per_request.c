// A server opens a client's buffer for each request and never closes it. The memory is the
// client's, so the server's peak stays at nothing. A handle that is opened again must be closed
// again.
// report: processes.0.peak_bytes=0
// ignore: growth failing=false
#include "check.h"
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    REQUESTS = 20,
    SIZE = 2 << 20
};

static void client(int server)
{
    void *buffers[REQUESTS];
    for (int i = 0; i < REQUESTS; i++)
        OK(cudaMalloc(&buffers[i], SIZE));
    for (int i = 0; i < REQUESTS; i++) {
        cudaIpcMemHandle_t handle;
        OK(cudaIpcGetMemHandle(&handle, buffers[i]));
        ANSWERS(write(server, &handle, sizeof handle), sizeof handle);
    }
    OK(read(server, &(char){0}, 1));
    for (int i = 0; i < REQUESTS; i++)
        OK(cudaFree(buffers[i]));
}

static void serve(int client)
{
    cudaIpcMemHandle_t handle;
    void *p, *again;
    ANSWERS(read(client, &handle, sizeof handle), sizeof handle);
    // expect: leak resource=ipc count=20 bytes=41943040 per_iteration.count=1
    OK(cudaIpcOpenMemHandle(&p, handle, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle(&again, handle, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcCloseMemHandle(again));
}

int main(void)
{
    int ends[2], status;
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    if (fork() == 0) {
        close(ends[0]);
        client(ends[1]);
        return 0;
    }
    close(ends[1]);
    for (int i = 0; i < REQUESTS; i++) {
        serve(ends[0]);
        cumemtrace_mark("request");
    }
    close(ends[0]);
    wait(&status);
    OK(status);
}
