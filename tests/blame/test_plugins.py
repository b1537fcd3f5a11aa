"""A user's library is the user's, whatever its name starts with and whoever calls it."""

import shutil

import pytest

from blame.programs import line_of

PLUGIN = """\
#include <cuda_runtime_api.h>
int run_layer(void)
{
    void *workspace;
    return cudaMalloc(&workspace, 4096) != cudaSuccess; // leaks
}
"""

# This stands in for a vendor's library. Its second function is how a static copy is recognised.
VENDOR = """\
int cudnnBackendExecute(int (*layer)(void)) { return layer() != 0; }
int cudnnCreate(void) { return 0; }
"""

HOST = """\
#include <dlfcn.h>
int cudnnBackendExecute(int (*layer)(void));
int main(int argc, char **argv)
{
    return cudnnBackendExecute(dlsym(dlopen(argv[1], RTLD_NOW), "run_layer"));
}
"""


def build_host(cmt, linking="shared"):
    name, flag = {"shared": ("libnvinfer.so.10", "-shared"), "static": ("vendor.o", "-c")}[linking]
    vendor = cmt.compile(VENDOR, "vendor.c", ["-g0", "-fPIC", flag], output=name)
    return cmt.compile(HOST, "host.c", [vendor])


def build_plugin(cmt, *flags):
    return cmt.compile(PLUGIN, "plugin.c", ["-fPIC", "-shared", *flags], output="plugin.so")


def test_a_plugin_is_blamed_whatever_its_name_starts_with(cmt):
    host, plugin = build_host(cmt), build_plugin(cmt)
    for stem in ("triton_mine", "philox", "torch_ops", "nvinfer_layers", "cublas_extras", "ompx"):
        result = cmt.check(host, shutil.copy(plugin, cmt.folder / f"lib{stem}.so"))
        assert result.status == 23, result.stderr
        site = result.finding("leak")["site"]
        assert (site["module"], site["line"]) == (f"lib{stem}.so", line_of(PLUGIN, "leaks"))


@pytest.mark.parametrize(
    ("linking", "folder"), [("static", "plugins"), ("shared", "site-packages/layers")]
)
def test_a_plugin_is_blamed_without_debug_information_and_when_installed(cmt, linking, folder):
    (cmt.folder / folder).mkdir(parents=True)
    plugin = shutil.move(build_plugin(cmt, "-g0"), cmt.folder / folder)
    result = cmt.check(build_host(cmt, linking), plugin)
    assert result.status == 23, result.stderr
    assert result.finding("leak")["site"]["function"] == "run_layer"
