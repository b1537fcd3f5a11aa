"""`report` and `diff`, on files and on running processes."""

import json
import os
import re
import signal

import pytest

from cli.helpers import actor, announced_pid, as_json, failing, last_line, record


def changes(report):
    return {
        change["site"]["function"]: (change["bytes_before"], change["bytes_after"])
        for change in report["comparison"]["changes"]
    }


def test_a_file_a_folder_and_json_give_one_report(cmt):
    folder = record(cmt, "cache=100", "twice")
    (recording,) = cmt.recordings()
    report = as_json(cmt, "report", recording, "-o", "saved.json")
    assert failing(report) == {"make_cache": 100, "free_twice": 256}
    assert as_json(cmt, "report", folder) == report
    assert as_json(cmt, "report", folder, recording) == report
    assert as_json(cmt, "report", "saved.json") == report
    assert as_json(cmt, "report", "-", stdin=json.dumps(report)) == report
    (cmt.folder / "powershell.json").write_text(json.dumps(report), encoding="utf-16")
    assert as_json(cmt, "report", "powershell.json") == report


def test_json_reports_merge_like_their_recordings(cmt):
    for rank, acts in enumerate([["cache=100"], ["cache=50", "batch=7"]]):
        options = ["--dir", "all", "-o", "rank%r.json"]
        cmt.run(actor(cmt), *acts, options=options, env={"RANK": rank, "WORLD_SIZE": 2})

    def summary(*inputs):
        findings = as_json(cmt, "report", *inputs)["findings"]
        return [(each["site"]["function"], each["bytes"], each["ranks"]) for each in findings]

    expected = [("make_cache", 150, [0, 1]), ("load_batch", 7, [1])]
    assert summary("rank0.json", "rank1.json") == summary("all") == expected


def test_merged_json_adds_up_the_rates(cmt):
    for name in "a", "b":
        cmt.run(actor(cmt), "trials=9", options=["-o", f"{name}.json"])
    (finding,) = as_json(cmt, "report", "a.json", "b.json")["findings"]
    assert finding["per_iteration"]["bytes"] == 2000


def test_report_keeps_a_saved_verdict_and_check_judges_anew(cmt):
    cmt.run(actor(cmt), "cache", options=["--max-leak", "1M", "-o", "saved.json"])
    assert as_json(cmt, "report", "saved.json")["verdict"] == "clean"
    assert as_json(cmt, "report", "saved.json", "--max-leak", 1)["verdict"] == "failed"
    assert cmt.cli("check", "saved.json").status == 23


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("notes.txt", lambda good: b"hello", "is not a recording or a JSON report"),
        ("notes.cmt", lambda good: b"hello" * 500, "is not a cumemtrace recording"),
        ("empty.cmt", lambda good: b"", "is empty"),
        ("cut.cmt", lambda good: good[:2000], "is truncated"),
        ("new.cmt", lambda good: good[:8] + b"\x63" + good[9:], "newer cumemtrace"),
        ("other.json", lambda good: b'{"name": "x"}', "other.json"),
        ("cut.json", lambda good: b'{"schema": 1, "findi', "cut.json"),
    ],
)
def test_a_bad_input_is_named(cmt, name, spoil, message):
    record(cmt, "use")
    (cmt.folder / name).write_bytes(spoil(cmt.recordings()[0].read_bytes()))
    for command in "report", "check":
        result = cmt.cli(command, name)
        assert (result.status, result.stdout) == (125, "")
        assert message in result.stderr


def test_colour_only_where_asked(cmt):
    folder = record(cmt, "cache")
    assert "\x1b[" not in cmt.cli("report", folder).stdout
    assert "\x1b[" in cmt.cli("report", folder, "--color=always", "-o", "plain.txt").stdout
    assert "\x1b[" not in (cmt.folder / "plain.txt").read_text()


def test_a_full_stdout_is_an_error(cmt):
    script = '"$0" report "$1" > /dev/full'
    assert cmt.untraced("sh", "-c", script, cmt.build.cli, record(cmt, "use")).status == 125


def test_pid_reads_a_process_and_its_children(cmt):
    acts = ["cache=100", "spawn", "batch=30", "wait"]
    process = cmt.start(actor(cmt), *acts, options={"dir": "elsewhere", "signal": "none"})
    child = announced_pid(process.wait_for("ready"))
    report = as_json(cmt, "report", "--pid", process.pid)
    assert [(each["kind"], each["bytes"], each["pids"]) for each in report["findings"]] == [
        ("live", 100, [process.pid]),
        ("live", 30, [child]),
    ]
    assert len(as_json(cmt, "report", "--pid", child)["processes"]) == 1
    assert process.finish().status == 0


def test_pid_finds_the_recording_of_a_killed_process(cmt):
    killed = cmt.preload(actor(cmt), "cache=100", "die=9")
    report = as_json(cmt, "report", "--pid", killed.pid)
    assert report["processes"][0]["ended"] == "killed"
    assert report["findings"][0]["bytes"] == 100


@pytest.mark.parametrize(("how", "message"), [("untraced", "not traced"), ("preload", "not used")])
def test_pid_says_why_there_is_no_recording(cmt, how, message):
    process = cmt.start(actor(cmt), "wait", how=how)
    process.wait_for("ready")
    result = cmt.cli("report", "--pid", process.pid)
    assert result.status == 125
    assert message in result.stderr


def test_diff_of_two_runs(cmt):
    before = record(cmt, "cache=100", "batch=5", folder="before")
    after = record(cmt, "cache=100", "batch=900", folder="after")
    assert changes(as_json(cmt, "diff", before, after)) == {"load_batch": (5, 900)}
    assert "+895 B" in cmt.cli("diff", before, after).stdout
    assert cmt.cli("diff", before, "tmp").status == 125


@pytest.mark.parametrize("option", ["--format=sarif", "--output=changes.md"])
def test_diff_warns_of_a_format_that_leaves_the_changes_out(cmt, option):
    folder = record(cmt, "cache")
    result = cmt.cli("diff", folder, folder, option)
    assert (result.status, result.stderr.count("leaves the changes out")) == (0, 1)
    assert ("changes.md: markdown" if "output" in option else "--format: sarif") in result.stderr
    written = (cmt.folder / "changes.md").read_text() if "output" in option else result.stdout
    assert "make_cache" in written


def test_flags_that_come_too_late_are_named(cmt):
    folder = record(cmt, "cache")
    flags = ["--warmup=3", "--alloc-fn=wrap", "--blocks", "--fail-alloc=1", "-o", "saved.json"]

    def idle(path):
        return re.findall(r"--([a-z-]+) has no effect", cmt.cli("check", path, *flags).stderr)

    assert idle(folder) == ["fail-alloc"]
    assert idle("saved.json") == ["fail-alloc", "alloc-fn", "blocks", "warmup"]


def test_saved_reports_keep_ping_pongs_apart_as_recordings_do(cmt):
    source = """
        #include <cuda_runtime_api.h>
        int main(int count, char **arguments)
        {
            static char host[1 << 20];
            void *block;
            cudaMalloc(&block, sizeof host);
            for (int i = 0; i < 100; i++) {
                cudaMemcpy(host, block, sizeof host, cudaMemcpyDeviceToHost);
                if (count > 1)
                    cudaMemcpy(block, host, sizeof host, cudaMemcpyHostToDevice);
                else
                    cudaMemcpy(block, host, sizeof host, cudaMemcpyDefault);
            }
            return cudaFree(block);
        }
    """
    program = cmt.compile(source)
    cmt.run(program, options=["--copies", "--dir=both", "--output=a.json"])
    cmt.run(program, "other", options=["--copies", "--dir=both", "--output=b.json"])
    merged, direct = as_json(cmt, "report", "a.json", "b.json"), as_json(cmt, "report", "both")
    assert len(merged["findings"]) == len(direct["findings"]) == 2


def test_diff_of_two_marks(cmt):
    span = [record(cmt, "cache", "trials=9"), "--from", "trial#3", "--to", "trial#7"]
    assert changes(as_json(cmt, "diff", *span)) == {"load_batch": (3000, 7000)}
    assert not as_json(cmt, "report", *span).get("comparison")


@pytest.mark.parametrize("how", ["preload", "run"])
def test_a_second_dump_leads_with_the_change_and_diff_reads_both(cmt, how):
    process = cmt.start(actor(cmt), "cache=100", "wait", "batch=30", "wait", how=how)
    for number in 1, 2:
        process.wait_for("ready", count=number)
        process.signal(signal.SIGUSR1)
        text = process.wait_for("Peak", "stderr", count=number)
        process.send()
    assert "dump 1" in text[text.index("Peak") :]
    assert "+30 B" in text
    assert process.finish().report["verdict"] == "failed"
    first, second = sorted(cmt.folder.rglob("*.dump-*"))
    assert changes(as_json(cmt, "diff", first, second)) == {"load_batch": (0, 30)}
    assert len(as_json(cmt, "report", first.parent)["processes"]) == 1


def test_the_first_dump_and_the_latest_are_kept(cmt):
    process = cmt.start(actor(cmt), "cache", "wait")
    process.wait_for("ready")
    for number in range(1, 12):
        os.kill(process.pid, signal.SIGUSR1)
        process.wait_for("Peak", "stderr", count=number)
    kept = {int(path.name.split("-")[-1]) for path in cmt.folder.rglob("*.dump-*")}
    assert kept == {1, *range(4, 12)}
    assert "FAILED" in last_line(process.finish().stderr)


def test_a_recording_holds_no_variable_but_the_rank(cmt):
    env = {"API_TOKEN": "swordfish", "RANK": 3, "WORLD_SIZE": 4}
    assert cmt.run(actor(cmt), "cache", env=env).report["processes"][0]["rank"] == 3
    (recording,) = cmt.recordings()
    assert b"actor" in recording.read_bytes()
    assert b"swordfish" not in recording.read_bytes()
