"""Runs each scenario with each way to link the runtime. scenario.py describes their comments."""

from pathlib import Path

import pytest

from scenarios.scenario import Scenario

MARKS = {"gpu-only": pytest.mark.gpu, "simulator-only": pytest.mark.simulator}


def cases():
    for scenario in Scenario.find_all(Path(__file__).parent):
        marks = [mark for setting, mark in MARKS.items() if scenario.settings[setting]]
        for linking in scenario.variants:
            yield pytest.param(scenario, linking, marks=marks, id=f"{scenario.name}-{linking}")


@pytest.mark.parametrize(("scenario", "linking"), list(cases()))
def test_scenario(cmt, scenario, linking):
    result = cmt.check(
        cmt.program(scenario.name, linking),
        *scenario.words("args"),
        options=scenario.words("options"),
        env=dict(word.split("=", 1) for word in scenario.words("env")),
    )
    if cmt.gpu and result.status == 77:
        pytest.skip(f"the driver did not oblige this time: {result.stderr}")
    wrong = scenario.differences(result.report)
    wrong += [
        f"not said: {text}" for text in scenario.settings["says"] if text not in result.stderr
    ]
    if result.status != scenario.status:
        wrong.append(f"status {result.status}, not {scenario.status}")
    if wrong:
        pytest.fail("\n".join([*wrong, "", result.stdout + result.stderr]), pytrace=False)
    assert result.report["simulated"] is not cmt.gpu
