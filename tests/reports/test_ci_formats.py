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
    assert (
        sorted(one.level.value for one in run.results) == ["error"] * 3 + ["note"] + ["warning"] * 3
    )


def test_sarif_has_histories_stacks_and_suppressions(render):
    (run,) = json.loads(render(examples.everything(), "out.sarif").read_text())["runs"]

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
    (vendored,) = [result for result in run["results"] if result["suppressions"]]
    assert uri(vendored["stacks"][0]["frames"][0]) == "file:///opt/vendor/buffer.h"
    assert uri({"location": vendored["locations"][0]}) == "src/main.cu"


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


def test_annotations_cannot_be_forged(printed):
    text = printed(examples.tricky(), "--format", "github")
    found = list(annotations(text))
    assert len(found) == 11
    assert all(set(properties) <= {"file", "line", "title"} for _, properties, _ in found)
    assert "%0A ;," in found[0][2]
    assert "##[" not in text
