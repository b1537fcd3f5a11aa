"""The growth scenarios must give the same findings when their marks are turned off."""

from pathlib import Path

import pytest

from scenarios.scenario import Scenario

FOLDER = Path(__file__).parents[1] / "scenarios/growth"
SCENARIOS = [Scenario(path) for path in sorted(FOLDER.glob("*.c"))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(cmt, scenario):
    result = cmt.check(cmt.program(scenario.name), *scenario.words("args"), env={"NO_MARKS": 1})
    assert scenario.differences(result.report) == [], result.stderr
    assert result.status == scenario.status
    assert all(text in result.stderr for text in scenario.settings["says"])
    for found in result.findings():
        assert found["growth"]["unit"].startswith("call at ")


@pytest.mark.parametrize("trials", [5, 500])
def test_a_search_of_any_length_has_an_exact_rate_with_marks(cmt, trials):
    result = cmt.check(cmt.program("growth-library_search"), trials)
    rates = sorted(found["per_iteration"]["bytes"] for found in result.findings("leak"))
    assert rates == list(range(1000, 9000, 1000))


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
