"""What a library piles up with the user's calls is growth, and one cause makes a short report."""

import pytest

LIBRARY = """
    #include <cuda.h>
    int NAME(void)
    {
        CUmodule module;
        const char *code = ".version 8.0\\n.target sm_75\\n.address_size 64\\n.entry k() { ret; }";
        return cuModuleLoadData(&module, code);
    }
"""

PROGRAM = """
    #include <cuda_runtime_api.h>
    #include <cumemtrace.h>
    #include <stdlib.h>
    int NAME(void);
    int main(int argc, char **argv)
    {
        cudaFree(0);
        for (int i = 0; i < atoi(argv[1]); i++) {
            if (NAME())
                return 1;
            cumemtrace_mark("request");
        }
    }
"""


@pytest.mark.parametrize(
    ("name", "requests", "outcome"),
    [("infer", 100, "grows"), ("cudnnCreate", 200, "still-rising"), ("cudnnCreate", 300, "grows")],
)
def test_a_module_for_each_call(cmt, name, requests, outcome):
    flags = [f"-DNAME={name}", "-shared", "-fPIC", "-lcuda"]
    library = cmt.compile(LIBRARY, "engine.c", flags, runtime=False, output="libcudnn_graph.so.9")
    flags = [f"-DNAME={name}", library, "-Wl,--allow-shlib-undefined"]
    found = cmt.check(cmt.compile(PROGRAM, flags=flags), requests).finding("growth")
    assert (found["resource"], found["growth"]["outcome"]) == ("module", outcome)
    assert found["failing"] == (outcome == "grows")


def test_a_call_in_a_condition_is_made_in_every_pass(cmt):
    source = """\
        #include <cuda_runtime_api.h>
        int main(void)
        {
            cudaEvent_t event;
            for (int i = 0; i < 300; i++)
                if (cudaEventCreate(&event) != cudaSuccess)
                    return 1;
        }
    """
    growth = cmt.check(cmt.compile(source)).finding("growth")["growth"]
    assert growth["unit"] == "pass of the loop at program.c:5 in main"


def test_one_cause_fits_in_twenty_lines_whose_rows_differ(cmt):
    source = """
        #include <cuda_runtime_api.h>
        #include <cumemtrace.h>
        static void *kept[1000];
        static int count;
        static void keep_a_buffer_under_a_name_that_is_far_too_long_for_any_row(size_t size) {
            cudaMalloc(&kept[count++], size); /* with a comment that would not fit in a row */
        }
        static void keep(size_t size) {
            keep_a_buffer_under_a_name_that_is_far_too_long_for_any_row(size);
        }
        static void encode(void) { keep(1024); }
        static void decode(void) { keep(3072); }
        static void step(void) {
            encode();
            decode();
        }
        int main(void) {
            for (int i = 0; i < 100; i++) {
                step();
                cumemtrace_mark("step");
            }
            while (count)
                cudaFree(kept[--count]);
        }
    """
    result = cmt.check(cmt.compile(source), options=["--quiet"])
    lines = result.stderr.splitlines()
    assert lines[0] == "growth: 400 KiB piled up, 4 KiB each step"
    assert len(lines) <= 20
    assert max(map(len, lines[:-1])) <= 100
    first, second = (line for line in lines if "program.c:7" in line)
    assert "300 KiB" in first
    assert first.endswith("via program.c:13 in decode")
    assert second.endswith("via program.c:12 in encode")
    assert "FAILED: growth (400 KiB, +4 KiB each step)" in lines[-1]
    assert [found["growth"]["group"] for found in result.findings("growth")] == [1, 1]


def test_a_loop_inside_one_call_of_a_library_is_not_the_programs(cmt):
    library = """
        #include <cuda.h>
        static CUdeviceptr channels[64], table;
        void ncclCommInitAll(void)
        {
            for (int i = 0; i < 64; i++)
                cuMemAlloc(&channels[i], 4096);
            cuMemAlloc(&table, 64);
        }
        void ncclCommDestroy(void)
        {
            for (int i = 0; i < 64; i++)
                cuMemFree(channels[i]);
            cuMemFree(table);
        }
    """
    program = """
        #include <cuda_runtime_api.h>
        void ncclCommInitAll(void), ncclCommDestroy(void);
        int main(int count, char **arguments)
        {
            cudaFree(0);
            for (int device = 0; device < count; device++)
                ncclCommInitAll();
            ncclCommDestroy();
        }
    """
    flags = ["-shared", "-fPIC", "-lcuda"]
    nccl = cmt.compile(library, "nccl.c", flags, runtime=False, output="libnccl.so.2")
    result = cmt.check(cmt.compile(program, flags=[nccl, "-Wl,--allow-shlib-undefined"]))
    assert (result.status, result.findings("growth")) == (0, []), result.stderr
