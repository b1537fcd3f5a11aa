"""The pool adapters on the real frameworks. Each leak belongs on the line that ends in "# kept".

A test is skipped where its framework is not installed; PYTHONPATH can add one.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.build import REPO

PROGRAMS = Path(__file__).parent / "programs"
SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": 1}
NO_SETTINGS = dict.fromkeys([*SETTINGS, "CUDA_DEVICE_MAX_CONNECTIONS"])
with_and_without_settings = pytest.mark.parametrize(
    "env", [{}, pytest.param(NO_SETTINGS, marks=pytest.mark.whole_gpu)], ids=["shared", "default"]
)


@pytest.fixture
def check(cmt, frameworks):
    def run(package, script, *arguments, env=None):
        finder = f"import importlib.util as u, sys; sys.exit(not u.find_spec('{package}'))"
        if subprocess.run([frameworks, "-c", finder]).returncode:
            pytest.skip(f"needs {package}")
        added = list(filter(None, os.environ.get("PYTHONPATH", "").split(":")))
        settings = SETTINGS | {"PYTHONPATH": ":".join([str(REPO / "src/python"), *added])}
        command = (frameworks, PROGRAMS / script, *arguments)
        return cmt.check(*command, env=settings | (env or {}))

    return run


def assert_clean(result):
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr


def line_of(script, mark):
    lines = enumerate((PROGRAMS / script).read_text().splitlines(), 1)
    (found,) = (number for number, line in lines if line.endswith(f"# {mark}"))
    return found


def failing_in(result, pool):
    return [f for f in result.findings("growth") if f.get("pool") == pool and f["failing"]]


def assert_named(result, script, pool):
    assert result.status == 23, result.stderr
    kept = line_of(script, "kept")
    grown = failing_in(result, pool)
    assert grown, result.stderr
    site = max(grown, key=lambda found: found["per_iteration"]["bytes"])["site"]
    assert (Path(site["file"]).name, site["line"]) == (script, kept), result.stderr


def pool_named(result, name):
    (pool,) = (pool for pool in result.report["processes"][0]["pools"] if pool["name"] == name)
    return pool


def test_pinned_batches_are_put_on_the_loop(check):
    result = check("torch", "torch_pinned.py", "leak")
    assert_named(result, "torch_pinned.py", "PyTorch pinned memory")
    totals = json.loads(result.stdout)
    assert totals["in_use"] == 100 * 32768
    assert pool_named(result, "PyTorch pinned memory")["reserved"] == totals["reserved"]


def test_a_loader_with_persistent_workers_puts_each_batch_on_the_line_that_asked(check):
    script = "torch_persistent.py"
    result = check("torch", script)
    assert result.stdout == "16 300\n640\n", result.stderr
    assert_named(result, script, "PyTorch pinned memory")
    assert result.finding("growth")["count"] == 120
    frames, line = result.report["frames"], line_of(script, "taken")
    taken = [use for use in result.report["usage"] if frames[use["site"]].get("line") == line]
    assert sum(use["total_count"] for use in taken if not use.get("is_segment")) >= 38, taken


def test_pinned_batches_that_are_dropped_pass(check):
    result = check("torch", "torch_pinned.py")
    assert_clean(result)
    assert json.loads(result.stdout)["in_use"] == 32768  # the loop's variable holds the last one


def test_compiled_code_is_put_on_its_caller(check):
    result = check("torch", "torch_compiled.py")
    assert_named(result, "torch_compiled.py", "PyTorch")
    assert len({found["site"]["line"] for found in result.findings("growth")}) == 1


@pytest.mark.parametrize("kind", ["device", "pinned", "mapped", "managed"])
def test_numbas_deferred_frees_are_no_growth(check, kind):
    assert_clean(check("numba_cuda", "numba_arrays.py", f"{kind}_array"))
    result = check("numba_cuda", "numba_arrays.py", f"{kind}_array", "leak")
    assert_named(result, "numba_arrays.py", "Numba")
    [growth] = failing_in(result, "Numba")
    assert [holder["path"] for holder in growth["held_by"]] == ["results[*]"]


@pytest.mark.parametrize("kind", ["stream", "event"])
def test_numbas_dropped_handles_are_no_growth(check, kind):
    dropped = check("numba_cuda", "numba_arrays.py", kind)
    assert_clean(dropped)
    assert not dropped.findings("growth")
    [growth] = check("numba_cuda", "numba_arrays.py", kind, "leak").findings("growth")
    assert growth["site"]["line"] == line_of("numba_arrays.py", "kept")


def test_jax_transfers(check):
    env = {"JAX_PLATFORMS": "cuda", "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": 1}
    # The forecast follows the free memory if other tests leave less than JAX's limit.
    env["XLA_PYTHON_CLIENT_MEM_FRACTION"] = 0.01
    assert_clean(check("jax_plugins", "jax_transfers.py", env=env))
    result = check("jax_plugins", "jax_transfers.py", "leak", env=env)
    assert_named(result, "jax_transfers.py", "XLA")
    assert len(result.findings("growth")) == 1, result.stderr
    totals = json.loads(result.stdout)
    assert totals["tracer"] == totals["jax"] >= 100 * 102400
    [forecast] = result.report["processes"][0]["forecasts"]
    room = (totals["limit"] - totals["jax"]) / (totals["jax"] / 100)
    assert forecast["iterations_left"] == pytest.approx(room, rel=0.005)


@pytest.mark.gpu
@with_and_without_settings
def test_jax_leak_and_totals(check, env):
    result = check("jax", "jax_totals.py", "leak", env=env)
    assert_named(result, "jax_totals.py", "XLA")
    totals = json.loads(result.stdout)
    assert totals["tracer"] == totals["jax"] > 200_000_000


@pytest.mark.gpu
def test_jax_step_with_many_results(check):
    result = check("jax", "jax_snapshots.py")
    assert_named(result, "jax_snapshots.py", "XLA")
    [found] = failing_in(result, "XLA")
    assert found["growth"]["iterations"] == pytest.approx(300, abs=3)
    assert found["per_iteration"]["bytes"] == pytest.approx(8 * 65536 / 10, rel=0.05)


@pytest.mark.gpu
def test_jax_out_of_memory(check):
    result = check("jax", "jax_totals.py", "huge")
    assert_clean(result)
    failures = [found for found in result.findings("out-of-memory") if found.get("pool") == "XLA"]
    assert [found["device"] for found in failures][:1] == [0], result.stderr


@pytest.mark.gpu
@with_and_without_settings
def test_flax_training_passes(check, env):
    result = check("flax", "flax_training.py", env=env)
    assert_clean(result)
    assert any(
        use.get("pool") == "XLA" and use["total_count"] > 300 for use in result.report["usage"]
    )


@pytest.mark.parametrize(
    ("resource", "pool"), [("pool", "RMM"), ("arena", "RMM"), ("bins", "RMM bins")]
)
def test_rmm_leak_and_totals(check, resource, pool):
    result = check("rmm", "rmm_buffers.py", resource, "leak")
    assert_named(result, "rmm_buffers.py", pool)
    totals = json.loads(result.stdout)
    assert resource == "bins" or totals["tracer"] == totals["rmm"] == 100 * 4096
    # The bins have taken 1.9 MiB of the pool ahead.
    room = (64 << 20) - (15 * 1024 * 128 if resource == "bins" else 100 * 4096)
    [forecast] = result.report["processes"][0]["forecasts"]
    assert forecast["iterations_left"] == pytest.approx(room / 4096, rel=0.005)


def test_the_limit_of_a_second_rmm_resource_is_not_taken_for_the_firsts(check):
    result = check("rmm", "rmm_buffers.py", "pool", "leak", "second")
    [forecast] = result.report["processes"][0]["forecasts"]
    assert forecast["iterations_left"] >= (64 << 20) / 4096 - 100


@pytest.mark.parametrize("arguments", ["pool", "pool unused", "bins", "plain"])
def test_rmm_without_a_leak_passes(check, arguments):
    assert_clean(check("rmm", "rmm_buffers.py", *arguments.split()))


@pytest.mark.parametrize("resource", ["pool", "arena"])
def test_rmm_out_of_memory(check, resource):
    failure = check("rmm", "rmm_buffers.py", resource, "leak", "huge").finding("out-of-memory")
    assert (failure["pool"], failure["bytes"]) == ("RMM", 64 << 20)


ON_THE_CPU = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "CUDA_VISIBLE_DEVICES": ""}


def test_keras_search(check):
    assert_clean(check("tensorflow", "keras_search.py", env=ON_THE_CPU))
    result = check("tensorflow", "keras_search.py", "leak", env=ON_THE_CPU)
    assert_named(result, "keras_search.py", "TensorFlow")


def test_results_of_a_tf_function_are_put_on_its_call(check):
    result = check("tensorflow", "tf_function.py", env=ON_THE_CPU)
    assert_named(result, "tf_function.py", "TensorFlow")
