"""Reports to render: one that uses every field, and variations on it."""

import json
import re
from pathlib import Path

# The first would run in a page; the others would end a fence, a cell or a log line, or forge a
# link, a mention, an annotation or a terminal's title.
MARKUP = "</script><img src=x onerror=alert(1)>"
TRICKS = (
    f"::error::a {MARKUP}\n::error::forged\r\x1b]0;title\x07\x9b\u202e ##[error]x ``` \\| "
    "[a](http://a.invalid) www.a.invalid a@a.invalid **b** _c_ ~d~ &amp; ]]> {0} %0A ;,\"'\uefff"
)
TEXT_FIELDS = re.compile(
    "function|file|module|source|call|label|unit|why_not|pool|name|advice|hint|notes|reason|host|"
    "iteration|fingerprint|command|recording|message|text|description|before|after|selection"
)

# Beside a model of 64 MiB, each step leaks 1 MiB of pinned memory and 1 KiB of the device's.
SMALL_LEAKS = """
    #include <cuda_runtime.h>
    #include <cumemtrace.h>
    #include <unistd.h>
    int main(void) {
        void *model, *block;
        cudaMalloc(&model, 64 << 20);
        for (int step = 0; step < 20; step++) {
            cudaMallocHost(&block, 1 << 20);
            cudaMalloc(&block, 1024);
            usleep(10000);
            cumemtrace_mark("step");
        }
        return cudaFree(model);
    }
"""


def everything():
    """Frames in it are indexes into "frames". Its repository is /repo."""
    return json.loads(Path(__file__).with_name("everything.json").read_text())


def explained():
    """Its peak has a breakdown, and its failed allocation a cause."""
    report = everything()
    device = report["processes"][0]["devices"][0]
    device["peak"] = {
        "time_ns": 300000000,
        "bytes": 20971520,
        "parts": [
            {"kind": "cache", "pool": "torch", "count": 1, "bytes": 16777216, "rows": []},
            {
                "kind": "activations",
                "count": 4,
                "bytes": 4194304,
                "rows": [
                    {
                        "count": 4,
                        "bytes": 4194304,
                        "module": "net.layers[*].mlp",
                        "shape": "512x512",
                        "dtype": "float32",
                        "site": 4,
                        "caller": 0,
                    }
                ],
            },
        ],
        "pools": [
            {
                "name": "torch",
                "reserved": 20971520,
                "in_use": 4194304,
                "largest_gap": 9437184,
                "empty": 0,
                "is_mapped": False,
                "pins": [{"count": 4, "bytes": 4194304, "pinned_bytes": 16777216, "site": 4}],
                "segments": [
                    {
                        "address": "0x7f0000000000",
                        "size": 20971520,
                        "pin": 1,
                        "used": [7340032, 4194304],
                    }
                ],
            }
        ],
    }
    report["comparison"]["peak"] = {
        "bytes_before": 16777216,
        "bytes_after": 20971520,
        "sites": [],
        "kinds": [{"kind": "activations", "bytes_before": 0, "bytes_after": 4194304}],
    }
    report["findings"].append(report["findings"][0] | {"kind": "peak", "limit": 1 << 20})
    [failure] = [finding for finding in report["findings"] if "shortage" in finding]
    failure["shortage"] |= {
        "cause": "other-processes",
        "explanation": "other processes: pid 7 (server) held 15 GiB",
        "missing_bytes": 1 << 30,
        "cause_bytes": 15 << 30,
        "cap": 8 << 30,
        "others_bytes": 15 << 30,
        "others": [{"pid": 7, "name": "server", "bytes": 15 << 30}],
        "balance": device["balance"],
        "memory": device["peak"],
    }
    return report


def unfiltered():
    report = everything()
    del report["selection"], report["comparison"]
    return report


def leaky():
    """Without the bad calls, which would stand before the leak."""
    report = unfiltered()
    report["findings"] = [
        found for found in report["findings"] if not re.search("free|fault", found["kind"])
    ]
    return report


def clean():
    report = unfiltered()
    process = report["processes"][0]
    process.update(pools=[], copies=[], rank=None, exit_status=0)
    process["devices"][0]["balance"]["remainder_grows"] = False
    retained = [found for found in report["findings"] if found["kind"] == "retained"]
    usage = [used for used in report["usage"] if used["process"] == 0]
    report.update(verdict="clean", processes=[process], findings=retained, usage=usage)
    report.update(notices=[], suppressions=[], fixed=[], command_status=0)
    return report


def incomplete():
    notice = {"kind": "unfinished", "message": "pid 4711 was killed", "blocking": True}
    return {**clean(), "verdict": "incomplete", "notices": [notice]}


def partial():
    notice = {"kind": "info", "message": "some inputs hold less", "blocking": False}
    return {**clean(), "notices": [notice | {"partial": True}]}


def killed_and_allowed():
    [notice] = incomplete()["notices"]
    return {**clean(), "notices": [notice | {"blocking": False}]}


def tricky(value=None, key=None):
    """Every text that comes from the user starts with TRICKS."""
    if key is None:
        return tricky(everything(), "report")
    if isinstance(value, dict):
        return {name: tricky(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [tricky(item, key) for item in value]
    if isinstance(value, str) and TEXT_FIELDS.fullmatch(key):
        return f"{TRICKS} {value}"
    return value


def large(stacks=10_000, depth=30):
    """Each stack leaks, from a line of its own."""
    report = clean()
    report["frames"] += [
        {"function": f"zoo::Layer{i}<float>::forward", "file": f"/repo/src/layer{i % 97}.cu"}
        | {"line": i + 1, "module": "trainer", "source": f"cudaMalloc(&b{i}, n);", "mine": True}
        for i in range(stacks)
    ]
    first = len(report["frames"]) - stacks
    report.update(verdict="failed", findings=[], usage=[])
    for i in range(stacks):
        stack = [first + (i * 7919**level % stacks >> level // 2) for level in range(depth)]
        trace = {"resource": "device", "device": 0, "call": "cudaMalloc", "site": stack[0]}
        trace["stack"] = stack
        size = 256 * (stacks - i)
        report["usage"].append(
            {"process": 0, "live_count": 1, "live_bytes": size, "total_bytes": size, **trace}
        )
        report["findings"].append(
            {"kind": "leak", "failing": True, "count": 1, "bytes": size, "pids": [4711], **trace}
            | {"fingerprint": f"{i * 2654435761 % 16**10:010x}"}
            | {"history": [{"event": "alloc", **trace}]}
        )
    return report


def memory_total(report, field):
    """Of the process's own memory, which is what the profiles show."""
    own = {"device", "managed", "pinned", "registered", "array", "mapped", "pool-block"}
    return sum(used[field] for used in report["usage"] if used["resource"] in own)
