// Leaks a block in each of ten trials, which are NVTX ranges of the kind that the argument names.
#include "check.h"
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <string.h>

static void work(void)
{
    void *block;
    nvtxRangePushA("forward");
    OK(cudaMalloc(&block, 1000));
    nvtxRangePop();
    OK(cudaMalloc(&block, 5000));
    OK(cudaFree(block));
}

static void *end_range(void *range)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void trial(const char *kind, const char *name)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("search");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, name)};
    if (strcmp(kind, "push") == 0) {
        ANSWERS(nvtxRangePushA(name), NVTX_NO_PUSH_POP_TRACKING);
        work();
        ANSWERS(nvtxRangePop(), NVTX_NO_PUSH_POP_TRACKING);
    } else if (strcmp(kind, "wide") == 0) {
        nvtxRangePushW(L"trial");
        work();
        nvtxRangePop();
    } else if (strcmp(kind, "threads") == 0) {
        pthread_t thread;
        nvtxRangeId_t range = nvtxRangeStartA(name);
        work();
        OK(pthread_create(&thread, NULL, end_range, &range));
        OK(pthread_join(thread, NULL));
    } else if (strcmp(kind, "domain") == 0) {
        nvtxRangePushA("outside");
        nvtxDomainRangePushEx(domain, &event);
        nvtxRangePop(); // of another domain, so it does not end the trial
        work();
        nvtxDomainRangePop(domain);
    } else {
        nvtxRangeId_t range = nvtxDomainRangeStartEx(domain, &event);
        work();
        nvtxDomainRangeEnd(domain, range);
    }
}

int main(int argc, char **argv)
{
    TRUE(argc == 2);
    for (int i = 0; i < 10; i++) {
        char name[32];
        snprintf(name, sizeof name, "trial %d", i);
        trial(argv[1], name);
    }
}
