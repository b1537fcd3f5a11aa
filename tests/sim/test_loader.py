"""A process gets the simulator however it finds NVIDIA's libraries, and nothing else changes."""

import pytest

from support.build import toolkit_folder

pytestmark = pytest.mark.simulator

LEAKS = """
    #include <cuda_runtime_api.h>
    int leak(void) { void *block; return cudaMalloc(&block, 4096); }
    """
CALLS = "int leak(void); int main(void) { return leak(); }"
OPENS = """
    #include <dlfcn.h>
    int main(int argc, char **argv)
    {
        int (*allocate)(void **, unsigned long) = dlsym(dlopen(argv[1], RTLD_NOW), "cudaMalloc");
        void *block;
        return allocate(&block, 4096);
    }
    """
LIBRARY = ["-shared", "-fPIC"]


def assert_leaks(result):
    assert result.status == 23, result.stderr
    leak = result.finding("leak")
    assert (leak["bytes"], leak["call"]) == (4096, "cudaMalloc")


def with_library(cmt, source, name, flags=()):
    library = cmt.compile(source, "library.c", [*LIBRARY, *flags], runtime=False, output=name)
    return cmt.compile(CALLS, flags=[library, "-Wl,--allow-shlib-undefined"], runtime=False)


def test_rpath_of_a_library_of_a_child(cmt):
    folder = toolkit_folder("lib64", "lib")
    (cmt.folder / "leaks.c").write_text(LEAKS)
    flags = [*LIBRARY, f"-I{toolkit_folder('include')}", f"-L{folder}", "-lcudart"]
    flags.append(f"-Wl,--disable-new-dtags,-rpath,{folder}")
    assert cmt.untraced("cc", "-g", "leaks.c", "-o", "libleaks.so", *flags).status == 0
    cmt.compile(CALLS, flags=[cmt.folder / "libleaks.so"], runtime=False)
    assert_leaks(cmt.check("sh", "-c", "./program; true"))


def test_full_path_without_a_version(cmt):
    path = toolkit_folder("lib64", "lib") / "libcudart.so"
    assert_leaks(cmt.check(cmt.compile(OPENS, runtime=False), path))


def test_child_that_replaces_the_library_path(cmt):
    program = cmt.compile(LEAKS + CALLS)
    assert_leaks(cmt.check("env", f"LD_LIBRARY_PATH={toolkit_folder('lib64', 'lib')}", program))


def test_static_runtime_in_a_library(cmt):
    assert_leaks(cmt.check(with_library(cmt, LEAKS, "libplugin.so", ["-lcudart_static"])))


def test_stripped_static_runtime(cmt):
    source = """
        #include <cuda_runtime_api.h>
        #include <stdio.h>
        int leak(void) { void *block; puts("cudaFree"); return cudaMalloc(&block, 4096); }
        """
    result = cmt.check(with_library(cmt, source, "libplugin.so", ["-lcudart_static", "-s"]))
    assert (result.status, result.finding("leak")["bytes"]) == (23, 4096), result.stderr
    assert result.stdout == "cudaFree\n"


def test_stripped_static_runtime_with_device_code_is_named(cmt):
    source = LEAKS + '__attribute__((used, section(".nvFatBinSegment"))) static int code = 1;'
    result = cmt.check(with_library(cmt, source, "libplugin.so", ["-lcudart_static", "-s"]))
    assert result.report["verdict"] == "incomplete"
    assert "the simulator does not support leak in libplugin.so" in result.stderr


def test_a_programs_own_library_of_nvidias_name_stays(cmt):
    own = "int leak(void) { return 7; }"
    assert cmt.run(with_library(cmt, own, "libcublas.so.13")).status == 7


def test_no_cuda_appears_in_other_programs(cmt):
    maps = cmt.run("cat", "/proc/self/maps").stdout
    assert "libcudasim_loader" in maps
    assert "libcuda.so" not in maps
    assert "libcudart" not in maps


def test_library_with_much_static_thread_storage(cmt):
    source = """
        __attribute__((tls_model("initial-exec"))) __thread volatile char room[800000];
        int leak(void) { return room[799999] + 7; }
        """
    result = cmt.run(with_library(cmt, source, "libgreedy.so"))
    assert result.status == 7, result.stderr


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_function_newer_than_the_simulator_is_refused_by_name(cmt, binding):
    (cmt.folder / "versions").write_text("libcublas.so.13 { global: *; };")
    flags = [*LIBRARY, "-Wl,--version-script=versions,-soname,libcublas.so.13"]
    source = "int cublasFromTheFuture(void) { return 0; }"
    newer = cmt.compile(source, "newer.c", flags, runtime=False, output="libcublas.so.13")
    source = """
        #include <cuda_runtime_api.h>
        int cublasFromTheFuture(void);
        int leak(void) { return cudaFree(0) || !cublasFromTheFuture(); }
        """
    flags = [newer, f"-Wl,-rpath,{cmt.folder},-z,{binding}", "-lcudart"]
    result = cmt.check(with_library(cmt, source, "libuser.so", flags))
    assert result.status == 125, result.stderr
    assert "incomplete: the simulator does not support cublasFromTheFuture" in result.stderr
