"""Native stacks: the shortcuts against an independent walk, and the harm a walk could do."""

import json
import platform
import re
import shutil
import subprocess
import sys

import pytest

# They need no device, and the bundle for GPU machines has no system libunwind to try.
pytestmark = pytest.mark.simulator

FLAGS = ["O0_omit", "O0_no-omit", "O2_omit", "O2_no-omit", "old"]
USES_LIBUNWIND = platform.machine() == "x86_64"
needs_libunwind = pytest.mark.skipif(not USES_LIBUNWIND, reason="libgcc unwinds on this processor")
GLIBC = tuple(map(int, platform.libc_ver()[1].split(".")))
ROUNDS = 4000


@pytest.fixture(params=["libunwind", "libgcc"])
def unwinder(request):
    return {"PROBE_NO_LIBUNWIND": "1"} if request.param == "libgcc" else {}


def counts_of(result):
    assert result.status == 0, result.stderr
    counts = json.loads(result.stdout.splitlines()[-1])
    assert counts["wrong"] == 0, result.stderr
    return counts


def shapes(cmt, mix, flags="O2_omit", rounds=ROUNDS, depth=3, env=None):
    program = cmt.program(f"stack_shapes_{flags}")
    counts = counts_of(cmt.untraced(program, mix, rounds, depth, env=env))
    assert counts["checked"] == rounds
    return counts


def hazard(cmt, name, *arguments, env=None):
    result = cmt.untraced(cmt.program("stack_hazards"), name, *arguments, env=env)
    assert result.status == 0, result.stderr
    return result


def plugins(cmt):
    return cmt.program("libstack_plugin_a.so"), cmt.program("libstack_plugin_b.so")


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("mix", ["fixed", "variable", "realigned", "coroutine"])
def test_the_shortcut_agrees_with_the_full_walk(cmt, mix, flags):
    counts = shapes(cmt, mix, flags)
    assert bool(counts["libunwind"]) == USES_LIBUNWIND
    assert counts["distinct"] >= 40
    assert counts["walked"] < 20
    assert counts["entered"] < ROUNDS / 2


@pytest.mark.parametrize("mix", ["fixed", "variable", "realigned", "coroutine", "signal"])
def test_libgcc_serves_where_libunwind_is_absent(cmt, mix):
    assert not shapes(cmt, mix, env={"PROBE_NO_LIBUNWIND": "1"})["libunwind"]


@pytest.mark.parametrize("flags", FLAGS)
def test_stacks_go_on_through_signal_frames(cmt, flags):
    assert shapes(cmt, "signal", flags, rounds=1000)["distinct"] >= 40


def test_a_variable_in_the_frame_pointers_register_does_not_defeat_the_memo(cmt):
    counts = shapes(cmt, "fixed", depth=2)
    assert counts["entered"] <= 3 * counts["distinct"]


def test_more_stacks_than_the_memo_holds(cmt):
    assert shapes(cmt, "variable", rounds=20000, depth=12)["distinct"] > 8192


@pytest.mark.parametrize("depth", [1, 8, 9])
def test_a_deeper_stack_is_cut_and_says_so(cmt, unwinder, depth):
    counts = shapes(cmt, "fixed", env={"PROBE_DEPTH": depth, **unwinder})
    assert counts["truncated"] == ROUNDS if depth == 1 else 0 < counts["truncated"] < ROUNDS


def test_every_malloc_of_a_real_program(cmt):
    env = {"LD_PRELOAD": cmt.program("libstack_probe.so"), "PROBE_MALLOC": "1"}
    script = (
        "import decimal, json, threading; threading.Thread(target=json.dumps, args=[1]).start()"
    )
    counts = counts_of(cmt.untraced(sys.executable, "-c", script, env=env))
    assert counts["distinct"] > 300


@pytest.mark.parametrize("name", ["replaced_plugin", "plugin_replaced_during_close"])
def test_another_plugin_at_the_same_address(cmt, unwinder, name):
    assert counts_of(hazard(cmt, name, *plugins(cmt), env=unwinder))["checked"] > 60


def test_a_module_is_known_by_its_build_id_or_else_its_size_and_time(cmt):
    with_id, without = plugins(cmt)
    counts = counts_of(hazard(cmt, "replaced_plugin", with_id, without))
    modules = {module["path"]: module for module in counts["modules"]}
    notes = subprocess.check_output(["readelf", "-n", with_id], text=True)
    assert modules[str(with_id)]["build_id"] == re.search(r"Build ID: (\w+)", notes)[1]
    assert modules[str(without)] == {
        "path": str(without),
        "build_id": "",
        "size": without.stat().st_size,
        "time": without.stat().st_mtime_ns,
    }
    assert str(cmt.program("stack_hazards").resolve()) in modules


def test_a_relative_path_is_made_absolute_after_chdir(cmt):
    copy = shutil.copy(plugins(cmt)[0], cmt.folder / "my plugin.so")
    assert hazard(cmt, "changed_folder", "./my plugin.so").stderr == str(copy.resolve())


def test_a_file_rebuilt_since_its_loading_is_not_taken_for_the_module(cmt):
    loaded, rebuilt = (shutil.copy(plugins(cmt)[1], cmt.folder / name) for name in "ab")
    counts = counts_of(hazard(cmt, "rebuilt_plugin", loaded, rebuilt))
    [module] = [module for module in counts["modules"] if module["path"] == str(loaded)]
    assert module["time"] != loaded.stat().st_mtime_ns


@needs_libunwind
def test_the_libunwind_beside_the_library_comes_first(cmt):
    system = subprocess.check_output(["cc", "-print-file-name=libunwind.so.8"], text=True).strip()
    (cmt.folder / "cumemtrace").mkdir()
    bundled = shutil.copy(system, cmt.folder / "cumemtrace/libunwind.so.8")
    probe = shutil.copy(cmt.program("libstack_probe.so"), cmt.folder)
    assert shapes(cmt, "fixed", env={"LD_PRELOAD": probe})["libunwind"] == str(bundled.resolve())


def test_the_programs_own_libunwind_is_left_alone(cmt):
    assert not shapes(cmt, "signal", env={"LD_PRELOAD": "libunwind.so.8"})["libunwind"]


@pytest.mark.skipif(GLIBC < (2, 34), reason="dlerror's state is out of reach")
def test_a_pending_dlerror_stays(cmt, unwinder):
    hazard(cmt, "pending_dlerror", env=unwinder)


@pytest.mark.parametrize("name", ["no_dlerror", "interrupted", "ending_threads", "bounded_memory"])
def test_no_harm(cmt, unwinder, name):
    hazard(cmt, name, env=unwinder)


@needs_libunwind
def test_frames_with_no_table_or_a_wrong_one(cmt):
    hazard(cmt, "odd_frames")


@needs_libunwind
def test_the_programs_descriptors_are_neither_taken_nor_touched(cmt):
    assert counts_of(hazard(cmt, "descriptors"))["libunwind"]


def test_fork_while_other_threads_walk(cmt, unwinder):
    hazard(cmt, "fork_while_walking", plugins(cmt)[0], env=unwinder)


def test_fork_in_a_signals_handler(cmt):
    hazard(cmt, "fork_in_handler")


@pytest.mark.skipif(GLIBC < (2, 35), reason="modules cannot be found without the loader's lock")
def test_fork_while_the_program_holds_the_loaders_lock(cmt, unwinder):
    hazard(cmt, "fork_while_loader_is_locked", env=unwinder)


def test_a_walk_fits_in_half_of_the_smallest_stack(cmt, unwinder):
    assert 200 < int(hazard(cmt, "small_stack", env=unwinder).stderr) < 8192
