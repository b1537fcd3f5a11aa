"""The variables and the target of a module are read from its code, here as on a GPU."""

import subprocess

import pytest

from support.build import toolkit_root

KERNEL = """
    __device__ int table[100];
    __constant__ double scale;
    extern "C" __global__ void fill() { table[0] = scale; }
    """
PROGRAM = """
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <stdio.h>
    int main(int argc, char **argv)
    {
        CUmodule module;
        if (cudaFree(0) || cuModuleLoad(&module, argv[1]))
            return 1;
        for (int i = 2; i < argc; i++) {
            CUdeviceptr address = 0;
            size_t size = 0;
            int status = cuModuleGetGlobal(&address, &size, module, argv[i]);
            printf("%d %zu %d\\n", status, size, cuMemsetD8(address, 1, size));
        }
        return cuModuleUnload(module);
    }
    """


def look_up(cmt, *flags):
    (cmt.folder / "kernel.cu").write_text(KERNEL)
    compiler = [toolkit_root() / "bin/nvcc", "-arch=sm_90", "kernel.cu", "-o", "code"]
    subprocess.run([*compiler, *flags], cwd=cmt.folder, check=True)
    return cmt.check(cmt.compile(PROGRAM, flags=["-lcuda"]), "code", "table", "scale", "other")


@pytest.mark.parametrize("form", ["-ptx", "-cubin", "-fatbin"])
def test_size_and_storage(cmt, form):
    result = look_up(cmt, form)
    assert (result.status, result.stdout) == (0, "0 400 0\n0 8 0\n500 0 0\n"), result.stderr


@pytest.mark.simulator
def test_compressed_code_is_refused_by_name(cmt):
    result = look_up(cmt, "-fatbin", "-Xfatbin", "-compress-all")
    assert result.status == 125
    assert "does not support cuModuleGetGlobal (in compressed code)" in result.stderr


@pytest.mark.parametrize(("targets", "version"), [([75], 75), ([75, 80], 80), ([80, 90], 90)])
def test_a_kernel_has_the_target_that_it_was_compiled_for(cmt, targets, version):
    """Thrust and CUB refuse to launch otherwise."""
    source = """
        #include <cstdio>
        __global__ void kernel() {}
        int main()
        {
            cudaFuncAttributes attributes;
            int status = cudaFuncGetAttributes(&attributes, kernel);
            printf("%d %d", status, attributes.ptxVersion);
        }
        """
    flags = [f"-gencode=arch=compute_{target},code=compute_{target}" for target in targets]
    assert cmt.check(cmt.compile(source, "target.cu", flags)).stdout == f"0 {version}"
