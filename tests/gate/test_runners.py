"""The CMake package, the GoogleTest listener and the workflow examples."""

import json
import re
import shutil
from pathlib import Path

import pytest

from cli.helpers import actor
from support.build import REPO, toolkit_folder, toolkit_root


def succeed(cmt, *command, **settings):
    result = cmt.untraced(*command, **settings)
    assert result.status == 0, result.stdout + result.stderr
    return result


def configure(cmt, source, *flags):
    flags = [f"-DCMAKE_PREFIX_PATH={cmt.build.root}", *flags]
    flags.append(f"-DCUMEMTRACE_SIMULATE={not cmt.gpu}")
    succeed(cmt, "cmake", "-S", source, "-B", "build", *flags)


def ctest(cmt, **env):
    command = ["ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error"]
    # Without the runner's own path to the simulator, which the test must find by itself.
    path = cmt.environment(simulate=False).get("LD_LIBRARY_PATH")
    return cmt.untraced(*command, env={"LD_LIBRARY_PATH": path, **env})


def test_the_sample_project_from_red_to_green_and_back(cmt):
    project = shutil.copytree(REPO / "samples/gated_project", cmt.folder / "my project")
    leaky = (project / "scale.cu").read_text()
    nvcc = f"-DCMAKE_CUDA_COMPILER={toolkit_root() / 'bin/nvcc'}"
    configure(cmt, project, nvcc, f"-DCMAKE_CUDA_FLAGS=-L{toolkit_folder('lib64', 'lib')}")

    def gate(source):
        (project / "scale.cu").write_text(source)
        succeed(cmt, "cmake", "--build", "build")
        return ctest(cmt)

    red = gate(leaky)
    assert red.status != 0
    assert "50 KiB of device memory in 50 blocks" in red.stdout
    assert "scale.cu:16 in scale" in red.stdout

    empty = (project / "leaks.baseline").read_text()
    assert ctest(cmt, CUMEMTRACE_UPDATE_BASELINE=1).status == 0
    moved = "\n" * 10 + leaky
    assert gate(moved).status == 0

    second = gate(moved.replace("    cudaFree(in);\n", ""))
    assert second.status != 0
    assert "FAILED: 1 leak" in second.stdout
    assert re.search(r"^  cudaMalloc at scale.cu:25 in scale", second.stdout, re.M)

    (project / "leaks.baseline").write_text(empty)
    assert gate(leaky.replace("cudaFree(in);", "cudaFree(in); cudaFree(out);")).status == 0


def test_the_forms_of_add_test(cmt):
    (cmt.folder / "rules.supp").write_text("leak:make_cache\n")
    (cmt.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(forms NONE)
        find_package(cumemtrace 0.1 REQUIRED)
        enable_testing()
        cumemtrace_add_test(short "{actor(cmt)}" use)
        cumemtrace_add_test(NAME later COMMAND defined_later cache SUPPRESSIONS rules.supp)
        cumemtrace_add_test(NAME "no cuda" COMMAND sh -c "true; true" OPTIONS --allow-no-cuda)
        cumemtrace_add_test(leaky "{actor(cmt)}" cache)
        add_executable(defined_later IMPORTED)
        set_target_properties(defined_later PROPERTIES IMPORTED_LOCATION "{actor(cmt)}")
    """)
    configure(cmt, ".")
    result = ctest(cmt)
    outcomes = dict(re.findall(r"Test +#\d+: (.*?) \.+\W+(\w+)", result.stdout))
    assert outcomes == {
        "short": "Passed",
        "later": "Passed",
        "no cuda": "Passed",
        "leaky": "Failed",
    }
    listing = succeed(cmt, "ctest", "--test-dir", "build", "--show-only=json-v1", "-R", "cuda")
    assert json.loads(listing.stdout)["tests"][0]["command"][-3:] == ["sh", "-c", "true; true"]


SUITE = """
    #include <cuda_runtime_api.h>
    #include <cumemtrace_gtest.h>

    struct Owner : testing::Test {
        void *block;
        Owner() { cudaMalloc(&block, 64); }
        ~Owner() { cudaFree(block); }
    };
    TEST_F(Owner, FreesInItsFixture) {}
    TEST(Net, Leaks) { void *block; cudaMalloc(&block, 100); }
    TEST(Net, FillsACache) { static void *cache; if (!cache) cudaMalloc(&cache, 200); }
    TEST(Net, MayLeak) { cumemtrace::AllowLeak(300); void *block; cudaMalloc(&block, 300); }

    int main(int argc, char **argv)
    {
        testing::InitGoogleTest(&argc, argv);
        cumemtrace::InstallLeakListener();
        return RUN_ALL_TESTS();
    }
"""


@pytest.mark.skipif(not Path("/usr/include/gtest").exists(), reason="needs GoogleTest")
def test_the_googletest_listener_names_the_test(cmt):
    suite = cmt.compile(SUITE, "suite.cpp", ["-Wall", "-Wextra", "-Werror", "-lgtest"])

    def failed(result):
        return set(re.findall(r"^\[  FAILED  \] (\w+\.\w+)", result.stdout, re.M))

    result = cmt.check(suite)
    assert (result.status, failed(result)) == (1, {"Net.Leaks", "Net.FillsACache"})
    assert "this test left 100 bytes of CUDA memory unfreed" in result.stdout
    assert "suite.cpp:11" in result.stderr
    assert failed(cmt.check(suite, "--gtest_repeat=2")) == {"Net.Leaks"}
    untraced = succeed(cmt, suite)
    assert "the tracer is not loaded" in untraced.stderr


@pytest.mark.simulator
@pytest.mark.parametrize("name", ["github-actions.yml", "gitlab-ci.yml"])
def test_the_commands_of_the_workflow_examples(cmt, name):
    workflow = (REPO / "docs/examples" / name).read_text()
    commands = re.findall(r"(?:run:|-) (cumemtrace .*)", workflow)
    (cmt.folder / "build").mkdir()
    (cmt.folder / "build/tests").write_text(f"#!/bin/sh\nexec '{actor(cmt)}' cache\n")
    (cmt.folder / "build/tests").chmod(0o755)
    (cmt.folder / "leaks.baseline").touch()
    env = {"PATH": f"{cmt.build.cli.parent}:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": "summary"}
    results = [cmt.untraced("sh", "-c", command, env=env) for command in commands]
    assert [result.status for result in results] == [23] + [0] * (len(results) - 1)
    for artifact in set(re.findall(r"leaks\.(?:sarif|xml|html|json)", workflow)):
        assert "make_cache" in (cmt.folder / artifact).read_text()
    if name.startswith("github"):
        assert any("::error " in result.stdout for result in results)
        assert "actor.c" in (cmt.folder / "summary").read_text()
