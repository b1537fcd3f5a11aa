"""The rank that a process gets from the variables of each launcher."""

import json
import textwrap

import pytest

from cli.helpers import actor

SLURM_TASK = "SLURM_PROCID=1 SLURM_NTASKS=2"


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ("", None),
        ("LOCAL_RANK=many", None),
        ("LOCAL_RANK=1 NODE_RANK=0 WORLD_SIZE=2", 1),
        ("LOCAL_RANK=3", 3),
        ("LOCAL_RANK=1 NODE_RANK=2 LOCAL_WORLD_SIZE=4", 9),
        ("LOCAL_RANK=1 NODE_RANK=2 WORLD_SIZE=12 NNODES=3", 9),
        ("LOCAL_RANK=1 NODE_RANK=2 WORLD_SIZE=12", 2001),
        ("NODE_RANK=2", 2000),
        ("RANK=5 LOCAL_RANK=1 NODE_RANK=1", 5),
        # Lightning in a batch script, and as one task for each node.
        ("SLURM_PROCID=0 LOCAL_RANK=1 NODE_RANK=0 WORLD_SIZE=2", 1),
        (f"{SLURM_TASK} LOCAL_RANK=1 WORLD_SIZE=8", 5),
        # A script that copies the launcher's own numbers.
        (f"{SLURM_TASK} LOCAL_RANK=0 NODE_RANK=1 WORLD_SIZE=2", 1),
        ("OMPI_COMM_WORLD_RANK=6 OMPI_COMM_WORLD_SIZE=8 LOCAL_RANK=2", 6),
        ("PMIX_RANK=6 LOCAL_RANK=2 WORLD_SIZE=8", 6),
    ],
)
def test_rank(cmt, variables, rank):
    result = cmt.check("env", *variables.split(), actor(cmt), "use")
    assert [process["rank"] for process in result.report["processes"]] == [rank]


def test_lightnings_ranks_write_a_file_each(cmt):
    """The first process learns its rank after it has used CUDA, and then starts the second."""
    program = cmt.compile("""
        #include <cuda_runtime.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            void *block;
            cudaMalloc(&block, getenv("LOCAL_RANK") ? 2000 : 1000);
            if (getenv("LOCAL_RANK"))
                return 0;
            setenv("NODE_RANK", "0", 1);
            setenv("LOCAL_RANK", "1", 1);
            int status = system(argv[0]);
            setenv("LOCAL_RANK", "0", 1);
            return status;
        }
    """)
    assert cmt.preload(program, options={"output": "rank%r.json"}).status == 0
    for rank, size in (0, 1000), (1, 2000):
        (leak,) = json.loads((cmt.folder / f"rank{rank}.json").read_text())["findings"]
        assert (leak["ranks"], leak["bytes"]) == ([rank], size)


TRAINING = """
    import lightning.fabric, torch
    early = torch.zeros(10, device="cuda")
    fabric = lightning.fabric.Fabric(accelerator="cpu", strategy="ddp", devices=2, num_nodes=2)
    # The other node is not there, so the processes are started and numbered but do not meet.
    torch.distributed.init_process_group = lambda *arguments, **options: None
    fabric.launch()
    late = torch.zeros(10, device="cuda")
    for child in fabric.strategy.launcher.procs:
        child.wait()
"""


def test_lightnings_own_launcher_on_a_second_node(cmt, frameworks):
    (cmt.folder / "train.py").write_text(textwrap.dedent(TRAINING))
    result = cmt.check(frameworks, "train.py", env={"NODE_RANK": "1"})
    ranks = [process["rank"] for process in result.report["processes"]]
    assert (result.status, sorted(ranks)) == (0, [2, 3]), result.stderr
