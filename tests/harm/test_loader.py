"""The tracer leaves the dynamic loader's behaviour as it is."""

import subprocess
from pathlib import Path

import pytest

from harm.compare import harmless, outline, recorded

HERE = Path(__file__).parent
INCLUDES = [f"-I{HERE}", f"-I{HERE.parent}/support", "-D_GNU_SOURCE"]
ONE_PLUGIN = ["invalid-free", "leak 1000"]


def test_dlsym_answers_for_its_caller(cmt):
    result = harmless(cmt, cmt.program("harm-dlsym_scopes"))
    assert "layer 2, the last" in result.stdout
    assert "a private plugin sees itself: 1" in result.stdout
    assert outline(result.report) == ["leak 1000"]


def test_dlerror_and_errno_are_kept(cmt):
    harmless(cmt, cmt.program("harm-dlerror_and_errno"))
    assert outline(recorded(cmt)) == ["double-free", "leak 1000"]


def test_a_program_that_probes_for_cuda_finds_none(cmt):
    result = harmless(cmt, cmt.program("harm-probe_for_cuda"))
    assert "found 1" not in result.stdout
    assert result.stderr == ""


def test_runpath_finds_a_plugin_that_brings_cuda(cmt):
    result = harmless(cmt, cmt.program("harm-plugin_host"), "local", "libharm-first.so")
    assert outline(result.report) == ONE_PLUGIN


def test_plugin_at_a_closed_plugins_address_is_told_apart(cmt):
    result = harmless(cmt, cmt.program("harm-plugin_replaced"))
    leaks = {leak["site"]["function"]: leak["bytes"] for leak in result.findings("leak")}
    assert leaks == {"first_allocate": 2000, "other_allocate": 4000}
    if "same address: 1" not in result.stderr:
        pytest.skip("the loader put the second plugin elsewhere")


@pytest.mark.parametrize("host", ["harm-plugin_host", "harm-plugin_beside_host"])
def test_deepbind_is_traced_or_named(cmt, host, variant):
    plugin = cmt.program("libharm-first.so", variant)
    result = harmless(cmt, cmt.program(host), "deep", plugin, how="run")
    if outline(result.report) != ONE_PLUGIN:
        assert result.report["verdict"] != "clean"
        assert "bypass the tracer" in result.stderr


def test_cuda_used_from_a_constructor(cmt, variant):
    result = harmless(cmt, cmt.program("harm-from_constructor", variant))
    assert outline(result.report) == ["leak 1000", "leak 5000"]


def test_static_runtime_beside_a_shared_one(cmt):
    host = cmt.program("harm-plugin_beside_host", "static")
    result = harmless(cmt, host, "local", cmt.program("libharm-first.so"))
    assert outline(result.report) == ONE_PLUGIN


@pytest.mark.simulator
def test_two_runtime_versions_each_get_their_own_calls(cmt):
    source = (HERE / "libraries/plugin.c").read_text()
    plugins = []
    for version in (12, 13):
        flags = [*INCLUDES, "-shared", "-fPIC", f"-DALLOCATE=allocate_{version}"]
        flags.append(cmt.build.sim / f"libcudart.so.{version}")
        plugins.append(cmt.compile(source, f"plugin{version}.c", flags, runtime=False))
    result = harmless(cmt, cmt.program("harm-plugin_host"), "local", *plugins)
    assert outline(result.report) == ["invalid-free", "invalid-free", "leak 1000", "leak 2000"]


def beside(cmt, other, order, *command, env=()):
    """Preloads the tracer before or after another library, which must work as it does alone."""
    both = [cmt.build.library, other] if order == "before" else [other, cmt.build.library]
    plain = cmt.untraced(*command, env={**dict(env), "LD_PRELOAD": other})
    traced = cmt.preload(*command, env={**dict(env), "LD_PRELOAD": f"{both[0]}:{both[1]}"})
    assert plain.status == 0, plain.stderr
    assert (traced.status, traced.stdout) == (0, plain.stdout), traced.stderr
    return traced


@pytest.mark.parametrize("order", ["before", "after"])
def test_another_preloaded_tool_sees_every_call(cmt, order):
    tool = cmt.program("libharm-counter.so")
    result = beside(cmt, tool, order, cmt.program("harm-many_blocks"), 100)
    assert "counted 101 allocations and 1 frees" in result.stdout
    assert outline(result.report) == ["leak 1000"]


# NVIDIA's driver needs the address range that the sanitizer would guard, and leaks host memory.
def sanitizer_settings(cmt):
    return {"ASAN_OPTIONS": "protect_shadow_gap=0:detect_leaks=0" if cmt.gpu else None}


@pytest.mark.parametrize("order", ["before", "after"])
def test_preloaded_address_sanitizer(cmt, order):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    program = cmt.program("harm-many_blocks")
    result = beside(cmt, runtime, order, program, 100, env=sanitizer_settings(cmt))
    assert outline(result.report) == ["leak 1000"]


@pytest.mark.parametrize("how", ["preload", "run"])
def test_program_built_with_address_sanitizer(cmt, how):
    source = (HERE / "programs/process/many_blocks.c").read_text()
    program = cmt.compile(source, flags=[*INCLUDES, "-fsanitize=address"])
    result = harmless(cmt, program, 100, how=how, env=sanitizer_settings(cmt))
    assert outline(result.report) == ["leak 1000"]


def test_cxx_plugin_unwinds_in_a_c_host(cmt):
    result = harmless(cmt, cmt.program("harm-plugin_host"), "local", "libharm-unwinding.so")
    assert result.stdout == "unwound\ncaught\nunwound\ndone\n"
    assert outline(result.report) == ["leak 1000"]
