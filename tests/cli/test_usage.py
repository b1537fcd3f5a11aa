"""Help, and what the command says to mistakes."""

import shutil
import subprocess

import pytest

from cli.helpers import actor, record
from support.build import REPO

COMMANDS = ["run", "check", "report", "diff", "top", "doctor"]


def test_help_lists_the_commands_and_fits_a_terminal(cmt):
    result = cmt.cli("--help")
    assert result.status == 0
    for name in COMMANDS:
        assert f"cumemtrace {name} " in result.stdout
    assert "emit" not in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_help_of_a_command_has_only_its_options(cmt):
    assert "--simulate" in cmt.cli("check", "--help").stdout
    assert "--simulate" not in cmt.cli("help", "report").stdout
    assert "--interval" in cmt.cli("top", "-h").stdout


def test_version_and_library_path(cmt):
    assert cmt.cli("--version").stdout.startswith("cumemtrace 0.")
    assert cmt.cli("--library-path").stdout == f"{cmt.build.library}\n"


def test_options_page_is_current(cmt):
    page = (REPO / "docs/options.md").read_text()
    assert cmt.cli("reference", "markdown").stdout == page, (
        "run: cumemtrace reference markdown > docs/options.md"
    )


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_manual_page_is_well_formed(cmt):
    source = cmt.cli("reference", "man").stdout
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    page = subprocess.run(groff, input=source, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    assert "--max-leak SIZE" in page.stdout
    assert "cumemtrace check [options] INPUT..." in page.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage:"),
        ("chek", "did you mean check?"),
        ("./trainer", "cumemtrace run -- ./trainer"),
        ("--simulate run", "a command comes before --simulate"),
        ("run", "name the command"),
        ("check --", "name the command"),
        ("check", "needs a command after --"),
        ("check /bin/true", "put -- before it"),
        ("check x.cmt -- true", "not both"),
        ("check --basline b -- true", "did you mean --baseline?"),
        ("check -baseline b -- true", "did you mean --baseline?"),
        ("check -x -- true", "-x is not an option"),
        ("check --baseline -- true", "--baseline needs a value"),
        ("check --baseline= -- true", "--baseline needs a value"),
        ("check --baseline absent -- true", "--update-baseline writes one"),
        ("check --update-baseline -- true", "needs --baseline"),
        ("check --suppressions absent -- true", "cannot read absent"),
        ("check --max-leak lots -- true", "is not a size"),
        ("check --fail-on leak,grwth -- true", "did you mean growth?"),
        ("check --color alway -- true", "did you mean always?"),
        ("check --format jsn -- true", "json"),
        ("check -o report.doc -- true", "report.doc"),
        ("check -o /dev/null/report.json -- true", "cannot write /dev/null/report.json"),
        ("run --sim-devices 2 -- true", "needs --simulate"),
        ("run --pid 1 -- true", "run does not take --pid"),
        ("report", "name a recording"),
        ("report absent.cmt", "No such file"),
        ("report --simulate x", "report does not take --simulate"),
        ("report --pid 1 x", "not both"),
        ("report --pid 2147483646", "there is no process"),
        ("report --pid 99999999999", "there is no process"),
        ("diff one", "two inputs"),
        ("top 12", "--pid"),
    ],
)
def test_mistakes_get_125_and_a_reason(cmt, words, message):
    result = cmt.cli(*words.split())
    assert (result.status, result.stdout) == (125, "")
    assert message in result.stderr


def test_a_mistake_is_found_before_the_command_runs(cmt):
    result = cmt.check("touch", "ran", env={"CUMEMTRACE_MAX_LEEK": "1M"})
    assert result.status == 125
    assert "did you mean CUMEMTRACE_MAX_LEAK?" in result.stderr
    assert not (cmt.folder / "ran").exists()


def test_a_flag_beats_its_variable(cmt):
    folder = record(cmt, "cache")
    env = {"CUMEMTRACE_EXIT_CODE": 7}
    assert cmt.cli("check", folder, env=env).status == 7
    assert cmt.cli("check", folder, "--exit-code=9", env=env).status == 9


@pytest.mark.simulator
def test_short_options_join_and_run_needs_no_dashes(cmt):
    result = cmt.cli("run", "--simulate", "-qvoout.txt", actor(cmt), "cache")
    assert result.status == 0
    assert "fingerprint" in (cmt.folder / "out.txt").read_text()


def test_messages_carry_no_terminal_escape(cmt):
    result = cmt.cli("report", "\x1b[2J\n::error::forged")
    assert result.status == 125
    assert "\x1b" not in result.stderr
    assert len(result.stderr.splitlines()) == 1
