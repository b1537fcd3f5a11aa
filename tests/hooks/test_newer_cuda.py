"""Drivers that are newer than the simulator, played by a loader in front of it."""

import pytest

from hooks.driver_loader import build_loader, check_behind

pytestmark = pytest.mark.simulator

NEWER = """
    word cuDriverGetVersion(int *version) { return *version = 14000, 0; }
    word cuMemAlloc_v3(word address, word size, word flags)
    {
        return REAL(cuMemAlloc_v2)(address, size);
    }
    word cuGraphAddNode_v3(word a, word b, word c, word d, word e, word f)
    {
        return REAL(cuGraphAddNode_v2)(a, b, c, d, e, f);
    }
    word cuStreamBeginRecaptureToGraph(word stream, word mode, word graph, word f, word user)
    {
        return REAL(cuStreamBeginCaptureToGraph)(stream, graph, 0, 0, 0, mode);
    }
    word cuMemcpyWithAttributesAsync(word to, word from, word size, word hints, word stream)
    {
        return REAL(cuMemcpyAsync)(to, from, size, stream);
    }
    word cuMemCreate(word handle, word size, const int *asked, word flags)
    {
        int properties[8];
        memcpy(properties, asked, sizeof properties);
        properties[2] = 1, properties[3] &= 0xff;
        return REAL(cuMemCreate)(handle, size, properties, flags);
    }
    word cuArrayCreate_v2(word array, const word *shape)
    {
        return REAL(cuArrayCreate_v2)(array, (word[]){shape[0], shape[1], 1 | 1ul << 32});
    }
    static word primary;
    word cuGreenCtxCreate(word *green, word share, word device, word flags)
    {
        return *green = 0x6000, REAL(cuDevicePrimaryCtxRetain)(&primary, device);
    }
    word cuCtxFromGreenCtx(word *context, word green) { return *context = primary, 0; }
    word cuGreenCtxDestroy(word green) { return REAL(cuDevicePrimaryCtxRelease_v2)(0); }
    word cuGetProcAddress_v2(const char *name, void **function, int version, word flags, word found)
    {
        if (!strcmp(name, "cuMemAlloc") && version >= 14000)
            return *function = cuMemAlloc_v3, 0;
        if (!strcmp(name, "cuGraphAddNode") && version >= 13040)
            return *function = cuGraphAddNode_v3, 0;
        version = version > 13000 ? 13000 : version;
        return REAL(cuGetProcAddress_v2)(name, function, version, flags, found);
    }
    """

PROGRAM = """
    #include <cuda.h>
    #include <dlfcn.h>
    #include <stdlib.h>
    #define OK(call) if (call) exit(99)
    typedef int any();
    any cuMemAlloc_v3, cuStreamBeginRecaptureToGraph, cuMemcpyWithAttributesAsync;
    static any *find(const char *name, int version)
    {
        void *function;
        OK(cuGetProcAddress(name, &function, version, 0, NULL));
        return function;
    }
    int main(void)
    {
        CUcontext context;
        CUdeviceptr block;
        CUstream stream;
        CUgraph graph;
        OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
        BODY
    }
    """


@pytest.fixture
def run(cmt):
    loader = build_loader(cmt, NEWER)

    def run_body(body, *options):
        flags = ["-std=gnu11", "-w", cmt.folder / "loader/libcuda.so.1"]
        program = cmt.compile(PROGRAM.replace("BODY", body), flags=flags, runtime=False)
        result = check_behind(cmt, loader, program, options=options)
        assert result.status != 99, result.stderr
        return result

    return run_body


def test_an_unknown_version_of_a_hooked_function_is_incomplete(run):
    ways = {
        'find("cuMemAlloc", 14000)': "the cuMemAlloc of CUDA 14.0",
        '((any *)dlsym(RTLD_DEFAULT, "cuMemAlloc_v3"))': "cuMemAlloc_v3",
        "cuMemAlloc_v3": "cuMemAlloc_v3",
    }
    for function, named in ways.items():
        result = run(f"OK({function}(&block, 100L, 0));".replace("RTLD_DEFAULT", "NULL"))
        assert (result.status, result.report["verdict"]) == (125, "incomplete")
        assert named in result.stderr


def test_an_unchanged_function_is_traced_in_any_version(run):
    result = run('OK(cuMemAlloc(&block, 100) || find("cuMemFree", 14000)(block));')
    assert (result.status, result.findings()) == (0, [])


def test_node_added_by_cuda_13_4(run):
    result = run("""
        CUgraphNode node;
        CUgraphExec exec;
        CUgraphNodeParams alloc = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = {{1, 0, {1, 0}}}};
        alloc.alloc.bytesize = 700;
        OK(cuGraphCreate(&graph, 0));
        OK(find("cuGraphAddNode", 13040)(&node, graph, NULL, NULL, 0L, &alloc));
        OK(cuGraphInstantiate(&exec, graph, 0) || cuGraphLaunch(exec, 0));
        """)
    assert result.finding("leak")["bytes"] == 700


def test_recapture_allocates_nothing(run):
    result = run("""
        OK(cuStreamCreate(&stream, 0) || cuGraphCreate(&graph, 0));
        OK(cuStreamBeginRecaptureToGraph(stream, 0, graph, NULL, NULL));
        OK(cuMemAllocAsync(&block, 100, stream) || cuStreamEndCapture(stream, &graph));
        OK(cuGraphDestroy(graph) || cuStreamDestroy(stream));
        """)
    assert (result.status, result.findings()) == (0, [])


def test_locality_domain_array_format_and_copy(run):
    body = """
        CUmemGenericAllocationHandle memory;
        CUarray array;
        char host[50];
        OK(cuMemCreate(&memory, 2 << 20, &(CUmemAllocationProp){1, 0, {6, 1 << 8}}, 0));
        OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){10, 10, 0x58, 3}));
        OK(cuMemAlloc(&block, 50) || cuMemcpyWithAttributesAsync(block, host, 50L, NULL, NULL));
        OK(cuMemFree(block));
        """
    result = run(body, "--copies")
    leaks = {(f["resource"], f["device"], f["bytes"]) for f in result.findings("leak")}
    assert leaks == {("mapped", 0, 2 << 20), ("array", 0, 600)}
    assert [copy["bytes"] for copy in result.report["processes"][0]["copies"]] == [50]


def test_the_last_green_context_ends_the_primary_one(run):
    result = run("""
        CUgreenCtx green;
        OK(cuGreenCtxCreate(&green, NULL, 0, 1) || cuDevicePrimaryCtxRelease(0));
        OK(cuMemAlloc(&block, 100) || cuGreenCtxDestroy(green));
        cuMemFree(block);
        """)
    assert [(f["kind"], f["cause"]) for f in result.findings()] == [
        ("free-after-teardown", "context-destroyed")
    ]
