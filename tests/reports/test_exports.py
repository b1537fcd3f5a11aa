"""pprof, Perfetto and folded stacks: the real viewers read them, and find the report's totals."""

import re
import subprocess

import pytest

from reports import examples, trace_processor

TOTALS = {
    "alloc_objects": "total_count",
    "alloc_space": "total_bytes",
    "inuse_objects": "live_count",
    "inuse_space": "live_bytes",
    "peak_objects": "peak_count",
    "peak_space": "peak_bytes",
}


def pprof(profile, *options):
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", *options, profile]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def pprof_total(profile, kind, *options):
    unit = ["-unit=B"] if kind.endswith("space") else []
    text = pprof(profile, f"-sample_index={kind}", *unit, *options)
    return int(re.search(r"accounting for (\d+)", text)[1])


@pytest.mark.parametrize("example", [examples.everything, examples.tricky])
def test_pprof_totals(render, example):
    report = example()
    profile = render(report, "out.pb.gz")
    for kind, field in TOTALS.items():
        assert pprof_total(profile, kind) == examples.memory_total(report, field)


def test_pprof_labels_select(render):
    profile = render(examples.everything(), "out.pb.gz")
    assert pprof_total(profile, "inuse_space", "-tagfocus=resource=managed") == 1000
    assert pprof_total(profile, "inuse_space", "-tagfocus=rank=^1$") == 244096


def test_folded_totals(render):
    for report in examples.tricky(), examples.everything():
        lines = render(report, "out.folded").read_text().splitlines()
        total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
        assert total == examples.memory_total(report, "live_bytes")
        assert lines[0].count(";") == 6
    assert lines[0].startswith("rank 0;libc.so.6+0x2724a;main (main.cu:12);")
    assert lines[0].endswith(";Net::forward (net.cu:41);cudaMalloc 6000000")


def read_trace(browser, trace):
    faults, counters, slices = trace_processor.query(
        browser,
        trace,
        ("name, value", "from stats where severity != 'info' and value > 0"),
        (
            "pid, name, value",
            "from (select pid, t.name, value from counter c join process_counter_track t"
            " on track_id = t.id join process using (upid) order by c.id)",
        ),
        ("category, name, ts, dur, extract_arg(arg_set_id, 'args.bytes')", "from slice"),
    )
    assert faults == []
    return {(pid, name): value for pid, name, value in counters}, slices


def test_perfetto_has_counters_marks_and_findings(render, browser):
    report = examples.everything()
    last, slices = read_trace(browser, render(report, "out.trace.json"))
    for process in report["processes"]:
        for device in process["devices"]:
            name = f"GPU {device['device']} live bytes"
            assert last[process["pid"], name] == device["live_bytes"]
    assert last[4711, "pool torch on GPU 0 bytes"] == report["processes"][0]["pools"][0]["in_use"]
    assert ["mark", "epoch#3", 100_000_000, 100_000_000, None] in slices
    leaks = [size for _, name, _, _, size in slices if name == "leak at net.cu:41 in Net::forward"]
    assert sum(leaks) == report["findings"][0]["bytes"]

    assert [ts for _, name, ts, _, _ in slices if "out-of-memory" in name] == [350_000_000]


def test_perfetto_shows_users_text_as_text(render, browser):
    last, slices = read_trace(browser, render(examples.tricky(), "out.trace.json"))
    pools = [name for _, name in last if name.startswith(("pool", "site"))]
    named = [name for category, name, *_ in slices if category == "mark" or name.startswith("leak")]
    assert pools
    assert named
    for name in pools + named:
        assert examples.MARKUP in name
        assert name.isprintable()


def test_exports_of_a_real_run_agree_with_its_json(cmt, browser):
    outputs = ["-o", "run.pb.gz", "-o", "run.trace.json", "-o", "run.folded"]
    result = cmt.run(cmt.program("trainer"), options=outputs)
    leak, (process,) = result.finding("leak"), result.report["processes"]
    first_row = pprof(cmt.folder / "run.pb.gz", "-unit=B", "-lines").split("cum%\n")[1]
    assert first_row.split()[0] == f"{leak['bytes']}B"
    assert f"trainer.cu:{leak['site']['line']}" in first_row.splitlines()[0]
    allocated = examples.memory_total(result.report, "total_count")
    assert pprof_total(cmt.folder / "run.pb.gz", "alloc_objects") == allocated
    assert (cmt.folder / "run.folded").read_text().endswith(f";cudaMalloc {leak['bytes']}\n")
    last, slices = read_trace(browser, cmt.folder / "run.trace.json")
    assert last[process["pid"], "GPU 0 live bytes"] == leak["bytes"]
    assert sum(category == "mark" for category, *_ in slices) == len(process["series"][0]["rows"])
