"""The package, as programs use it."""

import json
import sys

import pytest

from support.build import REPO

# gpu.py only wraps allocation, so the blame falls on the scripts.
OWN_LINES = {"CUMEMTRACE_NOT_MINE": REPO / "tests/python/programs"}
EVERY_CALL = """
    import cumemtrace
    cumemtrace.mark("epoch", collect=True)
    cumemtrace.dump()
    cumemtrace.OptunaCallback()(None, None)
    with cumemtrace.keep(), cumemtrace.trial() as t:
        pass
    change = cumemtrace.snapshot() - cumemtrace.snapshot()
    print(cumemtrace.is_traced(), cumemtrace.totals().marks)
    print(t.unfreed, change, sep="\\n")
"""


@pytest.fixture
def printed(cmt, script):
    """What a traced script prints."""

    def run(source, **settings):
        result = cmt.run(*script(source), env=OWN_LINES, **settings)
        assert result.status == 0, result.stderr
        return result.stdout

    return run


def series(result):
    return {each["name"]: each["marks"] for each in result.report["processes"][0]["series"]}


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_untraced_it_does_nothing_and_warns_once(cmt, script, interpreter, version):
    result = cmt.untraced(interpreter(version), "-W", "always", script(EVERY_CALL)[1])
    assert result.stdout.startswith("False 0\n"), result.stderr
    assert (result.status, result.stdout.count("not measured")) == (0, 2)
    assert result.stderr.count("NotTracedWarning") == 1
    assert "script.py:2: NotTracedWarning" in result.stderr


def test_every_call_works_before_cuda_is_used(printed):
    assert printed(EVERY_CALL) == "True 3\nunfreed after trial: nothing\nchange: nothing\n"


def test_marks_give_rates_and_keep_excuses(cmt, script):
    program = script("""
        import cumemtrace, gpu
        kept = []
        for epoch in range(10):
            kept.append(gpu.Buffer(1000))
            with cumemtrace.keep():
                kept.append(gpu.Buffer(77))
            cumemtrace.mark(f"époque {epoch}")
        kept.clear()
    """)
    result = cmt.check(*program, env=OWN_LINES)
    growth = result.finding("growth")
    assert (growth["site"]["line"], growth["per_iteration"]["bytes"]) == (4, 1000)
    assert (result.status, series(result)) == (23, {"époque": 10})


def test_totals(printed):
    source = """
        import cumemtrace, gpu
        kept = gpu.Buffer(100)
        gpu.Buffer(900)
        now = cumemtrace.totals()
        print(now.blocks, now.bytes, now.peak_bytes, now.pool_bytes)
    """
    assert printed(source) == "1 100 1000 0\n"


def test_dump(cmt, script):
    program = script("""
        import cumemtrace, gpu
        kept = gpu.Buffer(100)
        cumemtrace.dump()
        input()
    """)
    cmt.start(*program, env=OWN_LINES).wait_for("script.py:2", "stderr")


def test_unfreed_is_what_the_trial_allocated_and_left_at_its_end(printed):
    source = """
        import cumemtrace, gpu
        earlier = [gpu.Buffer(1), gpu.Buffer(2)]
        with cumemtrace.trial("search") as t:
            kept = [gpu.Buffer(2048) for _ in range(3)]
            gpu.Buffer(5000)
            cycle = [gpu.Buffer(7000)]
            cycle.append(cycle)
            del cycle, earlier[0]
        kept = gpu.Buffer(9)
        [entry] = t.unfreed
        print(t.unfreed.count, t.unfreed.bytes, entry.site.line, entry.resource, t.overlapped)
        print(t.unfreed)
    """
    facts, headline, row, holder, _ = printed(source).splitlines()
    assert facts == "3 6144 4 device False"
    assert headline == "unfreed after search: 6 KiB in 3 blocks"
    assert row.startswith("  6 KiB  3 blocks  device, GPU 0  script.py:4 in ")
    assert row.endswith("kept = [gpu.Buffer(2048) for _ in range(3)]")
    assert holder.startswith("6 KiB held by kept[*], kept at script.py:4 in <module>")


def test_trial_that_raises_is_still_marked(printed):
    source = """
        import cumemtrace, gpu
        try:
            with cumemtrace.trial() as t:
                kept = gpu.Buffer(10)
                t.unfreed
        except RuntimeError as error:
            print(t.unfreed.bytes, cumemtrace.totals().marks, error)
    """
    assert printed(source).startswith("10 1 `unfreed` is known only after")


def test_trials_that_overlap_in_threads(printed):
    source = """
        import cumemtrace, gpu, threading
        together, kept, trials = threading.Barrier(2), [], {}
        def work(size, this_thread):
            with cumemtrace.trial(this_thread=this_thread) as trials[size]:
                together.wait()
                kept.append(gpu.Buffer(size))
                together.wait()
        other = threading.Thread(target=work, args=(100, True))
        other.start()
        work(20, False)
        other.join()
        print([(t.unfreed.bytes, t.overlapped) for _, t in sorted(trials.items())])
    """
    assert printed(source) == "[(120, True), (100, True)]\n"


def test_difference_of_snapshots(cmt, printed):
    source = """
        import cumemtrace, gpu
        first = cumemtrace.snapshot()
        steady = gpu.Buffer(1)
        gone = gpu.Buffer(300)
        before = cumemtrace.snapshot()
        gone = gpu.Buffer(2048)
        after = cumemtrace.snapshot()
        del gone
        change = after - before
        print(first.bytes, before.bytes, after.bytes, change.bytes)
        print([(entry.site.line, entry.count, entry.bytes) for entry in change])
        print(change)
    """
    lines = printed(source).splitlines()
    assert lines[:2] == ["0 301 2049 1748", "[(6, 1, 2048), (4, -1, -300)]"]
    assert lines[2] == "change: +1.7 KiB in +0 blocks"
    assert not list(cmt.folder.rglob("*.snapshot"))


def test_snapshot_counts_a_pools_blocks_and_not_its_segment(printed):
    source = """
        import ctypes, cumemtrace, gpu
        segment = gpu.Buffer(1 << 20)
        ctypes.CDLL(None).cumemtrace_pool_alloc(b"arena", segment.address, 512)
        print([(entry.pool, entry.bytes) for entry in cumemtrace.snapshot()])
    """
    assert printed(source) == "[('arena', 512)]\n"


def test_reserved_addresses_are_no_memory(printed):
    source = """
        import cumemtrace, gpu
        from ctypes import byref, c_uint64 as wide
        gpu.driver.cuMemAddressReserve(byref(wide()), wide(1 << 30), wide(0), wide(0), wide(0))
        now = cumemtrace.snapshot()
        print(now.bytes, now.count, [entry.resource for entry in now if entry.is_handle])
    """
    assert printed(source) == "0 0 ['address-range']\n"


def test_snapshot_leaves_the_main_reports_settings_alone(cmt, script):
    program = script("""
        import cumemtrace, gpu, os
        kept = gpu.Buffer(5)
        print(cumemtrace.snapshot().bytes, os.path.exists("main.json"))
    """)
    result = cmt.preload(*program, options={"output": "main.json", "exit-code": 9})
    assert result.stdout == "5 False\n", result.stderr


def test_users_text_stays_text_and_long_results_are_cut(printed):
    source = r"""
        import cumemtrace, gpu, json
        with cumemtrace.trial("<b>\x1b[2J\0\udcff") as t:
            kept = [eval(compile("gpu.Buffer(8)", f"/<i>{n}.py", "eval")) for n in range(25)]
        print(json.dumps([repr(t), t._repr_html_()]))
    """
    text, html = json.loads(printed(source))
    assert text.startswith(r"unfreed after <b>\x1b[2J\x00\udcff: 200 B in 25 blocks")
    assert text.splitlines()[21].split() == ["40", "B", "5", "more", "sites"]
    assert "&lt;i&gt;0.py:1" in html and "<i>" not in html and html.count("<b>") == 1


def test_line_of_a_notebooks_cell_is_shown(printed):
    source = """
        import cumemtrace, gpu, linecache
        cell = "kept = gpu.Buffer(8)"
        linecache.cache["/cells/7.py"] = len(cell), None, [cell], "/cells/7.py"  # as IPython does
        exec(compile(cell, "/cells/7.py", "exec"))
        print(cumemtrace.snapshot())
    """
    assert printed(source).endswith("7.py:1 in <module>  kept = gpu.Buffer(8)\n8 B held by kept\n")


def test_module_becomes_the_command(cmt, build):
    found = cmt.untraced(
        sys.executable, "-m", "cumemtrace", "--library-path", env={"PATH": build.cli.parent}
    )
    assert found.stdout.strip() == str(build.library)
    missing = cmt.untraced(sys.executable, "-m", "cumemtrace", env={"PATH": cmt.folder})
    assert missing.status == 125
    assert "not beside libcumemtrace.so, in this package or on PATH" in missing.stderr
