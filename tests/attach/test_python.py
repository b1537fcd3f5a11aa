"""Python processes: attached from outside, or joined by cumemtrace.start()."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from attach.jobs import PROGRAMS, ask, findings, notices, report_of, serve_more, succeed
from support.build import REPO

REPLY_BYTES = 64 * 256 * 4


def holders(finding):
    return {holder["path"]: holder for holder in finding.get("held_by", ())}


def other_python(version):
    python = Path(os.environ.get("CMT_PYTHONS", REPO / ".deps/pythons"), version, "bin/python3")
    if not python.exists():
        pytest.skip(f"{python} is not installed")
    return python


def test_a_pytorch_server_gets_its_holder_and_rate(cmt, job, frameworks, keep):
    server = job(frameworks, PROGRAMS / "torch_server.py", word="served")
    untraced = ask(server, "digest()")
    began = time.monotonic()
    succeed(cmt, "attach", server.pid)
    serve_more(server, 2)
    report = report_of(cmt, "report", "--pid", server.pid)
    took = time.monotonic() - began
    text = succeed(cmt, "report", "--pid", server.pid).stdout
    keep(f"{took:.1f} s\n{text}")
    assert "held by server.replies[*]" in text.split("with no stack")[1]

    [growth] = findings(report, "growth")
    assert growth["per_iteration"]["bytes"] == pytest.approx(REPLY_BYTES, rel=0.02)
    assert holders(growth)["server.replies[*]"]["site"]["source"].endswith("# keeps")
    earlier = {}
    for finding in findings(report, "live"):
        earlier |= holders(finding) if finding.get("is_earlier") else {}
    assert earlier["server.replies[*]"]["count"] >= 100
    assert any(path.startswith("server.model") for path in earlier)
    assert "tracing began at" in notices(report)
    assert {notice["kind"] for notice in report["notices"]} == {"info", "unfinished"}

    assert ask(server, "digest()") == untraced
    events = int(ask(server, "device_events()"))
    assert events > 0 or not cmt.gpu
    succeed(cmt, "detach", server.pid)
    assert ask(server, "digest_without_tracer()") == untraced

    # A profiler has run by now, and a graph is being captured.
    server.send("capture()\n")
    server.wait_for("capturing")
    succeed(cmt, "attach", server.pid)
    assert ask(server, "") == "8.0" or not cmt.gpu
    serve_more(server, 2)
    again = report_of(cmt, "report", "--pid", server.pid)
    assert any("server.replies[*]" in holders(found) for found in findings(again, "growth"))
    result = server.finish()
    assert result.status == 0
    assert "cumemtrace" not in result.stderr


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_start_sees_a_frameworks_blocks(cmt, frameworks, framework, when):
    result = cmt.untraced(frameworks, PROGRAMS / "late_start.py", framework, when)
    assert result.status == 0, result.stderr
    facts = json.loads(result.stdout)
    [(size, source)] = facts["unfreed"]
    assert size == 8192
    assert "empty(" in source
    assert facts["held"] == {"weights[*]": 50 * 4096, "kept": 8192}
    assert facts["stackless"] == (50 * 4096 if when == "after" else 0)
    assert facts["in_use"] == [50 * 4096 + 8192] * 2
    assert facts["reserved"][0] == facts["reserved"][1]
    report = report_of(cmt, "report", *cmt.recordings())
    earlier = [finding["kind"] for finding in report["findings"] if finding.get("is_earlier")]
    assert set(earlier) <= {"retained"}
    assert report["verdict"] == "clean"


def test_many_tensors_are_listed_in_slices_and_all_found(cmt, frameworks):
    result = cmt.untraced(frameworks, PROGRAMS / "many_tensors.py")
    assert result.status == 0, result.stderr
    facts = json.loads(result.stdout)
    assert facts["most_in_a_slice"] < 0.05 * facts["objects"]
    assert facts["collects"] == [True, True]
    assert not facts["is_enabled"]  # The job switched the collector off meanwhile.
    assert facts["reserved"][0] == facts["reserved"][1]
    many = dict.fromkeys(["log[*]['wide']", "log[*]['tall']", "cache[*]"], 15000)
    assert facts["held"] == many | {"odd[*]": 20, "shared[*]": 20, "heir[0][0][0][0][0]": 1}
    [process] = report_of(cmt, "report", *cmt.recordings())["processes"]
    rows = process["devices"][0]["peak"]["parts"][0]["rows"]
    assert {(row["shape"], row["dtype"]) for row in rows if row["count"] == 15000} == {
        ("2x64", "float32"),
        ("64x2", "float32"),
        ("128", "int32"),
    }


STARTS_ITSELF = """
import cumemtrace, gpu, os
early = gpu.Buffer(1 << 20)
cumemtrace.start()
cumemtrace.start()
del early
kept = []
for _ in range(10):
    kept.append(gpu.Buffer(1000))
    cumemtrace.mark("epoch")
print("ready", flush=True)
input()
"""


def test_start_makes_marks_and_report_work(cmt, job):
    process = job(sys.executable, "-c", STARTS_ITSELF)
    [growth] = findings(report_of(cmt, "report", "--pid", process.pid), "growth")
    assert (growth["per_iteration"]["bytes"], growth["count"]) == (1000, 10)
    assert "traced already" in succeed(cmt, "attach", process.pid).stderr
    refused = cmt.cli("detach", process.pid)
    assert (refused.status, "stays traced" in refused.stderr) == (125, True)
    result = process.finish("\n")
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.simulator
@pytest.mark.parametrize("version", ["3.9", "3.14t"])
def test_other_versions_of_python_are_joined(cmt, job, version):
    process = job(other_python(version), "-c", STARTS_ITSELF)
    report = report_of(cmt, "report", "--pid", process.pid)
    assert "kept[*]" in holders(*findings(report, "growth"))
    assert "could not be listed" not in notices(report)
    assert process.finish("\n").status == 0


LIKE_CUPY = """
import cumemtrace, gc, gpu, sys, types
memory = sys.modules["cupy.cuda.memory"] = types.ModuleType("memory")
class PooledMemory:
    device_id, size = 0, 512
class MemoryPointer:
    def __init__(self, address):
        self.mem = PooledMemory()
        self.mem.ptr = address
memory.PooledMemory, memory.MemoryPointer = PooledMemory, MemoryPointer
context = gpu.Buffer(1000)
"""

FREEZES = """
frozen = [MemoryPointer(address) for address in (512, 1024)]
gc.freeze()
later = MemoryPointer(2048)
cumemtrace.start()
print(cumemtrace.totals().pool_bytes)
"""


DROPS_WHILE_LISTED = """
import collections, threading, weakref
many = collections.deque(MemoryPointer(512 * number) for number in range(1, 50000))
survivors, is_starting = [], True
def replace():
    while is_starting:
        reference = weakref.ref(many.popleft())
        survivors.append(reference() is not None)
        many.append(MemoryPointer(1 << 40))
sys.setswitchinterval(0.0001)
thread = threading.Thread(target=replace)
thread.start()
cumemtrace.start()
is_starting = False
thread.join()
print(any(survivors))
"""


@pytest.mark.simulator
def test_listing_keeps_no_pointer_that_the_job_has_dropped(cmt):
    result = cmt.untraced(sys.executable, "-c", LIKE_CUPY + DROPS_WHILE_LISTED)
    assert result.stdout == "False\n", result.stderr


@pytest.mark.simulator
@pytest.mark.parametrize("version", ["3.9", "3.12", "3.13", "3.14", "3.14t", "3.15"])
def test_frozen_pointers_are_found_in_each_version_of_python(cmt, version):
    result = cmt.untraced(other_python(version), "-c", LIKE_CUPY + FREEZES)
    is_noted = "before gc.freeze()" in notices(report_of(cmt, "report", *cmt.recordings()))
    expected = ("512\n", True) if version.endswith("t") else (f"{3 * 512}\n", False)
    assert (result.stdout, is_noted) == expected, result.stderr


def test_a_long_listing_is_waited_for_and_not_taken_for_a_kept_gil(cmt):
    source = """
import cumemtrace, gpu, sys, time, types
block = {"state": "active_allocated", "address": 512, "size": 512}
segment = {"device": 0, "is_expandable": True, "blocks": [block]}
sys.modules["torch.cuda"] = types.SimpleNamespace(
    is_initialized=lambda: True,
    get_allocator_backend=lambda: "native",
    memory_snapshot=lambda: time.sleep(5.3) or [segment],
)
context = gpu.Buffer(1000)
cumemtrace.start()
print(cumemtrace.totals().pool_bytes)
"""
    assert cmt.untraced(sys.executable, "-c", source).stdout == "512\n"
    assert "GIL" not in notices(report_of(cmt, "report", *cmt.recordings()))


def test_a_thread_that_takes_the_gil_back_at_once_does_not_starve_the_tracer(cmt, job):
    # On one core and with no turn forced, a waiting thread hardly ever finds the GIL free.
    source = """
import ctypes, gpu, os, sys
context = gpu.Buffer(1000)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
sys.setswitchinterval(1000)
let_go = ctypes.CDLL(None).abs
print("ready", flush=True)
while True:
    let_go(sum(range(1000000)) % 2)
"""
    spinner = job(sys.executable, "-c", source)
    succeed(cmt, "attach", spinner.pid)
    said = notices(report_of(cmt, "report", "--pid", spinner.pid))
    assert "GIL" not in said
    assert "took long to list" not in said


@pytest.mark.parametrize("evicts", [True, False])
def test_a_large_cache_only_fails_if_nothing_leaves_it(cmt, job, evicts):
    pytest.importorskip("cupy")
    source = f"""
import cupy, select, sys
input("ready")
for _ in range(2):
    cache = None
    cache = {{key: cupy.empty(512, "uint8") for key in range(1000)}}
input("filled")
for key in range(10**6):
    {"del cache[key]" if evicts else ""}
    cache[key + 1000] = cupy.empty(512, "uint8")
    if key % 20 == 0:
        print("served", flush=True)
    select.select([], [], [], 0.005)
"""
    (cmt.folder / "cache.py").write_text(source)
    process = job(sys.executable, "cache.py")
    # What one attach has seen allocated is earlier memory to the next.
    succeed(cmt, "attach", process.pid)
    process.send("\n")
    process.wait_for("filled")
    succeed(cmt, "detach", process.pid)
    succeed(cmt, "attach", process.pid)
    process.send("\n")
    serve_more(process, 4)
    [rise] = findings(report_of(cmt, "report", "--pid", process.pid), "growth")
    assert rise["failing"] != evicts
    assert ("taking their places" in rise["growth"].get("doubt", "")) == evicts


def test_start_does_nothing_under_the_preload(cmt):
    result = cmt.run(sys.executable, "-c", STARTS_ITSELF, stdin="\n")
    [process] = result.report["processes"]
    assert not process.get("joined_late")


def test_start_takes_over_an_attach(cmt, job):
    source = """
import cumemtrace, gpu
print("ready", flush=True)
input()
cumemtrace.start()
with cumemtrace.trial() as trial:
    kept = gpu.Buffer(1000)
print(trial.unfreed.bytes)
"""
    process = job(sys.executable, "-c", source)
    succeed(cmt, "attach", process.pid)
    assert process.finish("\n").stdout == "ready\n1000\n"
    assert len(cmt.recordings()) == 1


def test_a_worker_that_is_forked_after_start_is_traced(cmt):
    source = """
import cumemtrace, os
cumemtrace.start()
if os.fork() == 0:
    import gpu
    with cumemtrace.trial() as trial:
        kept = gpu.Buffer(1000)
    print(trial.unfreed.bytes)
else:
    os.wait()
"""
    assert cmt.untraced(sys.executable, "-c", source).stdout == "1000\n"


@pytest.mark.parametrize(
    "check",
    [
        "not t.unfreed",
        "t.unfreed.bytes == 0",
        "list(t.unfreed) == []",
        "not cumemtrace.snapshot() - cumemtrace.snapshot()",
        "cumemtrace.start() or not cumemtrace.snapshot() - before",
    ],
)
def test_no_assertion_holds_unmeasured(cmt, check):
    source = f"""
import cumemtrace
before = cumemtrace.snapshot()
with cumemtrace.trial() as t:
    pass
assert {check}
"""
    result = cmt.untraced(sys.executable, "-c", source)
    assert result.status == 1
    assert "NotTracedError: nothing was measured" in result.stderr


def test_start_says_why_it_cannot(cmt):
    source = "import cumemtrace; cumemtrace.start()"
    result = cmt.untraced(sys.executable, "-c", source, env={"CUMEMTRACE_DIR": "/dev/null/x"})
    assert "NotTracedError: cumemtrace cannot trace this process: cannot keep" in result.stderr
    result = cmt.untraced(sys.executable, "-c", source, env={"PATH": cmt.folder})
    assert "NotTracedError: cumemtrace cannot load its tracer" in result.stderr
