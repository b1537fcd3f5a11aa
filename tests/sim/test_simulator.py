"""What only the simulator can show: its settings, its observer, and programs it must refuse."""

import pytest

pytestmark = pytest.mark.simulator


def output(cmt, mode, variant="shared", **env):
    result = cmt.untraced(cmt.program("sim_settings", variant), mode, env=env)
    assert result.status == 0, result.stderr
    return result


def test_one_device_of_16_gib_by_default(cmt):
    assert output(cmt, "fill").stdout.splitlines() == [
        "status 0, 1 devices",
        f"Simulated GPU 9.0: took {16 << 30} of {16 << 30}",
    ]


def test_each_device_can_be_filled_to_the_byte(cmt):
    lines = output(cmt, "fill", CUDASIM_DEVICES=3, CUDASIM_MEMORY=81920).stdout.splitlines()
    assert lines == ["status 0, 3 devices", *["Simulated GPU 9.0: took 81920 of 81920"] * 3]


def test_no_devices(cmt):
    result = output(cmt, "fill", CUDASIM_DEVICES=0)
    assert (result.stdout, result.stderr) == ("status 100, 0 devices\n", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [("CUDASIM_DEVICES", "-1"), ("CUDASIM_DEVICES", "65"), ("CUDASIM_MEMORY", "4 GB")],
)
def test_a_bad_setting_is_named(cmt, name, value):
    result = output(cmt, "fill", **{name: value})
    assert result.stdout == "status 100, 0 devices\n"
    assert f"{name} must be a whole number" in result.stderr
    assert f'"{value}"' in result.stderr


def test_other_processes_take_memory(cmt):
    result = output(cmt, "fill", CUDASIM_MEMORY=81920, CUDASIM_OTHERS="7:10240,8:20480")
    assert f"took {81920 - 30720} of 81920" in result.stdout


@pytest.mark.parametrize("others", ["7", "7:1G", "0:5", f"7:{17 << 30}"])
def test_a_bad_list_of_other_processes_is_named(cmt, others):
    result = output(cmt, "fill", CUDASIM_OTHERS=others)
    assert result.stdout == "status 100, 0 devices\n"
    assert "CUDASIM_OTHERS must be" in result.stderr


def test_a_reset_spares_the_other_device(cmt):
    assert output(cmt, "peers", CUDASIM_DEVICES=2).stdout == "xxx\n"


def test_the_observer_hears_of_earlier_and_later_calls(cmt):
    result = output(cmt, "observe")
    assert result.stdout.split() == [
        *("kernel", "cuGraphicsUnregisterResource"),
        "observing",
        *("cudaGraphicsUnregisterResource", "kernel"),
    ]
    assert "cudaGraphicsUnregisterResource is not supported" in result.stderr


def test_nvml_charges_contexts_pages_pools_and_streams(cmt):
    assert output(cmt, "charges").stdout.splitlines() == [
        "nothing 0.00",
        "context 520.00",
        "blocks 526.00",
        "pool 558.00",
        "stream 558.55",
    ]


def test_cupti_shows_a_free_after_the_runtime_unloaded(cmt, variant):
    assert output(cmt, "subscribe", variant).stdout == "cudaFree 22 enter 0\ncudaFree 22 exit 4\n"


def test_blocks_never_overlap(cmt):
    assert output(cmt, "churn").stdout == "intact\n"


def test_nvidias_static_runtime_is_told_the_flag(cmt):
    source = """
        #include <cuda_runtime_api.h>
        int main(void) { void *p; return cudaMalloc(&p, 64) != cudaSuccess; }
        """
    result = cmt.untraced(cmt.compile(source, flags=["-lcudart_static", "-lrt"], runtime=False))
    assert result.status == 1
    assert "nvcc -cudart shared" in result.stderr


def test_thrust_with_per_thread_streams(cmt):
    source = """
        #include <cstdio>
        #include <thrust/device_vector.h>
        int main()
        {
            thrust::device_vector<int> numbers(1000);
            numbers[7] = 42;
            printf("%d\\n", int(numbers[7]));
        }
        """
    program = cmt.compile(source, "program.cu", flags=["--default-stream", "per-thread"])
    result = cmt.untraced(program)
    assert (result.status, result.stdout, result.stderr) == (0, "42\n", "")
