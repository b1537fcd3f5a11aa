"""After cuInit, a hook never waits for the loader's lock. Its caller may hold a lock of CUDA's that
another thread's constructor needs, as one that registers kernels does."""

import pytest

from support.build import REPO

PLUGIN = """
    void meet_the_host(void);
    __attribute__((constructor)) static void load(void)
    {
        meet_the_host();
    }
"""

HOST = """
    #include "check.h"
    #include <cuda.h>
    #include <dlfcn.h>
    #include <pthread.h>

    static pthread_barrier_t barrier;

    void meet_the_host(void)
    {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }

    static void *load(void *path)
    {
        return dlopen(path, RTLD_NOW);
    }

    int main(int argc, char **argv)
    {
        pthread_t loader;
        CUcontext context;
        CUdeviceptr block;
        OK(cuInit(0));
        pthread_barrier_init(&barrier, NULL, 2);
        OK(pthread_create(&loader, NULL, load, argv[1]));
        pthread_barrier_wait(&barrier);
        OK(cuDevicePrimaryCtxRetain(&context, 0));
        OK(cuCtxSetCurrent(context));
        OK(cuMemAlloc(&block, 1000));
        pthread_barrier_wait(&barrier);
        return pthread_join(loader, NULL);
    }
"""


@pytest.mark.simulator  # NVIDIA's driver loads libraries itself as it makes a context
def test_hooks_run_while_another_thread_is_in_a_constructor(cmt):
    plugin = cmt.compile(PLUGIN, "plugin.c", ["-shared", "-fPIC"], runtime=False)
    flags = [f"-I{REPO}/tests/support", "-rdynamic", "-lcuda"]
    result = cmt.preload(cmt.compile(HOST, flags=flags, runtime=False), plugin, timeout=20)
    assert (result.status, result.finding("leak")["bytes"]) == (0, 1000)
