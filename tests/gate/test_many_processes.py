"""Children, launchers and containers."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from cli.helpers import actor, as_json, failing

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
# Open MPI looks for ssh even on one host, and its sockets' paths must be short.
MPI_SETTINGS = {"OMPI_MCA_plm_rsh_agent": "false", "OMPI_MCA_orte_tmpdir_base": "/tmp"}
ONE_RANK_LEAKS = ["use", "rank=2", "batch=1000"]
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")


def assert_rank_2_stands_out(report, text):
    assert sorted(each["rank"] for each in report["processes"] if each["used_cuda"]) == [0, 1, 2, 3]
    (finding,) = [each for each in report["findings"] if each["failing"]]
    assert (finding["kind"], finding["bytes"], finding["ranks"]) == ("leak", 1000, [2])
    assert "only in rank 2" in text
    assert text.count("FAILED") == 1


@pytest.mark.parametrize(
    ("acts", "processes"),
    [("fork cache", 1), ("use spawn cache", 2), ("use exec cache", 2), ("use spawn fork cache", 2)],
)
def test_children_are_traced(cmt, acts, processes):
    result = cmt.check(actor(cmt), *acts.split())
    assert (result.status, failing(result.report)) == (23, {"make_cache": 256})
    assert len(result.report["processes"]) == processes


def test_a_child_in_another_folder(cmt):
    result = cmt.check("sh", "-c", 'cd / && "$0" cache', actor(cmt), options=["--dir", "traces"])
    assert result.status == 23


def test_a_child_that_records_elsewhere(cmt):
    script = '"$0" use; CUMEMTRACE_DIR=elsewhere "$0" cache sleep=1500'
    result = cmt.check("sh", "-c", script, actor(cmt))
    assert (result.status, failing(result.report)) == (23, {"make_cache": 256})


def test_a_process_in_two_inputs_is_refused(cmt):
    cmt.run(actor(cmt), "cache", options=["--dir", "traces", "-o", "saved.json"])
    shutil.copy(cmt.folder / "saved.json", cmt.folder / "copy.json")
    for other in "traces", "copy.json":
        result = cmt.cli("check", "saved.json", other)
        assert result.status == 125
        assert "would count twice" in result.stderr


@pytest.mark.parametrize("options", [[], ["--dir", "traces"]])
def test_a_gate_inside_a_gate(cmt, options):
    result = cmt.check(cmt.build.cli, "run", "--", actor(cmt), "cache", options=options)
    assert (result.status, result.stderr.count("FAILED: 1 leak (256 B)")) == (23, 2)


@needs_mpi
def test_tracer_outside_mpirun(cmt):
    result = cmt.check(*MPIRUN, actor(cmt), *ONE_RANK_LEAKS, env=MPI_SETTINGS)
    assert result.status == 23, result.stderr
    assert_rank_2_stands_out(result.report, result.stderr)


@pytest.mark.parametrize(
    ("job", "local"),
    [("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"), ("PMI_SIZE", "MPI_LOCALNRANKS")],
)
def test_ranks_on_other_hosts_make_it_incomplete(cmt, job, local):
    rank = [actor(cmt), "use", "sleep=500"]
    result = cmt.check("env", f"{job}=8", f"{local}=2", *rank)
    assert (result.status, result.report["verdict"]) == (125, "incomplete")
    assert "8 ranks, of which 6 ran on other hosts" in result.stderr
    assert cmt.check("env", f"{job}=2", f"{local}=2", *rank).status == 0
    assert cmt.check(*rank, env={job: 8, local: 2}).status == 0


@needs_mpi
def test_tracer_inside_mpirun(cmt):
    tracer = [cmt.build.cli, "run", "--dir", "traces", "-o", "rank%r.json", "--"]
    ran = cmt.untraced(*MPIRUN, *tracer, actor(cmt), *ONE_RANK_LEAKS, env=MPI_SETTINGS)
    assert ran.status == 0, ran.stderr
    for inputs in ["traces"], [f"rank{rank}.json" for rank in range(4)]:
        result = cmt.cli("check", *inputs)
        assert result.status == 23
        assert_rank_2_stands_out(as_json(cmt, "report", *inputs), result.stderr)


@pytest.mark.gpu
@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_torchrun(cmt):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=4", "--no-python"]
    result = cmt.check(*torchrun, actor(cmt), *ONE_RANK_LEAKS)
    assert result.status == 23, result.stderr
    (finding,) = [each for each in result.findings() if each["failing"]]
    assert finding["ranks"] == [2]
    assert "only in rank 2" in result.stderr


def test_ranks_from_slurms_variables(cmt):
    script = 'for r in 0 1 2 3; do SLURM_PROCID=$r "$0" cache=10 & done; wait'
    result = cmt.check("sh", "-c", script, actor(cmt), env={"SLURM_NTASKS": 4})
    assert (result.finding()["bytes"], result.finding()["ranks"]) == (40, [0, 1, 2, 3])


# What a container engine does: its own pids, mounts and host name.
CONTAINER = ["unshare", "--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"]
CONTAINER += [] if os.geteuid() == 0 else ["--map-root-user"]


@pytest.fixture
def contained(cmt):
    """Starts the actor as pid 1 of a container, from a file system that only the container has."""
    if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("needs namespaces")
    (cmt.folder / "image").mkdir()

    def start(*acts, host="node", folder="image/traces"):
        preload = f'LD_PRELOAD="$1" CUMEMTRACE_DIR={folder}'
        script = f"""mount -t tmpfs none image && cp "$0" image/app && hostname {host} &&
                     {preload} exec image/app {" ".join(acts)}"""
        command = [*CONTAINER, "sh", "-c", script, actor(cmt), cmt.build.library]
        return cmt.start(*command, how="untraced")

    return start


def test_pid_looks_into_a_container(cmt, contained):
    process = contained("cache=100", "wait")
    assert process.wait_for("ready") == "ready 1\n"
    assert not cmt.recordings()
    report = as_json(cmt, "report", "--pid", process.pid)
    assert report["processes"][0]["ended"] == "running"
    assert report["findings"][0]["site"]["function"] == "make_cache"
    assert report["findings"][0]["site"]["line"] > 0
    assert "make_cache" in process.finish().stderr


def test_containers_share_a_folder_and_sysroot_finds_their_binary(cmt, contained):
    for host in "node1", "node2":
        assert contained("cache=100", host=host, folder="traces").finish().status == 0
    report = as_json(cmt, "report", "traces")
    assert [(each["host"], each["pid"]) for each in report["processes"]] in (
        [("node1", 1), ("node2", 1)],
        [("node2", 1), ("node1", 1)],
    )
    assert not report["findings"][0]["site"].get("line")
    image = cmt.folder / "export" / cmt.folder.relative_to("/") / "image"
    image.mkdir(parents=True)
    shutil.copy(actor(cmt), image / "app")
    assert failing(as_json(cmt, "report", "traces", "--sysroot", "export")) == {"make_cache": 200}
