"""The growth scenarios must give the same findings when their marks are turned off."""

from pathlib import Path

import pytest

from scenarios.scenario import Scenario

FOLDER = Path(__file__).parents[1] / "scenarios/growth"
SCENARIOS = [Scenario(path) for path in sorted(FOLDER.glob("*.c")) if path.stem != "deep_model"]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(cmt, scenario):
    result = cmt.check(cmt.program(scenario.name), *scenario.words("args"), env={"NO_MARKS": 1})
    assert scenario.differences(result.report) == [], result.stderr
    assert result.status == scenario.status
    assert all(text in result.stderr for text in scenario.settings["says"])
    for found in result.findings():
        assert found["growth"]["unit"].startswith("pass of the loop ")


@pytest.mark.parametrize("trials", [5, 500])
def test_a_search_of_any_length_has_an_exact_rate_with_marks(cmt, trials):
    result = cmt.check(cmt.program("growth-library_search"), trials)
    rates = sorted(found["per_iteration"]["bytes"] for found in result.findings("leak"))
    assert rates == list(range(1000, 9000, 1000))


def test_a_model_that_is_built_and_then_trained_briefly_is_shown_but_does_not_fail(cmt):
    result = cmt.check(cmt.program("growth-deep_model"), env={"NO_MARKS": 1})
    assert result.status == 0
    assert "Still rising: 800 KiB at deep_model.c:8, but it may be set-up" in result.stderr


def test_layers_with_nothing_after_them_are_shown_but_do_not_fail(cmt):
    source = """
        #include <cuda_runtime_api.h>
        int main(void)
        {
            void *layers[200];
            for (int i = 0; i < 200; i++)
                cudaMalloc(&layers[i], 4096);
            for (int i = 0; i < 200; i++)
                cudaFree(layers[i]);
        }
    """
    result = cmt.check(cmt.compile(source))
    assert result.status == 0
    assert result.finding("growth")["failing"] is False
    assert "cumemtrace_mark" in result.stderr


@pytest.mark.parametrize(
    ("has_source", "unit"),
    [(True, "pass of the loop at program.c:11 in main"), (False, "pass of the loop in main()")],
)
def test_a_native_loop_is_named_and_its_passes_are_counted(cmt, has_source, unit):
    source = """\
        #include <cuda_runtime_api.h>
        static void work(void)
        {
            void *scratch;
            cudaMalloc(&scratch, 64);
            cudaFree(scratch);
        }
        int main(void)
        {
            cudaEvent_t event;
            for (int step = 0; step < 80; step++)
            {
                work();
                if (step % 8 == 0)
                    cudaEventCreate(&event);
            }
        }
    """
    program = cmt.compile(source)
    if not has_source:
        (cmt.folder / "program.c").unlink()
    found = cmt.check(program).finding("growth")
    assert (found["growth"]["unit"], found["growth"]["iterations"]) == (unit, 80)
    assert (found["failing"], found["per_iteration"]["count"]) == (True, 0.125)


@pytest.mark.parametrize("wait", ["cudaDeviceSynchronize()", "cudaMemcpy(&sum, kept[i], 4, 2)"])
def test_a_loop_that_frees_nothing_but_waits_for_results_grows(cmt, wait):
    source = f"""
        #include <cuda_runtime_api.h>
        int main(void)
        {{
            void *kept[50];
            for (int i = 0, sum; i < 50; i++) {{
                cudaMalloc(&kept[i], 4096);
                {wait};
            }}
            for (int i = 0; i < 50; i++)
                cudaFree(kept[i]);
        }}
    """
    assert cmt.check(cmt.compile(source)).finding("growth")["failing"]


def test_layers_that_a_loop_of_waits_then_uses_do_not_fail(cmt):
    source = """
        #include <cuda_runtime_api.h>
        int main(void)
        {
            void *layers[48], *staging;
            for (int i = 0; i < 48; i++) {
                cudaMalloc(&staging, 4096);
                cudaMalloc(&layers[i], 4096);
                cudaFree(staging);
            }
            for (int step = 0; step < 100; step++)
                cudaDeviceSynchronize();
            for (int i = 0; i < 48; i++)
                cudaFree(layers[i]);
        }
    """
    assert cmt.check(cmt.compile(source)).status == 0


def test_the_blind_program_that_was_called_no_growth_is_shown(cmt):
    source = (Path(__file__).parent / "blind/cpp/grows/token_stream_scheduler.cpp").read_text()
    found = cmt.check(cmt.compile(source, "scheduler.cpp")).finding("growth")
    assert found["per_iteration"]["bytes"] * found["growth"]["iterations"] < 20 << 20  # its peak


def test_programs_that_share_a_buffer_class(cmt):
    source = (Path(__file__).parent / "programs/buffers.cpp").read_text()
    program = cmt.compile(source, "buffers.cpp")
    # The bytes that each pass adds, and how far off the rate may be.
    growing = {
        "one_each_epoch": (200000, 0),
        "enlarged_log": (5000, 0.5),
        "trimmed_too_little": (4200, 0.25),
        "backlog": (9100, 0.25),
        "one_of_each_batch": (300, 0.3),
    }
    for name, (rate, error) in growing.items():
        result = cmt.check(program, name)
        failing = [found for found in result.findings() if found["failing"]]
        total = sum(found["per_iteration"]["bytes"] for found in failing)
        assert total == pytest.approx(rate, rel=error or 1e-9), result.stderr
    for name in "lazy_tiles", "ring":
        result = cmt.check(program, name)
        assert (result.status, result.findings("growth")) == (0, []), result.stderr
    assert cmt.check(program, "load_then_serve").status == 0
