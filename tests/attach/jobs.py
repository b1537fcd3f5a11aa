"""What the tests do to a running job."""

import json
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


def succeed(cmt, *arguments):
    result = cmt.cli(*arguments)
    assert result.status == 0, result.stderr
    return result


def report_of(cmt, *arguments):
    return json.loads(succeed(cmt, *arguments, "--format", "json").stdout)


def findings(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


def notices(report):
    return "\n".join(notice["message"] for notice in report["notices"])


def serve_more(process, hundreds=1):
    """Waits until a server has served at least that many more requests."""
    process.wait_for("served", count=process.output().count("served") + hundreds + 1)


def ask(process, question):
    count = process.output().count("answer") + 1
    process.send(question + "\n")
    return process.wait_for("answer", count=count).split("answer")[-1].split()[0]


def maps(process):
    return Path(f"/proc/{process.pid}/maps").read_text()
