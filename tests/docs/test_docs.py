"""The README's examples run, and the manual's links lead somewhere."""

import re

import pytest

from support.build import REPO, toolkit_root

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]


def readme_blocks(language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[0].read_text(), re.M | re.S)
    return [text for kind, text in blocks if kind == language]


def test_readme_examples_run_and_print_what_it_shows(cmt):
    set_up, *examples = readme_blocks("sh")
    assert all((REPO / line.split()[0]).exists() for line in set_up.splitlines())
    for name in ("include", "samples"):
        (cmt.folder / name).symlink_to(REPO / name)
    env = {"PATH": f"{cmt.build.cli.parent}:{toolkit_root() / 'bin'}:{cmt.environment()['PATH']}"}
    if not cmt.gpu:
        env["NVCC_APPEND_FLAGS"] = "-cudart shared"
    result = cmt.untraced("bash", "-ec", "".join(examples), env=env)
    assert result.status == 0, result.stderr
    assert "status 23" in result.stdout
    assert "live: " in result.stdout
    assert "cumemtrace top: 1 traced process" in result.stdout
    assert "trainer.cu" in (cmt.folder / "report.html").read_text()
    (shown,) = readme_blocks("")
    assert [line for line in shown.splitlines() if line not in result.stderr] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text()
