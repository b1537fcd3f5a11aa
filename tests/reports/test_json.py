"""The JSON report, against the schema that ships with it."""

import json

import jsonschema
import pytest

from reports import examples


@pytest.fixture
def schema(build):
    return json.loads((build.root / "share/cumemtrace/report.schema.json").read_text())


def objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects(item)


def validate_strictly(report, schema):
    """The schema lets later versions add fields; this version must have none that it lacks."""
    for part in objects(schema):
        if "properties" in part:
            part["additionalProperties"] = False
    jsonschema.validate(report, schema)


def test_schema_describes_every_field_and_no_other(render, schema):
    report = json.loads(render(examples.explained(), "out.json").read_text())
    described = {name for part in objects(schema) for name in part.get("properties", ())}
    assert described == {name for part in objects(report) for name in part}
    validate_strictly(report, schema)


@pytest.mark.parametrize("program", ["trainer", "trainer_fixed", "free_after_reset"])
def test_real_reports_are_valid_and_survive_a_trip(cmt, schema, render, program):
    report = cmt.run(cmt.program(program), options=["--blocks", "--copies"]).report
    validate_strictly(report, schema)
    assert json.loads(render(report, "again.json").read_text()) == report


def test_findings_have_the_promised_names(render):
    leak = json.loads(render(examples.leaky(), "out.json").read_text())["findings"][0]
    assert leak["per_iteration"] == {"count": 3, "bytes": 60000}
    assert (leak["pids"], leak["ranks"]) == ([4711, 4712], [0, 1])
    site = {"function": "Net::forward", "file": "/repo/src/net.cu", "line": 41, "module": "trainer"}
    assert site.items() <= leak["site"].items()
    assert leak["site"] == leak["stack"][0] == leak["history"][0]["site"]


def test_order_of_keys_does_not_matter(render):
    report = examples.everything()
    expected = render(report, "a.json").read_text()
    assert render(dict(reversed(report.items())), "b.json").read_text() == expected


def test_users_text_is_kept_exactly(render):
    report = json.loads(render(examples.tricky(), "out.json").read_text())
    assert report["findings"][0]["site"]["function"] == f"{examples.TRICKS} operator|"
