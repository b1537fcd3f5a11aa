"""SARIF, JUnit, Markdown and annotations, each read back as a CI system would."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import cmarkgfm
import junitparser
import pytest
from sarif_pydantic import Sarif

from reports import examples


def read_sarif(render, report):
    (run,) = Sarif.model_validate_json(render(report, "out.sarif").read_text()).runs
    return run


def place(location):
    physical = location.physical_location
    return physical.artifact_location.uri, physical.region and physical.region.start_line


def test_sarif_points_into_the_repository(render):
    run = read_sarif(render, examples.leaky())
    leak = run.results[0]
    assert (leak.rule_id, place(leak.locations[0])) == ("leak", ("src/net.cu", 41))
    assert "58.6 KiB (3 blocks) each epoch" in leak.message.text
    assert leak.partial_fingerprints == {"cumemtrace/v1": "9f2c41d07a"}
    assert all(run.tool.driver.rules[one.rule_index].id == one.rule_id for one in run.results)
    assert sorted(one.level.value for one in run.results) == ["error"] * 3 + ["warning"] * 3


def test_sarif_has_histories_and_stacks(render):
    report = examples.everything()
    (accepted,) = [found for found in report["findings"] if found.get("excuse")]
    del accepted["excuse"]
    (run,) = json.loads(render(report, "out.sarif").read_text())["runs"]

    def uri(item):
        return item["location"]["physicalLocation"]["artifactLocation"]["uri"]

    steps = run["results"][1]["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [(uri(step), step["location"]["message"]["text"]) for step in steps] == [
        ("src/my%20loader.cpp", "allocated: cudaMallocHost"),
        ("src/my%20loader.cpp", "first freed: cudaFreeHost"),
        ("src/my%20loader.cpp", "freed again: cudaFreeHost"),
    ]
    frames = run["results"][5]["stacks"][0]["frames"]
    assert list(map(uri, frames)) == ["src/net.cu", "src/train.cu", "src/main.cu"]
    (vendored,) = [one for one in run["results"] if "/opt/vendor" in json.dumps(one["stacks"])]
    assert uri(vendored["stacks"][0]["frames"][0]) == "file:///opt/vendor/buffer.h"
    assert uri({"location": vendored["locations"][0]}) == "src/main.cu"


@pytest.mark.parametrize("excuse", ["suppressed", "baseline", "max-leak"])
def test_sarif_opens_no_alert_for_what_was_accepted(render, excuse):
    report = examples.large(stacks=3, depth=2)
    report["findings"][0].update(failing=False, excuse=excuse)
    (run,) = json.loads(render(report, "out.sarif").read_text())["runs"]
    assert [result["level"] for result in run["results"]] == ["error"] * 2
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert note["message"]["text"].startswith("1 finding left out: accepted")


def test_sarif_stays_within_what_github_requires(render):
    (run,) = json.loads(render(examples.large(5002, depth=1), "out.sarif").read_text())["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        for field in "shortDescription", "fullDescription", "help":
            assert 0 < len(rule[field]["text"]) <= 1024
    assert len(run["results"]) == 5000
    assert "2 findings left out" in json.dumps(run["invocations"])


def test_sarif_of_an_incomplete_run_is_not_a_success(render):
    assert read_sarif(render, examples.clean()).invocations[0].execution_successful
    assert not read_sarif(render, examples.incomplete()).invocations[0].execution_successful


def test_sarif_messages_hold_no_link_or_placeholder(render):
    result = read_sarif(render, examples.tricky()).results[1]
    assert examples.MARKUP in result.message.text
    assert "](" not in result.message.text
    assert "{{0}}" in result.message.text
    assert re.fullmatch(r"[\w%/.~-]+", place(result.locations[0])[0])


def read_junit(render, report):
    (suite,) = junitparser.JUnitXml.fromfile(str(render(report, "out.xml")))
    declared = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert declared == (suite.tests, suite.failures, suite.errors, suite.skipped)
    return suite


@pytest.mark.parametrize(
    ("example", "counts"),
    [
        (examples.everything, (13, 8, 0, 1)),
        (examples.tricky, (13, 8, 0, 1)),
        (examples.clean, (1, 0, 0, 0)),
        (examples.incomplete, (1, 0, 1, 0)),
    ],
)
def test_junit_follows_the_verdict(render, example, counts):
    suite = read_junit(render, example())
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == counts


def test_junit_failure_quotes_the_finding(render):
    case = next(iter(read_junit(render, examples.leaky())))
    assert case.name.startswith("leak at net.cu:41 in Net::forward")
    assert "41 | cudaMalloc(&out, batch" in case.result[0].text


def test_junit_names_are_unique_and_do_not_follow_the_amounts(render):
    report = examples.large(stacks=12, depth=6)
    findings = report["findings"]
    for found in findings:
        found.update(site=findings[0]["site"], stack=[*findings[0]["stack"][:5], found["site"]])
    findings += [findings[0] | {"resource": "pinned"}, dict(findings[1])]
    names = [case.name for case in read_junit(render, report)]
    assert len(set(names)) == len(names) == 15
    findings[5]["bytes"] = 1 << 30
    assert next(iter(read_junit(render, report))).name == names[6 + 1]


def read_markdown(render, report):
    page = cmarkgfm.github_flavored_markdown_to_html(
        render(report, "out.md").read_text(), options=cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    return ElementTree.fromstring(f"<body>{page.replace('<details open>', '<details>')}</body>")


def cells(row):
    return ["".join(cell.itertext()) for cell in row]


def test_markdown_has_a_row_and_details_for_each_finding(render):
    page = read_markdown(render, examples.everything())
    assert page.findtext("h2") == "cumemtrace: FAILED"
    rows = [cells(row) for row in page.findall("table/tbody/tr")]
    assert rows[5][2] == "src/net.cu:41 in Net::forward"
    assert rows[0][2:] == ["src/ops.cu:8 in operator|", "", "fails"]
    assert [row[0] for row in rows if row[4] == "suppressed"] == ["leak"]
    assert "41 | cudaMalloc(&out" in page.findall("details/pre/code")[5].text


def test_markdown_takes_no_markup_from_the_user(render):
    def outline(page):
        return [element.tag for element in page.iter() if element.tag != "code"]

    page = read_markdown(render, examples.tricky())
    assert outline(page) == outline(read_markdown(render, examples.everything()))
    where = cells(page.find("table/tbody/tr"))[2]
    assert examples.MARKUP in where
    assert "``` \\| [a](http://a.invalid) www.a.invalid a@a.invalid **b** _c_ ~d~ &amp;" in where


def test_markdown_fits_a_job_summary(render):
    assert render(examples.large(stacks=2000, depth=5), "out.md").stat().st_size < 100_000


def annotations(text):
    """As GitHub's runner reads workflow commands."""
    for line in re.split(r"[\r\n]", text):
        if match := re.fullmatch(r"\s*::(\w+) ?(.*?)::(.*)", line):
            properties = dict(part.split("=", 1) for part in match[2].split(",") if part)
            yield match[1], {k: unquote(v) for k, v in properties.items()}, unquote(match[3])


def test_annotations_name_file_and_line(printed):
    found = list(annotations(printed(examples.everything(), "--format", "github")))
    assert [level for level, _, _ in found] == ["error"] * 8 + ["warning"] * 3
    title = "leak at net.cu:41 in Net::forward"
    assert found[5][1] == {"file": "src/net.cu", "line": "41", "title": title}
    assert "\n  cudaMalloc at net.cu:41" in found[5][2]
    ((level, _, message),) = annotations(printed(examples.incomplete(), "--format", "github"))
    assert (level, message) == ("error", "pid 4711 was killed")
    assert not list(annotations(printed(examples.clean(), "--format", "github")))


def test_annotations_fit_what_github_keeps(printed):
    report = examples.large(stacks=40, depth=2)
    for found in report["findings"][25:]:
        found["failing"] = False
    report["notices"] = [
        {"kind": "incomplete", "message": f"gap {n}", "blocking": True} for n in range(12)
    ]
    text = printed(report, "--format", "github")
    found = list(annotations(text))
    assert [level for level, _, _ in found] == ["error"] * 10 + ["warning"] * 10 + ["notice"]
    assert (found[0][1], found[0][2].count("gap")) == ({"title": "incomplete"}, 12)
    assert found[-1][2].startswith("21 more findings (16 failing)")
    assert text.count("\nfails: leak at") == 16


def test_annotations_cannot_be_forged(printed):
    text = printed(examples.tricky(), "--format", "github")
    found = list(annotations(text))
    assert len(found) == 11
    assert all(set(properties) <= {"file", "line", "title"} for _, properties, _ in found)
    assert "%0A ;," in found[0][2]
    assert "##[" not in text
