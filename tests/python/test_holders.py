"""Who holds the memory, with nothing but ctypes: the paths, the moments, and no harm."""

import json
import signal
import sys
import textwrap

import pytest

from python.holders import PROGRAMS, STRESS_RUNS, all_holders, marked, path_and_line
from python.stages import VERSIONS
from support.process import wait_until

SERVER = """
    import gpu, sys
    def serve():
        weights = gpu.Buffer(1000)
        print("ready", flush=True)
        sys.stdin.readline()
    serve()
"""
LEAK = """
    import gpu
    def train():
        kept = []
        for step in range(100):
            buffer = gpu.Buffer(4096)
            kept.append(buffer)
        {end}
    train()
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_each_way_to_keep_a_buffer_gets_its_path_and_line(cmt, interpreter, version):
    program = PROGRAMS / "kept_buffers.py"
    result = cmt.run(interpreter(version), program)
    assert result.status == 0, result.stderr
    found = {}
    for holder in all_holders(result.findings()):
        found.setdefault(str(holder["bytes"] // holder["count"]), path_and_line(holder))
    assert found == marked(program)
    holders = {holder["path"]: holder for holder in all_holders(result.findings())}
    assert holders["failures[*]"]["through"] == "exception"
    assert "itertools.cycle keeps" in holders["endless[*]"]["hint"]


@pytest.mark.parametrize("version", VERSIONS)
def test_walks_at_random_moments_change_nothing(cmt, interpreter, version):
    command = interpreter(version), PROGRAMS / "walked_threads.py"
    untraced = cmt.untraced(*command)
    assert untraced.stdout.endswith(" [] False\n0\n"), untraced.stdout + untraced.stderr
    for _ in range(STRESS_RUNS):
        traced = cmt.run(*command, options=["--quiet"])
        assert (traced.status, traced.stdout) == (0, untraced.stdout), traced.stderr
        assert traced.report["processes"][0]["walks"]["count"]


def test_program_that_does_not_grow_is_not_walked(cmt, script):
    source = """
        import gpu
        weights = [gpu.Buffer(100) for _ in range(8)]
        for step in range(2000):
            activations = [gpu.Buffer(200) for _ in weights]
    """
    assert "walks" not in cmt.check(*script(source)).report["processes"][0]


def test_local_is_named_after_a_kill(cmt, script):
    result = cmt.run(*script(LEAK.format(end="import os; os.kill(os.getpid(), 9)")))
    holder = result.finding("growth")["held_by"][0]
    assert (*path_and_line(holder), holder["function"]) == ("kept[*]", 6, "train")
    assert holder["count"] > 60


@pytest.mark.parametrize(
    ("end", "line"),
    [("return kept", 6), ("return handed(kept)", 6), ("saved.extend(kept); return saved", 7)],
)
def test_local_that_is_returned_keeps_its_line(cmt, script, end, line):
    source = LEAK.format(end=end).replace(
        "    train()", "    saved, handed = [], tuple; saved = train()"
    )
    holder = all_holders(cmt.check(*script(source)).findings())[0]
    assert path_and_line(holder) == ("saved[*]", line)


@pytest.mark.parametrize(
    ("name", "first_line", "encoding", "newline"),
    [
        ("größen_结果", "", "utf-8-sig", "\r\n"),
        ("kept", "# A comment.", "utf-8", "\r"),
        ("größen", "# -*- coding: latin-1 -*-", "latin-1", "\n"),
        ("cœur", "# vim: set fileencoding=cp1252 :", "cp1252", "\r\n"),
    ],
)
def test_source_as_editors_save_it(cmt, name, first_line, encoding, newline):
    source = textwrap.dedent(LEAK.format(end="import os; os._exit(0)")).replace("kept", name)
    source = first_line + source.replace("    ", "\t").replace("= gpu", "= \\\ngpu")
    (cmt.folder / "übung.py").write_text(source, encoding, newline=newline)
    holder = all_holders(cmt.check(sys.executable, "übung.py").findings())[0]
    assert path_and_line(holder) == (f"{name}[*]", 8)
    assert holder["site"]["source"].startswith(f"{name}.append(")


@pytest.mark.parametrize("version", VERSIONS)
def test_locals_that_an_uncaught_error_has_unwound_keep_their_names(
    cmt, interpreter, script, version
):
    source = """
        import gpu
        def load(kept):
            loaded = []
            for step in range(100):
                loaded.append(gpu.Buffer(512))
                kept.append(gpu.Buffer(4096))
            raise KeyError
        def train():
            kept = []
            try:
                load(kept)
            except KeyError as error:
                raise ValueError from error
        train()
    """
    result = cmt.run(interpreter(version), script(source)[1])
    holders = all_holders(result.findings())
    assert [(*path_and_line(one), one.get("function"), one["count"]) for one in holders] == [
        ("kept[*]", 6, "train", 100),
        ("loaded[*]", 5, "load", 100),
    ]


def test_last_error_is_the_holder_in_a_program_that_goes_on(cmt, script):
    source = """
        import code, gpu, sys
        def cell():
            weights = gpu.Buffer(1000)
            raise ValueError
        code.InteractiveInterpreter({"cell": cell}).runsource("cell()")
        print("ready", flush=True)
        sys.stdin.readline()
    """
    server = cmt.start(*script(source))
    server.wait_for("ready")
    report = json.loads(cmt.cli("report", "--pid", server.pid, "--format", "json").stdout)
    [holder] = all_holders(report["findings"])
    assert holder["path"].startswith("sys.last_")
    assert server.finish().status == 0


@pytest.mark.parametrize(
    "end", ["pass", "raise ValueError", "import os; os._exit(0)", "import multiprocessing"]
)
@pytest.mark.parametrize(
    "runner",
    [
        ["-c", "import runpy; runpy.run_path('job/__main__.py', run_name='__main__')"],
        ["-c", "import runpy; names = runpy.run_path('job/__main__.py')"],
        ["-m", "job"],
        ["-m", "cProfile", "-o", "profile", "job/__main__.py"],
        ["-m", "pdb", "-c", "continue", "-c", "quit", "job/__main__.py"],
    ],
    ids=["run_path", "kept run_path", "package", "cProfile", "pdb"],
)
def test_global_of_a_script_is_named_whatever_runs_it(cmt, script, runner, end):
    source = f"""
        import gpu
        class Log:
            def __init__(self):
                self.seen = []
            def note(self):
                self.seen.append(gpu.Buffer(512))
        kept, log = [], Log()
        for step in range(100):
            kept.append(gpu.Buffer(4096))
            log.note()
        {end}
    """
    (cmt.folder / "job").mkdir()
    python, _ = script(source, "job/__main__.py")
    holders = all_holders(cmt.run(python, *runner).findings())[:2]
    assert [(*path_and_line(one), one["through"]) for one in holders] == [
        ("kept[*]", 9, "reference"),
        ("log.seen[*]", 6, "reference"),
    ]


def test_list_that_keeps_many_runs_of_a_script_is_their_holder(cmt, script):
    script("import gpu\nweights = gpu.Buffer(4096)", "trial.py")
    source = """
        import runpy
        results = []
        for trial in range(100):
            results.append(runpy.run_path("trial.py"))
    """
    holder = all_holders(cmt.check(*script(source)).findings())[0]
    assert path_and_line(holder) == ("results[*]['weights']", 4)


def test_reports_lead_to_the_line_that_keeps(cmt, script):
    result = cmt.check(*script(LEAK.format(end="global saved; saved = kept")))
    assert "held by   saved[*]" in result.stderr
    result = cmt.check(*script(LEAK.format(end="import os; os._exit(0)")))
    assert "held by   kept[*] in train()" in result.stderr
    assert "kept at   script.py:6   kept.append(buffer)" in result.stderr
    [saved] = result.report_paths
    assert "file=script.py,line=6," in cmt.cli("report", "--format", "github", saved).stdout
    assert 'line="6"' in cmt.cli("report", "--format", "junit", saved).stdout
    sarif = json.loads(cmt.cli("report", "--format", "sarif", saved).stdout)
    [location] = sarif["runs"][0]["results"][0]["locations"]
    assert location["physicalLocation"]["region"]["startLine"] == 6


def test_report_on_a_process_asks_it_while_its_main_thread_is_blocked(cmt, script):
    server = cmt.start(*script(SERVER))
    server.wait_for("ready")
    report = json.loads(cmt.cli("report", "--pid", server.pid, "--format", "json").stdout)
    [holder] = all_holders(report["findings"])
    assert (holder["path"], holder["function"], holder["bytes"]) == ("weights", "serve", 1000)
    assert server.finish().status == 0


@pytest.mark.parametrize("how", ["preload", "run"])
def test_dump_names_the_holders(cmt, script, how):
    options = {"output": "dump.json"} if how == "preload" else ["-o", "dump.json"]
    server = cmt.start(*script(SERVER), how=how, options=options)
    server.wait_for("ready")
    server.signal(signal.SIGUSR1)
    dumps = wait_until(lambda: list(cmt.folder.glob("dump*.json")), lambda: "no dump")
    assert all_holders(json.loads(dumps[0].read_text())["findings"])[0]["path"] == "weights"


def test_sleeping_thread_takes_no_signal_and_keeps_no_process_alive(cmt, script):
    if cmt.gpu:
        pytest.skip("the driver's own threads would take the signal and outlive the main one")
    source = """
        import ctypes, gpu, os, signal, time
        weights = gpu.Buffer(1000)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.1)
        print(signal.sigwait([signal.SIGTERM]).name, flush=True)
        ctypes.CDLL(None).pthread_exit(None)
    """
    result = cmt.run(*script(source))
    assert (result.status, result.stdout) == (0, "SIGTERM\n"), result.stderr


def test_process_whose_gil_is_stuck_is_still_reported(cmt, script):
    source = """
        import ctypes, gpu
        weights = gpu.Buffer(1000)
        print("ready", flush=True)
        ctypes.PyDLL(None).getchar()
    """
    server = cmt.start(*script(source))
    server.wait_for("ready")
    report = json.loads(cmt.cli("report", "--pid", server.pid, "--format", "json").stdout)
    assert report["processes"][0]["live_bytes"] == 1000
    assert server.finish().status == 0


@pytest.mark.parametrize(
    ("keep", "fails"),
    [
        ("recent.append(gpu.Buffer(4096))", False),
        ("table(step)", False),
        ("recent.append(gpu.Buffer(4096)); batch = list(recent)[-8:]", False),
        ("recent.append(gpu.Buffer(4096)); kept += [recent[-1]] * (step % 4 == 0)", True),
        ("recent.append(gpu.Buffer(4096)); kept.append(recent[-1])", True),
        ("small.append([gpu.Buffer(4096), small[-1] if small else None])", True),
    ],
)
def test_only_a_bound_that_holds_excuses_growth(cmt, script, keep, fails):
    source = f"""
        import collections, functools, gpu
        recent, small = collections.deque(maxlen=1000), collections.deque(maxlen=10)
        kept = []
        @functools.lru_cache(maxsize=1000)
        def table(step):
            return gpu.Buffer(4096)
        for step in range(200):
            {keep}
    """
    result = cmt.check(*script(source))
    assert result.status == (23 if fails else 0), result.stderr
    assert fails or result.finding("growth")["held_by"][0]["bound"] == 1000


def test_every_entry_of_a_large_shuffled_container_is_searched(cmt, script):
    source = """
        import gpu, random
        samples = [[gpu.Buffer(64) if number % 100 == 0 else None] for number in range(20000)]
        random.shuffle(samples)
    """
    [holder] = all_holders(cmt.run(*script(source)).findings())
    assert (holder["path"], holder["count"]) == ("samples[*]", 200)


def test_list_that_is_still_being_built(cmt, script):
    source = """
        import gpu
        print(len([gpu.Buffer(4096) for _ in range(100)]))
    """
    holders = all_holders(cmt.run(*script(source)).findings())
    assert [(one["path"], one["through"]) for one in holders] == [("<list>[*]", "unnamed")]


def test_name_in_another_module_is_kept_by_a_line_of_a_third(cmt, script):
    script("items = []", "store.py")
    script("import store\n\ndef put(item):\n    store.items.append(item)\n", "helpers.py")
    source = """
        import gpu, helpers
        items = []
        for step in range(100):
            items.append(str(step) + "!")
            helpers.put(gpu.Buffer(4096))
    """
    [holder] = all_holders(cmt.check(*script(source)).findings())
    assert path_and_line(holder) == ("store.items[*]", 4)
    assert holder["site"]["file"] == str(cmt.folder / "helpers.py")
