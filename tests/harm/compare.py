"""Runs a program with and without the tracer, which must make no difference to it."""

import json


def harmless(cmt, *command, how="preload", options=(), status=0, **settings):
    """Returns the traced run's result."""
    plain = cmt.untraced(*command, **settings)
    assert plain.status == status, f"untraced:\n{plain.stderr}"
    traced = cmt.execute(*command, how=how, options=options, **settings)
    assert (traced.status, traced.stdout) == (plain.status, plain.stdout), traced.stderr
    return traced


def recorded(cmt):
    """The report on everything that the test's processes recorded."""
    assert cmt.recordings(), "nothing was recorded"
    result = cmt.cli("report", "--format", "json", *cmt.recordings())
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def outline(report):
    """Each finding's kind, sorted, with the bytes of those that hold memory."""
    return sorted(
        f"{found['kind']} {found['bytes']}" if found["kind"] in ("leak", "live") else found["kind"]
        for found in report["findings"]
    )
