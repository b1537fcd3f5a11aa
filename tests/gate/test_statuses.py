"""The gate's statuses, and that it is never green because it saw nothing."""

import os
import shutil
import sys

import pytest

from cli.helpers import actor, announced_pid, ending, failing, last_line, record


@pytest.mark.parametrize(
    ("acts", "options", "status", "verdict"),
    [
        ("use", "", 0, "clean"),
        ("keep", "", 0, "clean"),
        ("cache", "", 23, "failed"),
        ("twice", "", 23, "failed"),
        ("cache exit=3", "", 3, "failed"),
        ("use exit=3", "", 3, "clean"),
        ("cache die=9", "", 137, "incomplete"),
        ("", "", 125, "incomplete"),
        ("", "--allow-no-cuda", 0, "clean"),
        ("cache", "--exit-code 5", 5, "failed"),
        ("cache", "--exit-code 0", 0, "failed"),
        ("cache", "--fail-on double-free", 0, "clean"),
        ("twice", "--fail-on none", 0, "clean"),
        ("keep", "--fail-on default,retained", 23, "failed"),
        ("cache=600 batch=424", "--max-leak 1K", 0, "clean"),
        ("cache=600 batch=425", "--max-leak 1K", 23, "failed"),
        ("twice", "--max-leak 1G", 23, "failed"),
        ("use", "--min-iterations 5", 125, "incomplete"),
        ("trials=9", "--min-iterations 5 --fail-on none", 0, "clean"),
        ("fork cache die=9", "", 125, "incomplete"),
        ("fork cache die=9", "--allow-killed", 0, "clean"),
        ("fork twice die=9", "", 23, "failed"),
        ("fork twice die=9", "--exit-code 0", 125, "failed"),
        ("use spawn die=9", "", 0, "clean"),
    ],
)
def test_status(cmt, acts, options, status, verdict):
    result = cmt.check(actor(cmt), *acts.split(), options=options.split())
    assert (result.status, result.report["verdict"]) == (status, verdict), result.stderr
    word = "program failed" if (status, verdict) == (3, "clean") else verdict
    assert last_line(result.stderr).lower().startswith(f"cumemtrace: {word}")
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("script", "status", "start"),
    [
        ('"$0" use; exit 4', 4, "program failed: the command ended with status 4; no leak"),
        ('"$0" use exit=1; true', 0, "program failed: process "),
        ('"$0" use attempt=1000000000000000', 0, "out of memory: 1 failed allocation; "),
    ],
)
def test_the_last_line_does_not_call_a_job_that_went_wrong_clean(cmt, script, status, start):
    result = cmt.check("sh", "-c", script, actor(cmt), options=["-o", "saved.json"])
    assert result.status == status
    for text in result.stderr, cmt.cli("report", "saved.json").stdout:
        assert last_line(text).startswith(f"cumemtrace: {start}")


def test_an_earlier_run_is_judged_the_same(cmt):
    for acts, status in (["use"], 0), (["cache"], 23), (["cache", "die=9"], 125):
        folder = record(cmt, *acts, folder=str(status))
        assert cmt.cli("check", folder, "-o", "saved.json").status == status
        assert cmt.cli("check", "saved.json").status == status
    assert cmt.cli("check", "saved.json", "--allow-killed").status == 0


def test_an_empty_folder_is_incomplete(cmt):
    (cmt.folder / "empty").mkdir()
    assert cmt.cli("check", "empty").status == 125
    assert cmt.cli("check", "empty", record(cmt, "use")).status == 125
    assert cmt.cli("check", "empty", "--allow-no-cuda").status == 0


def test_a_report_of_nothing_is_an_error_unless_that_is_allowed(cmt):
    (cmt.folder / "empty").mkdir()
    assert cmt.cli("report", "empty").status == 125
    assert cmt.cli("report", "empty", "--allow-no-cuda").status == 0
    (cmt.folder / "empty" / "other.7.cmt").touch()
    assert cmt.cli("report", "empty", "--allow-no-cuda").status == 125


def test_one_unreadable_recording_spoils_a_clean_folder_and_hides_no_leak(cmt):
    folder = record(cmt, "use")
    (folder / "other.7.cmt").touch()
    result = cmt.cli("check", folder, "--allow-no-cuda", "--allow-killed")
    assert result.status == 125
    assert "other.7.cmt is empty" in result.stderr
    record(cmt, "cache")
    assert cmt.cli("check", folder).status == 23


@pytest.mark.parametrize("options", [[], ["--dir", "shared"]])
def test_a_child_that_could_not_write_its_recording_is_judged(cmt, options):
    script = '"$0" use; (ulimit -f 0; "$0" cache) 2>&1 | cat >&2'
    result = cmt.check("sh", "-c", script, actor(cmt), options=options)
    assert (result.status, result.report["verdict"]) == (23, "failed"), result.stderr
    assert "make_cache" in result.stderr


def test_a_static_program_is_incomplete_even_if_no_cuda_is_allowed(cmt):
    program = cmt.compile("int main(void) { return 0; }", flags=["-static"], runtime=False)
    result = cmt.check(program, options=["--allow-no-cuda"])
    assert result.status == 125
    assert "linked statically" in last_line(result.stderr)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_setgid_program_is_incomplete(cmt):
    if os.statvfs(cmt.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores the setgid bit")
    program = shutil.copy(shutil.which("true"), cmt.folder / "privileged")
    os.chown(program, -1, 65534)
    program.chmod(0o2755)
    result = cmt.check(program, options=["--allow-no-cuda"])
    assert result.status == 125
    assert "the loader ignores LD_PRELOAD" in last_line(result.stderr)


def test_a_child_that_outlives_the_command_is_waited_for(cmt):
    script = '"$0" use; "$0" sleep=100 cache sleep=1200 &'
    result = cmt.check("sh", "-c", script, actor(cmt), options=["--grace", "100s"])
    assert failing(result.report) == {"make_cache": 256}


@pytest.mark.parametrize(("options", "status"), [([], 125), (["--allow-killed"], 0)])
def test_a_child_that_outlives_the_grace_is_incomplete(cmt, options, status):
    script = '"$0" cache sleep=100000 & read line'
    options = ["--grace", "100ms", *options]
    process = cmt.start("sh", "-c", script, actor(cmt), how="check", options=options)
    pid = announced_pid(process.wait_for("sleeping"))
    with ending(pid):
        result = process.finish("\n")
    assert result.status == status
    assert f"process {pid}" in result.stderr
    assert "still running" in result.stderr


def test_a_survivor_that_never_used_cuda_does_not_count(cmt):
    script = '"$0" use; "$0" sleep=100000 & read line'
    process = cmt.start("sh", "-c", script, actor(cmt), how="check", options=["--grace", "1000s"])
    with ending(announced_pid(process.wait_for("sleeping"))):
        assert process.finish("\n").status == 0


def test_pythons_resource_tracker_does_not_count(cmt):
    script = """if True:
        import multiprocessing.resource_tracker, subprocess, sys
        multiprocessing.resource_tracker.ensure_running()
        subprocess.run([sys.argv[1], "use"], check=True)
    """
    assert cmt.check(sys.executable, "-c", script, actor(cmt)).status == 0


@pytest.mark.parametrize(("acts", "status"), [("use", 0), ("cache", 9), ("cache exit=3", 3)])
def test_a_bare_preload_gates_with_exit_code(cmt, acts, status):
    result = cmt.preload(actor(cmt), *acts.split(), options={"exit-code": 9})
    assert result.status == status
    assert result.report["verdict"] == ("clean" if acts == "use" else "failed")


@pytest.mark.parametrize("act", ["use", "cache"])
def test_a_bare_preload_with_a_bad_exit_code_does_not_pass(cmt, act):
    result = cmt.preload(actor(cmt), act, options={"exit-code": "23x"})
    assert result.status == 125
    assert "CUMEMTRACE_EXIT_CODE: '23x'" in result.stderr


@pytest.mark.parametrize(("options", "status"), [({}, 0), ({"min-iterations": 5}, 125)])
def test_exit_code_0_under_a_bare_preload_excuses_only_findings(cmt, options, status):
    assert cmt.preload(actor(cmt), "cache", options={"exit-code": 0} | options).status == status


def test_a_bare_preload_with_a_bad_policy_still_reports(cmt):
    options = {"exit-code": 9, "suppressions": "absent"}
    result = cmt.preload(actor(cmt), "cache", options=options)
    assert result.status == 125
    assert "make_cache" in result.stderr
    assert "cannot read absent" in result.stderr


def test_the_recipe_for_a_bare_preload_catches_a_wrong_path(cmt):
    (cmt.folder / "traces").mkdir()
    env = {"CUMEMTRACE_DIR": "traces", "LD_PRELOAD": "/absent/libcumemtrace.so"}
    assert cmt.untraced(actor(cmt), "cache", env=env).status == 0
    assert cmt.cli("check", "traces").status == 125
    cmt.untraced(actor(cmt), "cache", env={**env, "LD_PRELOAD": cmt.build.library})
    assert cmt.cli("check", "traces").status == 23


def test_a_child_that_lost_the_preload_is_incomplete(cmt):
    script = '"$0" use; env -u LD_PRELOAD "$0" cache wait'
    process = cmt.start("sh", "-c", script, actor(cmt), how="check")
    pid = announced_pid(process.wait_for("ready"))
    process.wait_for("not the tracer", "stderr")
    result = process.finish()
    assert result.status == 125
    assert f"process {pid} (actor) loaded the CUDA driver" in last_line(result.stderr)


def test_fail_alloc_says_when_nothing_failed(cmt):
    assert "made nothing fail" in cmt.check(actor(cmt), "use", options=["--fail-alloc", 2]).stderr
    reached = cmt.check(actor(cmt), "use", options=["--fail-alloc", 1])
    assert "as --fail-alloc asked" in reached.stderr
    assert "made nothing fail" not in reached.stderr


def test_merged_selections_claim_nothing_about_the_rest(cmt):
    for age in "1h", "2h":
        record(cmt, "trials=20", folder=age)
        cmt.cli("report", age, f"--older-than={age}", "-o", f"{age}.json")
    result = cmt.cli("check", "1h.json", "2h.json")
    verdict = last_line(result.stdout + result.stderr)
    assert result.status == 0
    assert "nothing fails in the part of the run that was seen" in verdict
    assert "No growth" not in verdict


@pytest.mark.parametrize(
    ("acts", "option"), [("fork cache die=9", "--allow-killed"), ("", "--allow-no-cuda")]
)
def test_an_allowed_gap_is_not_called_free_of_leaks(cmt, acts, option):
    result = cmt.check(actor(cmt), *acts.split(), options=[option])
    assert result.status == 0
    assert "nothing fails in the part of the run that was seen" in last_line(result.stderr)
