"""The pytest plugin, on test suites of its own."""

import sys
from xml.etree import ElementTree

import pytest

from support.build import REPO

PYTEST = [sys.executable, "-m", "pytest", "-p", "cumemtrace.pytest_plugin", "--junitxml=out.xml"]
ENV = {"CUMEMTRACE_NOT_MINE": REPO / "tests/python/programs", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
SUITE = """
    import collections, functools, unittest
    import cumemtrace, gpu, pytest

    kept, runs = [], []

    def test_leaks():
        kept.append(gpu.Buffer(4096))

    def test_frees():
        runs.append("frees")
        gpu.Buffer(100)

    @functools.lru_cache
    def workspace():
        return gpu.Buffer(1 << 20)

    def test_fills_a_cache():
        workspace()

    def test_fills_a_bounded_queue(recent=collections.deque(maxlen=100)):
        recent.append(gpu.Buffer(100))

    def test_replaces_its_result():
        test_replaces_its_result.latest = gpu.Buffer(10 + len(runs))

    def test_leaves_a_cycle():
        cycle = [gpu.Buffer(100)]
        cycle.append(cycle)

    def test_keeps_on_purpose():
        with cumemtrace.keep():
            kept.append(gpu.Buffer(100))

    @pytest.mark.cumemtrace(max_leak="1 kb")
    @pytest.mark.parametrize("size", [1024, 1025])
    def test_limit(size):
        kept.append(gpu.Buffer(size))

    @pytest.mark.cumemtrace(skip=True)
    def test_unchecked():
        runs.append("unchecked")
        kept.append(gpu.Buffer(100))

    def test_runs_only_once():
        assert "once" not in runs
        runs.append("once")
        kept.append(gpu.Buffer(100))

    def test_fails_by_itself():
        kept.append(gpu.Buffer(100))
        assert not kept

    @pytest.fixture
    def leaky_fixture():
        gpu.allocate(64)

    def test_with_leaky_fixture(leaky_fixture, tmp_path, capsys, caplog):
        (tmp_path / "fresh").mkdir()

    class Case(unittest.TestCase):
        def test_method_leaks(self):
            kept.append(gpu.Buffer(8))

    def test_clean_tests_ran_once():
        assert runs.count("frees") == runs.count("unchecked") == 1

    @pytest.fixture(scope="module")
    def model():
        runs.append("model")
        yield gpu.Buffer(1 << 20)
        print("model made", runs.count("model"), "time", file=open("model.txt", "w"))

    def test_makes_wide_fixture(model):
        pass

    def test_leaks_as_wide_fixture_ends(model):
        kept.append(gpu.Buffer(16))
"""
FAILING = {
    "test_leaks",
    "test_limit[1025]",
    "test_fails_by_itself",
    "test_with_leaky_fixture",
    "test_method_leaks",
    "test_leaks_as_wide_fixture_ends",
}


def failures(cmt):
    cases = ElementTree.parse(cmt.folder / "out.xml").iter("testcase")
    return {case.get("name"): case[0].text for case in cases if len(case)}


def test_finds_the_leaking_tests(cmt, script):
    script(SUITE, "test_suite.py")
    result = cmt.run(*PYTEST, "--cumemtrace", "-v", env=ENV)
    failed = failures(cmt)
    assert (result.status, set(failed)) == (1, FAILING), result.stdout
    assert "leaked in each run: 4 KiB in 1 block" in failed["test_leaks"]
    assert "test_suite.py:7 in test_leaks" in failed["test_leaks"]
    assert "4 KiB held by test_suite.kept[*], kept at test_suite.py:7" in failed["test_leaks"]
    assert "The limit is 1 KiB." in failed["test_limit[1025]"]
    assert "cumemtrace:" not in failed["test_fails_by_itself"]
    assert "test_fills_a_cache keeps memory on first use only" in result.stdout
    assert "test_runs_only_once not judged" in result.stdout
    assert (cmt.folder / "model.txt").read_text() == "model made 1 time\n"


def test_starts_the_tracer_itself_and_works_with_xdist(cmt, script, build):
    pytest.importorskip("xdist")
    script(SUITE, "test_suite.py")
    env = {**ENV, "PATH": build.cli.parent, "CUMEMTRACE_SIMULATE": int(not cmt.gpu)}
    chosen = ["-k", "test_limit or test_frees", "-p", "xdist.plugin", "-n", "2"]
    result = cmt.untraced(*PYTEST, "--cumemtrace", *chosen, env=env)
    assert (result.status, set(failures(cmt))) == (1, {"test_limit[1025]"}), result.stderr
    assert "tests that used CUDA: 3; leaking: 1" in result.stdout


def test_works_with_rerunfailures(cmt, script):
    pytest.importorskip("pytest_rerunfailures")
    source = """
        import gpu, pytest
        kept, runs = [], []

        @pytest.fixture(scope="module", autouse=True)
        def server():
            yield
            print("stopped", file=open("server.txt", "a"))

        def is_run(name, *numbers):
            runs.append(name)
            return runs.count(name) in numbers

        def test_flaky():
            gpu.Buffer(8)
            assert not is_run("flaky", 1)

        def test_flaky_and_leaks():
            kept.append(gpu.Buffer(8))
            assert not is_run("leaks", 1)

        def test_always_fails():
            assert not gpu.Buffer(8)

        def test_fails_when_repeated():
            kept.append(gpu.Buffer(8))
            assert is_run("repeated", 1)
    """
    script(source, "test_suite.py")
    flags = ["--cumemtrace", "-p", "pytest_rerunfailures", "--reruns", "2", "-rf"]
    result = cmt.preload(*PYTEST, *flags, env=ENV)
    assert "2 failed, 2 passed, 4 rerun" in result.stdout
    assert "FAILED test_suite.py::test_flaky_and_leaks - cumemtrace: leaked" in result.stdout
    assert "tests that used CUDA: 4; leaking: 1" in result.stdout
    assert (cmt.folder / "server.txt").read_text() == "stopped\n"


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="needs pytest 9")
def test_subtests_count_once(cmt, script):
    source = """
        import gpu, unittest
        kept = []

        def test_leaks(subtests):
            for size in (8, 16):
                with subtests.test(size=size):
                    kept.append(gpu.Buffer(size))

        def test_fails_when_repeated(subtests, runs=[]):
            runs.append(gpu.Buffer(8))
            with subtests.test():
                assert len(runs) == 1

        class Case(unittest.TestCase):
            def test_first_use(self):
                for size in (8, 16):
                    with self.subTest(size=size):
                        Case.cache = gpu.Buffer(size)
    """
    script(source, "test_suite.py")
    result = cmt.preload(*PYTEST, "--cumemtrace", "-v", env=ENV)
    assert "1 failed, 2 passed, 5 subtests passed" in result.stdout
    assert "test_fails_when_repeated not judged" in result.stdout


def test_without_the_option_it_does_nothing(cmt, script):
    script(SUITE, "test_suite.py")
    result = cmt.untraced(*PYTEST, "--strict-markers", "-k", "test_limit", env=ENV)
    assert (result.status, "= cumemtrace =" in result.stdout) == (0, False)


@pytest.mark.parametrize(("flags", "status"), [([], 125), (["--cumemtrace-allow-no-cuda"], 0)])
def test_session_without_cuda_does_not_pass_in_silence(cmt, script, flags, status):
    script("def test_nothing(): pass", "test_suite.py")
    result = cmt.preload(*PYTEST, "--cumemtrace", *flags, env=ENV)
    assert (result.status, "no test used CUDA" in result.stdout) == (status, status != 0)


def test_error_in_a_wide_fixtures_teardown_is_still_reported(cmt, script):
    source = """
        import gpu, pytest
        @pytest.fixture(scope="session")
        def server():
            yield gpu.Buffer(1)
            raise OSError("would not stop")
        def test_client(server): pass
    """
    script(source, "test_suite.py")
    assert cmt.preload(*PYTEST, "--cumemtrace", env=ENV).status == 1
    assert "would not stop" in failures(cmt)["test_client"]


@pytest.mark.parametrize(
    ("marker", "message"),
    [("max_leak='lots'", "'lots' is not a size"), ("limit=1", "it takes only max_leak")],
)
def test_bad_marker_is_an_error(cmt, script, marker, message):
    script(f"import pytest\n@pytest.mark.cumemtrace({marker})\ndef test_it(): pass", "test_it.py")
    result = cmt.preload(*PYTEST, "--cumemtrace", env=ENV)
    assert result.status == pytest.ExitCode.USAGE_ERROR
    assert f"test_it.py::test_it: marker cumemtrace: {message}" in result.stderr


def test_program_that_calls_pytest_is_not_restarted(cmt, script):
    source = """
        import pytest
        print(int(pytest.main(["-p", "cumemtrace.pytest_plugin", "--cumemtrace"])))
    """
    result = cmt.untraced(*script(source), env=ENV)
    assert result.stdout == "4\n"
    assert "start this program with `cumemtrace run" in result.stderr
