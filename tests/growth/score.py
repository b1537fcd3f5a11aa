"""Scores the growth verdict on a folder of programs, and prints a Markdown table.

A program's folder is its label. Each runs once under `cumemtrace check` with default settings.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

BLIND = Path(__file__).resolve().parent / "blind"
ROOT = BLIND.parents[2]
OUTCOMES = ["fails", "shown", "not judged", "no growth", "incomplete", "never ends"]
TIMED_OUT = 124


def outcome_of(report):
    if report["verdict"] != "clean":
        return "fails" if report["verdict"] == "failed" else "incomplete"
    if any(found["kind"] == "growth" for found in report["findings"]):
        return "shown"
    return "no growth" if report["growth"]["judged"] else "not judged"


def command_for(path, folder, settings):
    if path.suffix == ".py":
        return [settings.python, path]
    toolkit, program = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")), folder / path.stem
    compiler = ["c++", "-std=c++17", "-O2", "-g", "-pthread", f"-I{toolkit}/include"]
    libraries = [f"-L{toolkit}/lib64", f"-L{toolkit}/lib", "-lcudart"]
    subprocess.run([*compiler, path, "-o", program, *libraries], check=True)
    return [program]


def judge(path, folder, settings):
    report = folder / f"{path.stem}.json"
    check = [settings.cumemtrace, "check", "-o", report, *([] if settings.gpu else ["--simulate"])]
    with report.with_suffix(".txt").open("w") as log:
        result = subprocess.run(
            ["timeout", "120", *check, "--", *command_for(path, folder, settings)],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(folder)},
            stdout=log,
            stderr=log,
        )
    if result.returncode == TIMED_OUT:
        return "never ends"
    return outcome_of(json.loads(report.read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=BLIND)
    parser.add_argument("--only", default="*/*/*", metavar="PATTERN", help="such as 'cpp/grows/*'")
    parser.add_argument("--cumemtrace", default=ROOT / "build/bin/cumemtrace")
    parser.add_argument("--python", default=ROOT / ".deps/frameworks/bin/python")
    parser.add_argument("--gpu", action="store_true", help="run on the GPU, not the simulator")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    settings = parser.parse_args()
    programs, counts = settings.folder.resolve(), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (settings.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(programs.glob(settings.only)):
            outcome = judge(path, folder, settings)
            print(f"{outcome:<11} {path.relative_to(programs)}", file=sys.stderr, flush=True)
            counts.setdefault(path.parent.relative_to(programs), Counter())[outcome] += 1
    print("| programs |", " | ".join(OUTCOMES), "|\n|---|" + "---|" * len(OUTCOMES))
    for label, found in counts.items():
        print(f"| {label} |", " | ".join(str(found[outcome]) for outcome in OUTCOMES), "|")


if __name__ == "__main__":
    main()
