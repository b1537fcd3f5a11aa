"""Metrics, read by the real promtool, node_exporter and Prometheus, which listen on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from reports import examples
from support.build import REPO
from support.process import wait_until

pytestmark = pytest.mark.simulator

RULES = REPO / "docs/examples/prometheus-alerts.yml"
DASHBOARD = REPO / "docs/examples/grafana-dashboard.json"

# It serves a request every 5 ms, with no marks. With an argument, it frees what a request takes.
SERVICE = """
    #include <cuda_runtime.h>
    #include <cumemtrace.h>
    #include <stdio.h>
    #include <unistd.h>
    static void handle(int frees) {
        void *input, *output;
        cudaMalloc(&input, 1024);
        cudaMalloc(&output, 4096);
        cudaFree(input);
        if (frees)
            cudaFree(output);
    }
    int main(int argc, char **argv) {
        void *model, *staging;
        cudaStream_t stream;
        cudaMalloc(&model, 1 << 20);
        cudaMallocHost(&staging, 512);
        cudaStreamCreate(&stream);
        cumemtrace_pool_alloc("arena", model, 1000);
        for (;; usleep(5000))
            handle(argc > 1);
    }
"""


def tool(name):
    folders = [str(REPO / ".deps/prometheus/usr/bin"), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def promtool(*arguments, stdin=""):
    done = subprocess.run(
        [tool("promtool"), *arguments], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def samples(text):
    """Through the strict parser of OpenMetrics."""
    found = [one for family in text_string_to_metric_families(text) for one in family.samples]
    assert len({(one.name, *sorted(one.labels.items())) for one in found}) == len(found)
    return found


def values(text, name, **labels):
    return [
        one.value
        for one in samples(text)
        if one.name == f"cumemtrace_{name}" and labels.items() <= one.labels.items()
    ]


def read_when(path, condition):
    def read():
        return path.exists() and condition(text := path.read_text()) and text

    return wait_until(read, lambda: path.exists() and path.read_text(), timeout=60)


@pytest.mark.parametrize("example", [examples.everything, examples.tricky, examples.incomplete])
def test_both_dialects_accept_it(printed, example):
    text = printed(example(), "--format", "openmetrics")
    assert values(text, "running")
    promtool("check", "metrics", stdin=text)


def test_figures_are_those_of_the_program(cmt):
    program = cmt.compile("""
        #include <cuda_runtime.h>
        #include <cumemtrace.h>
        int main(void) {
            void *segment, *passing, *pinned, *huge;
            cudaMalloc(&segment, 1 << 20);
            cudaMalloc(&passing, 3000);
            cudaFree(passing);
            cudaFree(passing);
            cudaMallocHost(&pinned, 512);
            cumemtrace_pool_alloc("arena", segment, 1000);
            for (int i = 0; i < 2; i++)
                cudaMalloc(&huge, 1ull << 50);
        }
    """)
    cmt.check(program, "--token=secret", options=["-o", "out.prom"])
    text = (cmt.folder / "out.prom").read_text()
    assert "secret" not in text
    assert values(text, "running", program="program") == [0]
    assert values(text, "live_bytes", device="0") == [1 << 20]
    assert values(text, "peak_bytes", device="0") == [(1 << 20) + 3000]
    pool = [values(text, f"pool_{part}_bytes", pool="arena") for part in ("reserved", "cached")]
    assert pool == [[1 << 20], [(1 << 20) - 1000]]
    assert values(text, "pinned_bytes") == [512]
    assert values(text, "failed_allocations") == [2]
    assert values(text, "failing_findings", kind="double-free") == [1]
    assert values(text, "site_live_bytes", site="program.c:10 in main", resource="pinned") == [512]


def test_labels_are_bounded_and_keep_the_sites_that_matter(printed):
    report = examples.large(stacks=500, depth=2)
    process = report["processes"][0]
    for found in report["findings"]:
        found.update(kind="live", failing=False)
        found["shares"] = [{"process": 0, "count": 1, "bytes": found["bytes"]}]
    report["findings"][-1].update(kind="growth", failing=True)
    pool = examples.everything()["processes"][0]["pools"][0]
    process["pools"] = [pool | {"name": f"pool {n}", "reserved": 100} for n in range(40)]
    report["processes"] += [process | {"pid": 5000 + n, "pools": []} for n in range(100)]
    process["live_bytes"] += 1
    text = printed(report, "--format", "openmetrics")
    assert sorted(values(text, "site_live_bytes")) == [256, *range(256 * 491, 256 * 501, 256)]
    assert sorted(values(text, "pool_reserved_bytes")) == [100] * 16 + [2400]
    assert values(text, "gaps") == [37] * 64


@pytest.mark.parametrize("how", ["preload", "run"])
def test_refresh_replaces_the_file_and_leaves_nothing_else(cmt, how):
    settings = {"output": "out.prom", "report-every": "100ms", "dir": "recordings"}
    flags = [f"--{name}={value}" for name, value in settings.items()]
    service = cmt.start(cmt.compile(SERVICE), how=how, options=flags if how == "run" else settings)
    path = cmt.folder / "out.prom"
    first = read_when(path, lambda text: 1 in values(text, "site_leaking"))
    with path.open() as held:
        before = held.read()
        read_when(path, lambda text: values(text, "live_bytes") > values(before, "live_bytes"))
        held.seek(0)
        assert held.read() == before
    assert values(first, "running") == [1]
    assert values(first, "site_growth_bytes_per_second", site="program.c:9 in handle")[0] > 0
    assert "live:" not in service.output("stderr")
    assert [file.suffix for file in (cmt.folder / "recordings").iterdir()] == [".cmt"]
    service.signal(signal.SIGUSR1)
    service.wait_for("growth:", "stderr")


def test_refresh_forgets_the_workers_that_have_ended(cmt):
    worker = cmt.compile(
        "#include <cuda_runtime.h>\nint main(void) { void *p; return cudaMalloc(&p, 8); }", "job.c"
    )
    script = f"for i in 1 2 3 4 5; do {worker}; done; exec {cmt.compile(SERVICE)} fixed"
    cmt.start("sh", "-c", script, how="run", options=["-o", "out.prom", "--report-every", "100ms"])
    path = cmt.folder / "out.prom"
    read_when(path, lambda text: 'program="program"' in text and values(text, "running") == [1])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start_prometheus(cmt, textfiles, rule_files):
    """Returns a function that gives the result of a query, or None while the server starts."""
    exporter, server = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    cmt.start(
        tool("prometheus-node-exporter"),
        f"--web.listen-address={exporter}",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={textfiles}",
        how="untraced",
    )
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": list(map(str, rule_files)),
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
    }
    (cmt.folder / "prometheus.yml").write_text(json.dumps(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    cmt.start(tool("prometheus"), f"--web.listen-address={server}", *flags, how="untraced")

    def query(expression):
        url = f"http://{server}/api/v1/query?{urlencode({'query': expression})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
            return json.load(answer)["data"]["result"]
        return None

    return query


def test_prometheus_fires_for_a_leaking_service_and_not_for_its_twin(cmt):
    """The shipped rule waits 15 minutes, so a copy that differs only in that runs beside it."""
    textfiles, hasty = cmt.folder / "textfiles", cmt.folder / "hasty.yml"
    for name, arguments in ("leaky", []), ("fixed", ["frees"]):
        options = {"output": textfiles / f"{name}.prom", "report-every": "500ms"}
        cmt.start(cmt.compile(SERVICE, f"{name}.c"), *arguments, options=options)
    hasty.write_text(RULES.read_text().replace("for: 15m", "for: 2s").replace(": Cuda", ": Hasty"))
    query = start_prometheus(cmt, textfiles, [RULES, hasty])

    wait_until(lambda: query('ALERTS{alertstate="firing"}'), lambda: query("ALERTS"), timeout=90)
    labels = ("alertname", "alertstate", "program", "site")
    assert {tuple(one["metric"][name] for name in labels) for one in query("ALERTS")} == {
        ("CudaMemoryLeak", "pending", "leaky", "leaky.c:9 in handle"),
        ("HastyMemoryLeak", "firing", "leaky", "leaky.c:9 in handle"),
    }
    assert query('cumemtrace_running{program="fixed"} == 1')
    assert not query('max_over_time(cumemtrace_site_leaking{program="fixed"}[1h]) > 0')
    assert query("node_textfile_scrape_error == 0")
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        for target in panel["targets"]:
            found = query(re.sub(r"\$\w+", ".*", target["expr"]))
            assert found, target["expr"]
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]["metric"])


def test_shipped_rules_over_an_hour(tmp_path):
    """Process 1 leaks, 2 has ended, 3 was killed after 5 minutes, and 4 frees twice."""
    site = {"site": "net.cu:41 in forward", "resource": "device"}

    def labels(pid, **more):
        return {"program": "server", "host": "gpu7", "pid": str(pid), **more}

    def series(name, pid, pattern, **more):
        pairs = ",".join(f'{key}="{value}"' for key, value in labels(pid, **more).items())
        return {"series": f"cumemtrace_{name}{{{pairs}}}", "values": pattern}

    inputs = [series("failing_findings", 4, "1x60", kind="double-free")]
    for pid in 1, 2, 3, 4:
        inputs += [
            series("running", pid, "0x60" if pid == 2 else "1x60"),
            series("report_timestamp_seconds", pid, "0+60x4 300x55" if pid == 3 else "0+60x60"),
            series("site_leaking", pid, "0x60" if pid == 4 else "1x60", **site),
            series("site_live_bytes", pid, "0+1048576x60", **site),
        ]

    def firing(name, *pids):
        return {
            "expr": f'count by (pid) (ALERTS{{alertname="{name}", alertstate="firing"}})',
            "eval_time": "30m",
            "exp_samples": [{"labels": f'{{pid="{pid}"}}', "value": 1} for pid in pids],
        }

    leak = {
        "exp_labels": labels(1, severity="warning", **site),
        "exp_annotations": {
            "summary": "server leaks at net.cu:41 in forward",
            "description": "That line keeps allocating (device), and holds 16MiB. For the stack, "
            "run on gpu7: cumemtrace report --pid 1",
        },
    }
    test = {
        "interval": "1m",
        "input_series": inputs,
        "alert_rule_test": [
            {"alertname": "CudaMemoryLeak", "eval_time": "14m", "exp_alerts": []},
            {"alertname": "CudaMemoryLeak", "eval_time": "16m", "exp_alerts": [leak]},
        ],
        "promql_expr_test": [firing("CudaMetricsStale", 3), firing("CudaBadCall", 4)],
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")
