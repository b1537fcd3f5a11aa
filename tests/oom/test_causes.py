"""Each cause of an out-of-memory error is named, and doing as its hint says cures it."""

import json
import os
import re
from pathlib import Path

import pytest

from oom.breakdowns import MIB, PROGRAMS, kinds, line_of, rows

pytestmark = pytest.mark.whole_gpu

SCREEN = 24
ONE_CAUSE = 20


def report_lines(result):
    return [line for line in result.stderr.splitlines() if "could not be had" not in line]


def assert_leak_is_told_in_short(lines):
    assert lines[0].startswith("out-of-memory: a leak: "), lines
    assert len(lines) <= ONE_CAUSE, lines
    for label in "held at that moment", "balance sheet:", "hint:":
        assert sum(line.startswith(f"  {label}") for line in lines) == 1, lines


def fail(cmt, cause, **settings):
    result = cmt.run(cmt.program("oom_causes"), cause, options=["--quiet"], **settings)
    finding = result.finding("out-of-memory")
    assert finding["shortage"]["cause"] == cause, result.stderr
    return result, finding


@pytest.mark.parametrize(
    ("cause", "headline", "hint"),
    [
        (
            "leak",
            "a leak: 1000 MiB piled up, which left",
            "free what causes.c:{leaked} in serve_request",
        ),
        (
            "fragmentation",
            "fragmentation: arena had 756 MiB free, but no gap over 126 MiB",
            "causes.c:{pins} in fragmentation side by side",
        ),
        ("cache", "another pool's cache: arena kept 768 MiB unused", "arena give back"),
        ("cap", "a cap: a request of 256 MiB was refused", "maxSize"),
        ("too-large", "the work is too large:", "1000 MiB from causes.c:{layers} in too_large"),
    ],
)
def test_native_cause_leads_the_report_and_its_hint_cures_it(cmt, keep, cause, headline, hint):
    result, finding = fail(cmt, cause)
    keep(result.stderr)
    lines = report_lines(result)
    assert lines[0].startswith(f"out-of-memory: {headline}")
    assert len(lines) <= SCREEN
    assert result.stderr.count("hint:") == 1
    markers = {name: line_of("causes.c", name) for name in ("leaked", "pins", "layers")}
    assert hint.format(**markers) in finding["hint"]
    shortage = finding["shortage"]
    assert shortage["cause_bytes"] >= shortage["missing_bytes"] > 0
    assert shortage["balance"]["blocks"] == sum(kinds(shortage["memory"]).values())

    cured = cmt.run(cmt.program("oom_causes"), cause, "cured")
    assert (cured.status, cured.findings("out-of-memory")) == (0, [])


@pytest.mark.parametrize(
    ("shape", "cause", "marker", "function"),
    [
        ("wrapped", "leak", "wrapped", "attend"),
        ("textbook", "leak", "textbook", "scale"),
        ("batches", "leak", "batches", "batches"),
        ("per_layer", "leak", "per_layer", "forward"),
        ("reloads", "leak", "loaded", "load_model"),
        ("early_return", "leak", "early_return", "answer"),
        ("two_fit", "leak", "two_fit", "two_fit"),
        ("ring", "too-large", "ring", "ring"),
        ("tiles", "too-large", "tiles", "tiles"),
        ("loads", "too-large", "loaded", "load_model"),
        ("staged", "too-large", "staged", "staged"),
        ("afterwards", "too-large", "afterwards", "afterwards"),
        ("first_step", "too-large", "first_step", "first_step"),
    ],
)
def test_loop_that_leaks_is_told_from_one_that_loads(cmt, shape, cause, marker, function):
    program = cmt.program("oom_loops")
    result = cmt.run(program, shape, options=["--quiet"])
    finding = result.finding("out-of-memory")
    assert finding["shortage"]["cause"] == cause, result.stderr
    assert f"loops.c:{line_of('loops.c', marker)} in {function}" in finding["hint"]
    if cause == "leak":
        assert_leak_is_told_in_short(report_lines(result))
    else:
        assert not [found for found in result.report["findings"] if found.get("growth")]

    cured = cmt.run(program, shape, "cured")
    assert (cured.status, cured.findings("out-of-memory")) == (0, [])


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("outer", "inner", "cause"), [("i", "step", "leak"), ("step", "i", "too-large")]
)
def test_the_innermost_loop_says_whether_a_pile_is_work(cmt, outer, inner, cause):
    source = f"""
        #include <cuda_runtime_api.h>
        void *held[100];
        int main(void)
        {{
            for (int {outer} = 0; {outer} < 2; {outer}++)
                for (int {inner} = 0; {inner} < 100; {inner}++)
                    if (cudaMalloc(&held[{inner}], 30 << 20))
                        return 1;
        }}
    """
    result = cmt.run(cmt.compile(source), options=["--sim-memory", "2G"])
    assert result.finding("out-of-memory")["shortage"]["cause"] == cause, result.stderr


LAZY = """
    #include <cuda_runtime_api.h>
    #include <stdlib.h>
    struct op { void *out; } ops[48];
    void *slots[48];
    static void run(struct op *op)
    {
        if (op->out == NULL) {
            if (cudaMalloc(&op->out, 64 << 20))
                exit(3);
        }
    }
    int main(void)
    {
        for (int step = 0; step < 10; step++)
            for (int i = 0; i < 48; i++) {
                %s
                cudaDeviceSynchronize();
            }
    }
"""


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if (!slots[i] && cudaMalloc(&slots[i], 64 << 20)) return 3;", "too-large"),
        ("run(&ops[i]);", "too-large"),
        ("struct op fresh = {0}; run(&fresh);", "leak"),
        ('if (!getenv("A") && cudaMalloc(&slots[i], 64 << 20)) return 3;', "leak"),
    ],
)
def test_buffers_that_items_get_on_first_use_are_no_leak(cmt, body, cause):
    result = cmt.run(cmt.compile(LAZY % body), options=["--sim-memory", "2G"])
    assert result.finding("out-of-memory")["shortage"]["cause"] == cause, result.stderr


def test_two_causes_that_only_together_leave_no_room_are_both_named(cmt):
    program = cmt.program("oom_causes")
    finding = cmt.run(program, "leak-and-cache").finding("out-of-memory")
    shortage = finding["shortage"]
    assert shortage["explanation"].startswith(
        "a leak: 200 MiB piled up and arena kept 768 MiB unused, which left"
    )
    assert shortage["cause_bytes"] >= shortage["missing_bytes"] > 768 * MIB
    assert f"causes.c:{line_of('causes.c', 'leaks a little')}" in finding["hint"]
    assert "; also have the pool arena give back" in finding["hint"]
    assert cmt.run(program, "leak-and-cache", "cured").status == 0


@pytest.mark.simulator
@pytest.mark.parametrize("mebibytes", [1, 1 << 30])
def test_the_gpu_is_not_blamed_for_pinned_memory(cmt, mebibytes):
    source = f"""
        #include <cuda_runtime_api.h>
        #include <sys/resource.h>
        int main(void)
        {{
            void *block;
            cudaMalloc(&block, 1);
            struct rlimit limit;
            getrlimit(RLIMIT_AS, &limit);
            setrlimit(RLIMIT_AS, &(struct rlimit){{4UL << 30, limit.rlim_max}});
            return cudaMallocHost(&block, ({mebibytes}UL << 20) + (8UL << 30));
        }}
    """
    result = cmt.run(cmt.compile(source))
    assert "of pinned memory could not be had (pid" in result.stderr
    finding = result.finding("out-of-memory")
    assert finding["resource"] == "pinned"
    assert not finding["shortage"].get("cause"), result.stderr
    assert not finding["shortage"].get("total_bytes")


def test_other_processes_are_named_and_ending_them_cures_it(cmt, keep):
    program = cmt.program("oom_causes")
    if cmt.gpu:
        other, env = cmt.start(program, "hold", how="untraced"), {}
        other.wait_for("holding")
    else:
        env = {"CUDASIM_OTHERS": f"{os.getpid()}:{14 << 30},4000000:{1 << 30}"}
    result, finding = fail(cmt, "other-processes", env=env)
    keep(result.stderr)
    shortage = finding["shortage"]
    assert report_lines(result)[0].startswith("out-of-memory: other processes:")
    assert shortage["others_bytes"] >= 0.9 * shortage["total_bytes"]
    if cmt.gpu:
        other.finish()
    else:
        names = [(other["pid"], other["name"], other["bytes"]) for other in shortage["others"]]
        own_name = Path("/proc/self/comm").read_text().strip()
        assert names == [(os.getpid(), own_name, 14 << 30), (4000000, None, 1 << 30)]
    assert cmt.run(program, "other-processes").status == 0


@pytest.mark.simulator
def test_other_processes_are_found_without_asking_the_driver(cmt):
    env = {"CUDASIM_OTHERS": f"1:{15 << 30}", "CUMEMTRACE_NO_BALANCE": "1"}
    _, finding = fail(cmt, "other-processes", env=env)
    assert "others" not in finding["shortage"]
    assert "nvidia-smi" in finding["hint"]


def test_no_room_for_a_context_is_put_down_to_other_processes(cmt, keep):
    program = cmt.program("oom_causes")
    if cmt.gpu:
        cmt.start(program, "hold-all", how="untraced").wait_for("holding")
    env = {"CUDASIM_OTHERS": f"1:{(16 << 30) - 64 * MIB}"}
    result, finding = fail(cmt, "other-processes", env=env)
    keep(result.stderr)
    assert finding["resource"] == "context"
    assert finding["shortage"]["explanation"].endswith("for a context")


@pytest.mark.simulator
def test_a_small_neighbour_is_not_blamed_for_work_that_is_too_large(cmt):
    """The one request would have fitted without it, and the next would not."""
    _, finding = fail(cmt, "too-large", env={"CUDASIM_OTHERS": f"1:{16 * MIB}", "TIGHT": "1"})
    assert finding["shortage"]["missing_bytes"] <= finding["shortage"]["others_bytes"]


@pytest.mark.simulator
def test_shortfall_says_how_much_of_it_is_a_neighbours(cmt):
    _, finding = fail(cmt, "too-large", env={"CUDASIM_OTHERS": f"1:{64 * MIB}"})
    assert finding["shortage"]["explanation"].endswith(
        "is 176 MiB over the 15.9 GiB that other processes left"
    )
    assert finding["hint"].endswith("; with the GPU to itself, 112 MiB less")


@pytest.mark.simulator
def test_ranks_that_fail_at_one_line_keep_their_own_causes(cmt):
    source = """
        #include <cuda_runtime_api.h>
        #include <stdlib.h>
        int main(int argc, char **argv)
        {
            void *block;
            return cudaMalloc(&block, strtoul(argv[1], NULL, 10) << 30);
        }
    """
    ranks = f'RANK=0 CUDASIM_OTHERS=1:{15 << 30} "$0" 2; RANK=1 "$0" 20'
    finding = cmt.run("sh", "-c", ranks, cmt.compile(source)).finding("out-of-memory")
    assert (finding["ranks"], finding["shortage"]["cause"]) == ([0, 1], "other-processes")
    [note] = finding["notes"]
    assert note.startswith("rank 1 failed for another cause, the work is too large")


def test_the_drivers_cache_gives_way_to_a_block(cmt):
    source = """
        #include <cuda_runtime_api.h>
        #include <stdint.h>
        #include <stdio.h>
        int main(void)
        {
            size_t free_bytes, total;
            uint64_t reserved, all = UINT64_MAX;
            cudaMemPool_t pool;
            void *block;
            cudaMemGetInfo(&free_bytes, &total);
            cudaDeviceGetDefaultMemPool(&pool, 0);
            cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all);
            cudaMallocAsync(&block, total / 4 * 3, 0);
            cudaFreeAsync(block, 0);
            cudaDeviceSynchronize();
            if (cudaMalloc(&block, total / 2))
                return 3;
            cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
            printf("%f", (double)reserved / total);
            return cudaFree(block);
        }
    """
    result = cmt.run(cmt.compile(source))
    assert (result.status, result.findings("out-of-memory")) == (0, [])
    assert float(result.stdout) <= 0.5


def test_cause_outlives_a_kill(cmt):
    result, finding = fail(cmt, "leak", env={"DIE": "1"})
    assert result.report["processes"][0]["ended"] == "killed"
    assert rows(finding["shortage"]["memory"], "blocks")[1]["site"]["function"] == "serve_request"


def test_failure_shows_its_own_moment_and_not_the_end(cmt):
    result = cmt.run(cmt.program("oom_causes"), "retry")
    finding = result.finding("out-of-memory")
    shortage = finding["shortage"]
    assert (finding["count"], shortage["recovered"]) == (3, True)
    assert finding["notes"] == [
        f"an earlier request failed at causes.c:{line_of('causes.c', 'first')} in retry"
    ]
    assert result.report["processes"][0]["live_bytes"] == 0
    assert shortage["balance"]["blocks"] == shortage["memory"]["bytes"] > 600 * MIB
    assert rows(shortage["memory"], "blocks")[1]["bytes"] == 600 * MIB


def test_pytorch_causes_and_their_cures(cmt, frameworks, keep):
    program = "torch_causes.py"
    result = cmt.run(frameworks, PROGRAMS / program, "plain", timeout=300)
    keep(result.stderr)
    ends = json.loads(result.stdout)
    found = {finding["pids"][0]: finding for finding in result.findings("out-of-memory")}
    assert len(result.findings("out-of-memory")) == len(ends)
    rising = result.findings("growth")
    for case, cause, hint in [
        ("kept_losses", "leak", f"at {program}:{line_of(program, 'keeps losses')}, "),
        ("kept_models", "leak", f"at {program}:{line_of(program, 'keeps models')}, "),
        ("kept_errors", "leak", f"at {program}:{line_of(program, 'keeps errors')}, an exception"),
        ("halved_batch", "leak", f"at {program}:{line_of(program, 'keeps tries')}, an exception"),
        ("idle_models", "leak", f"at {program}:{line_of(program, 'keeps idle models')}, "),
        ("growing_buffer", "leak", "gets larger with each pass"),
        ("listed_layers", "too-large", "narrower dtype"),
        ("without_modules", "too-large", "smaller batch"),
        ("wider_trials", "too-large", "narrower dtype"),
        ("replaced_model", "too-large", "model holds the last model (240.2 MiB)"),
        ("deeper_model", "too-large", "narrower dtype"),
        ("copied_model", "too-large", "narrower dtype"),
        ("preloaded", "too-large", "less at once"),
        ("fragmentation", "fragmentation", "expandable_segments:True"),
        ("cache", "cache", "free_all_blocks()"),
        ("cache_and_pieces", "cache", "free_all_blocks() before this allocation; also set PYTORCH"),
        ("over_cap_and_gpu", "too-large", "less"),
        ("cap", "cap", "set_per_process_memory_fraction"),
        ("cap_in_backward", "cap", "set_per_process_memory_fraction"),
        ("too_large", "too-large", "smaller batch"),
        ("model_too_large", "too-large", "narrower dtype"),
        ("first_pass", "too-large", "smaller batch"),
        ("kept_by_forward", "leak", f"at {program}:{line_of(program, 'keeps what it saw')}, "),
        ("kept_data", "too-large", f"keep the 400 MiB from {program}:{line_of(program, 'loads')} "),
        ("momentum", "too-large", "narrower dtype"),
        ("usual_gaps", "too-large", "narrower dtype"),
        ("long_batch_later", "too-large", "smaller batch"),
        ("slow_leak", "leak", f"at {program}:{line_of(program, 'keeps outputs')}, "),
        ("long_sequence", "too-large", "call backward() after fewer passes"),
        ("kept_weights", "leak", f"{line_of(program, 'keeps weights')}, its graph keeps the model"),
        ("filling_queue", "too-large", "less at once"),
        ("evaluates_with_grad", "too-large", "torch.no_grad()"),
        ("dies_in_backward", "leak", f"at {program}:{line_of(program, 'keeps inputs')}, "),
        ("tries_in_handler", "leak", "try again only after its except block"),
        ("whole_pages", "too-large", "less"),
        ("cupy_tries_again", "cache", "free_all_blocks()"),
    ]:
        finding = found[ends[case]["pid"]]
        assert (case, ends[case]["status"], finding["shortage"]["cause"]) == (case, 3, cause)
        if cause != "leak":
            outcomes = {f["growth"]["outcome"] for f in rising if ends[case]["pid"] in f["pids"]}
            assert (case, outcomes) == (case, {"bounded"} if case == "filling_queue" else set())
        assert hint in finding["hint"]
        assert kinds(finding["shortage"]["memory"]).get("unexplained", 0) < 2 * MIB

    grown = {
        pid
        for finding in result.findings("growth")
        if finding["failing"]
        for pid in finding["pids"]
    }
    assert grown >= {ends["kept_models"]["pid"], ends["idle_models"]["pid"]}
    recordings = {process["pid"]: process["recording"] for process in result.report["processes"]}
    for case, holder in ("kept_losses", "history[*]"), ("idle_models", "candidates[*]"):
        text = cmt.cli("report", recordings[ends[case]["pid"]]).stdout
        assert_leak_is_told_in_short(text.splitlines())
        assert f"held by   {holder}" in text
    # The pile lies in the cache once Python has exited, and is not told of twice.
    text = cmt.cli("report", recordings[ends["kept_by_forward"]["pid"]]).stdout
    assert "reserved: a pool holds 16 MiB more" in text
    in_backward = found[ends["cap_in_backward"]["pid"]]
    assert in_backward["site"]["line"] == line_of(program, "fails in backward")
    # The batch is a variable's, and each of the three layers has saved its output.
    assert kinds(in_backward["shortage"]["memory"])["activations"] >= 3 * 64 * MIB
    assert "temporaries" not in kinds(found[ends["momentum"]["pid"]]["shortage"]["memory"])
    assert found[ends["slow_leak"]["pid"]]["shortage"]["cause_bytes"] < 100 * MIB
    assert found[ends["kept_errors"]["pid"]]["count"] == 2
    assert found[ends["cap"]["pid"]]["shortage"]["cap"] == pytest.approx(256 * MIB, abs=1)
    assert "+ 80 MiB is" in found[ends["whole_pages"]["pid"]]["shortage"]["explanation"]
    over_both = found[ends["over_cap_and_gpu"]["pid"]]["shortage"]
    assert over_both["missing_bytes"] > 2048 * MIB
    assert re.search(r"MiB over the .*, and [\d.]+ GiB over the cap", over_both["explanation"])
    [pool] = found[ends["fragmentation"]["pid"]]["shortage"]["memory"]["pools"]
    pin = pool["pins"][0]
    assert (pin["count"], pin["pinned_bytes"]) == (6, 6 * 124 * MIB)
    assert pin["caller"]["line"] == line_of(program, "pins")

    cured = cmt.run(frameworks, PROGRAMS / program, "cured", timeout=300)
    assert {end["status"] for end in json.loads(cured.stdout).values()} == {0}, cured.stderr
    # A search for a batch size is meant to fail until it has found one.
    left = {finding["pids"][0]: finding["count"] for finding in cured.findings("out-of-memory")}
    pids = {case: end["pid"] for case, end in json.loads(cured.stdout).items()}
    assert left == {pids["kept_errors"]: 1, pids["halved_batch"]: 3, pids["tries_in_handler"]: 1}, (
        cured.stderr
    )
    assert "PyTorch had to give back its cache" in cured.stderr
    assert "CuPy had to give back its cache" in cured.stderr
    assert "refused-call" not in cured.stderr
