"""Behind a loader, cuGetProcAddress hands out other addresses than libcuda.so.1 exports."""

from hooks.driver_loader import build_loader, check_behind


def outline(result):
    return sorted((f["kind"], f["call"], f["count"], f["bytes"]) for f in result.findings())


def test_findings_are_the_same_behind_a_loader(cmt, variant):
    loader = build_loader(cmt)
    for name in ("leaks-every_allocator", "leaks-per_thread_stream", "graphs-by_node"):
        program = cmt.program(name, variant)
        direct = cmt.check(program)
        assert direct.findings("leak")
        assert outline(check_behind(cmt, loader, program)) == outline(direct)


def test_doctor_names_the_loader(cmt):
    result = cmt.cli("doctor", env=build_loader(cmt))
    assert result.status == 0, result.stdout
    assert "is a loader for" in result.stdout
