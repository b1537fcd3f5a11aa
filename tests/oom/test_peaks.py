"""What a peak is made of, the gate on it, and how two peaks differ."""

import json

import pytest

from oom.breakdowns import MIB, PROGRAMS, by_function, kinds, line_of, rows

GIB = 1 << 30


def run(cmt, *arguments, **settings):
    return cmt.run(cmt.program("oom_peaks"), *arguments, **settings)


def peak_of(result, device=0):
    [process] = result.report["processes"]
    return process["devices"][device]["peak"]


@pytest.mark.parametrize("shape", ["train", "killed"])
def test_native_peak_is_named_by_the_callers_of_the_wrappers(cmt, shape):
    result = run(cmt, shape, "3", options=["-v"])
    assert by_function(peak_of(result)) == {"make_embedding": 40 * MIB, "make_scores": 30 * MIB}
    assert "40 MiB  1 block  peaks.c:" in result.stderr


@pytest.mark.simulator
def test_each_device_has_its_own_peak(cmt):
    result = run(cmt, "devices", options=["--sim-devices", "2"])
    assert by_function(peak_of(result, 0)) == {"make_scores": 90 * MIB}
    assert by_function(peak_of(result, 1)) == {"make_embedding": 40 * MIB}
    assert result.report["processes"][0]["peak_bytes"] == 114 * MIB


def test_leaked_contexts_count_towards_the_peak(cmt):
    result = run(cmt, "contexts", "3")
    peak = peak_of(result)
    [row] = rows(peak, "contexts")
    assert (row["count"], row["site"]["function"]) == (3, "leak_contexts")
    assert row["bytes"] == result.report["processes"][0]["peak_bytes"] > 3 * 200 * MIB
    assert "further contexts" in result.stderr


def test_refused_frees_leave_a_block_in_the_peak_once(cmt):
    peak = peak_of(run(cmt, "refused", "5000"))
    assert by_function(peak) == {"make_embedding": 40 * MIB, "make_checkpoint": 24 * MIB}
    assert cmt.recordings()[0].stat().st_size < 5000 * 200


def test_pinning_blocks_and_their_line(cmt):
    [pool] = peak_of(run(cmt, "scatter", "40"))["pools"]
    size = 64 << 10
    assert (pool["reserved"], pool["empty"], pool["largest_gap"]) == (40 * size, 10 * size, size)
    [pin] = pool["pins"]
    assert (pin["count"], pin["pinned_bytes"]) == (20, 20 * size * 15 // 16)
    assert pin["site"]["line"] == line_of("peaks.c", "pins")
    pinned = [segment["used"] for segment in pool["segments"] if "pin" in segment]
    assert pinned == [[size // 2, size // 16]] * 20


def check(cmt, limit, *options):
    return cmt.check(
        cmt.program("oom_peaks"), "train", "3", options=["--max-peak", limit, *options]
    )


def test_max_peak_fails_only_above_the_limit(cmt):
    assert check(cmt, "70M").status == 0
    result = check(cmt, str(70 * MIB - 1))
    finding = result.finding("peak")
    assert (result.status, finding["bytes"], finding["limit"]) == (23, 70 * MIB, 70 * MIB - 1)
    assert "live at the peak, 70 MiB" in result.stderr
    assert "FAILED: 1 peak over its limit" in result.stderr


def test_a_limit_of_zero_is_a_limit(cmt):
    assert check(cmt, "0").status == 23


POOL_ROUNDING = 32 * MIB


def over_budget(cmt, *arguments):
    options = ["--max-peak", "4G", *([] if cmt.gpu else ["--sim-memory", "8G"])]
    return cmt.check(cmt.program("oom_budget"), *arguments, options=options)


@pytest.mark.parametrize("way", ["kept", "eager-query", "named", "current", "graph"])
def test_drivers_cache_is_in_the_peak_and_in_its_gate(cmt, way):
    result = over_budget(cmt, way)
    assert (result.status, result.finding("peak")["bytes"]) == (23, 6 * GIB)
    assert kinds(peak_of(result)) == {"blocks": 3 * GIB, "cache": 3 * GIB}
    assert "3 GiB  cudaMallocAsync's cache" in result.stderr
    assert "Peak 6 GiB." in result.stderr


@pytest.mark.parametrize(
    ("way", "pools"), [("named-async", 2), ("current-async", 2), ("graph-async", 2), ("orphan", 1)]
)
def test_one_pool_does_not_use_the_cache_of_another(cmt, way, pools):
    result = over_budget(cmt, way)
    assert result.status == 23
    assert kinds(peak_of(result)) == {"blocks": 3 * GIB, "cache": 3 * GIB - pools * POOL_ROUNDING}


@pytest.mark.parametrize(
    "way",
    [
        "eager",
        "eager-event",
        "eager-plainly",
        "lowered",
        "trimmed",
        "async",
        "named-eager",
        "named-trimmed",
        "named-destroyed",
        "current-destroyed",
        "graph-trimmed",
    ],
)
def test_cache_that_is_gone_or_in_use_again_does_not_count(cmt, way):
    result = over_budget(cmt, way)
    assert (result.status, kinds(peak_of(result))) == (0, {"blocks": 3 * GIB})


@pytest.mark.simulator
@pytest.mark.parametrize(("way", "needed"), [("failure", 9 * GIB), ("negative", 2**63 - 1)])
def test_max_peak_counts_a_fatal_request(cmt, way, needed):
    result = over_budget(cmt, way)
    finding = result.finding("peak")
    assert (result.status, finding["bytes"]) == (23, needed)
    assert finding["notes"][0].endswith("the peak before it was 3 GiB")


@pytest.mark.simulator
def test_max_peak_counts_the_fatal_requests_of_ranks_on_different_devices(cmt):
    ranks = 'for rank in 0 1; do RANK=$rank "$0" failure; done'
    options = ["--sim-memory", "8G", "--sim-devices", "2", "--max-peak", "4G"]
    finding = cmt.check("sh", "-c", ranks, cmt.program("oom_budget"), options=options).finding(
        "peak"
    )
    assert (finding["ranks"], finding["bytes"]) == ([0, 1], 9 * GIB)


def test_nothing_but_a_higher_limit_accepts_a_peak(cmt):
    (cmt.folder / "all.supp").write_text("peak:*\n")
    assert check(cmt, "64M", "--suppressions", "all.supp", "--fail-on", "leak").status == 23
    assert check(cmt, "64M", "--baseline", "known", "--update-baseline").status == 23
    assert "make_embedding" not in (cmt.folder / "known").read_text()
    assert check(cmt, "64M", "--baseline", "known", "-o", "over.json").status == 23
    for limit, count in ("60M", 1), ("80M", 0):
        judged = cmt.cli("report", "--format", "json", "--max-peak", limit, "over.json")
        assert len(json.loads(judged.stdout)["findings"]) == count


def test_diff_explains_a_change_of_peak_by_site(cmt):
    for batch in "3", "8":
        run(cmt, "train", batch, options=["-o", f"{batch}.json"])
    text = cmt.cli("diff", "3.json", "8.json").stdout
    assert "the peak went from 70 MiB to 120 MiB (+50 MiB)" in text
    [line] = [line for line in text.splitlines() if "make_" in line]
    assert "+50 MiB  30 MiB to 80 MiB" in line
    assert line.endswith("in make_scores")
    assert "peak" not in cmt.cli("diff", "3.json", "3.json").stdout


def test_rank_with_the_highest_peak_and_what_it_alone_holds(cmt):
    ranks = 'for rank in 0 1 2; do RANK=$rank "$0" train 3; done'
    result = cmt.check("sh", "-c", ranks, cmt.program("oom_peaks"), options=["--max-peak", "80M"])
    assert result.finding("peak")["ranks"] == [1]
    _, rest = result.stderr.split(
        "rank 1 peaks highest, at 94 MiB, which is 24 MiB above rank 0:\n"
    )
    [row] = rest.split("\n\n")[0].splitlines()
    assert "24 MiB  that it alone holds" in row
    assert row.endswith("in make_checkpoint")


def test_transformer_with_adamw_has_pytorchs_own_sums(cmt, frameworks, keep):
    result = cmt.run(frameworks, PROGRAMS / "torch_peaks.py", timeout=300)
    keep(result.stderr)
    processes = {process["pid"]: process for process in result.report["processes"]}
    runs = {run["name"]: run for run in map(json.loads, result.stdout.splitlines())}
    assert len(runs) == 5
    for name, trained in runs.items():
        [device] = processes[trained["pid"]]["devices"]
        trained["peak"] = device["peak"]
        sums = kinds(device["peak"])
        assert device["peak"]["bytes"] == device["peak_bytes"], name
        assert {kind: sums.get(kind) for kind in trained["sums"]} == trained["sums"], name
        assert sums.get("unexplained", 0) <= device["peak_bytes"] / 100, name

    def forms(name, kind):
        return {
            (row.get("module"), row.get("shape"), row.get("dtype"), row["count"])
            for row in rows(runs[name]["peak"], kind)
        }

    mlp = "model.model.layers[*].mlp"
    assert (mlp, "1401x200", "float32", 6) in forms("killed", "parameters")
    assert (mlp, "1401x200", "float32", 6) in forms("late peak", "gradients")
    assert (mlp, "1401x200", "float32", 12) in forms("one step", "optimizer-state")
    assert (mlp, "256x16x1401", "float32", 9) in forms("large batch", "activations")
    assert runs["large batch"]["peak"]["parts"][0]["kind"] == "activations"

    for name in "killed", "large batch":
        cmt.cli("report", "-o", f"{name}.json", processes[runs[name]["pid"]]["recording"])
    first = cmt.cli("diff", "killed.json", "large batch.json").stdout.split("by kind:\n")[1]
    assert f"saved activations in {mlp}" in first.split("by site:")[0]


def test_tensors_in_a_crowd_keep_their_own_shapes_and_dtypes(cmt, frameworks):
    """All have one stack and 512 bytes. The odd ones stand singly among the others."""
    script = """if True:
        import torch
        usual = (16, 8), torch.float32
        odd = [((8, 16), torch.float32), ((16, 8), torch.int32), ((128,), torch.float32),
               ((1, 1, 1, 1, 16, 8), torch.float32), ((1, 1, 1, 1, 8, 16), torch.float32)]
        forms = [usual] * 3000 + [form for one in odd * 10 for form in [one] + [usual] * 20]
        kept = [torch.empty(shape, dtype=dtype, device="cuda") for shape, dtype in forms]
    """
    result = cmt.run(frameworks, "-c", script)
    [device] = result.report["processes"][0]["devices"]
    counts = {(row["shape"], row["dtype"]): row["count"] for row in rows(device["peak"], "tensors")}
    assert counts == {
        ("16x8", "float32"): 4000,
        ("8x16", "float32"): 10,
        ("16x8", "int32"): 10,
        ("128", "float32"): 10,
        ("1x1x1x1x16x8", "float32"): 10,
        ("1x1x1x1x8x16", "float32"): 10,
    }
