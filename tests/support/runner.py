"""Runs programs as a user would, each test in a folder of its own."""

import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

from support.build import toolkit_folder, toolkit_root
from support.process import TIMEOUT, Process

# Settings of the person who runs the tests that would change what the tests see.
FOREIGN = ("CUMEMTRACE_", "CUDASIM_", "SLURM_", "LD_PRELOAD", "NO_COLOR", "GITHUB_", "DEBUGINFOD_")

# What runs a cross-built program.
EMULATOR = os.environ.get("CMT_EMULATOR", "").split()


class Runner:
    """The `cmt` fixture.

    untraced, preload, run, check and cli wait for the end and return a Result; start returns the
    running Process. All take `env` (added to the environment; None removes a name) and `cwd`.
    `options` are the tracer's flags for run and check, and for preload a dict such as
    {"exit-code": 9}, which becomes CUMEMTRACE_EXIT_CODE=9.
    """

    def __init__(self, build, folder, gpu):
        self.build = build
        self.folder = folder  # the working folder; $TMPDIR, and so the recordings, lie below it
        self.gpu = gpu
        self._processes = []
        (folder / "tmp").mkdir(exist_ok=True)

    def program(self, name, variant="shared"):
        """The path of what cmt_test_program built: NAME, or libNAME.so."""
        folder = "sim-static" if variant == "static" and not self.gpu else variant
        path = self.build.root / "tests" / folder / name
        assert path.exists(), f"{path} has not been built"
        return path

    def compile(self, source, name="program.c", flags=(), runtime=True, output=None):
        """Builds source text with the shared runtime; `name` chooses cc, c++ or nvcc."""
        path = self.folder / name
        path.write_text(textwrap.dedent(source))
        output = self.folder / (output or path.stem)
        libraries = toolkit_folder("lib64", "lib")
        if path.suffix == ".cu":
            compiler = [toolkit_root() / "bin/nvcc", "-cudart", "shared"]
            link = ["-Xlinker", f"--enable-new-dtags,-rpath,{libraries}"]
        else:
            compiler = ["cc" if path.suffix == ".c" else "c++", "-pthread"]
            link = [f"-Wl,--enable-new-dtags,-rpath,{libraries}", "-ldl"]
            link += ["-lcudart"] if runtime else []
        search = [f"-I{self.build.include}", "-isystem", toolkit_folder("include")]
        search += [f"-L{libraries}", f"-L{libraries}/stubs"]
        command = [*compiler, "-g", *search, path, "-o", output, *flags, *link]
        built = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr
        return output

    def environment(self, simulate=True):
        env = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        env["TMPDIR"] = str(self.folder / "tmp")
        if simulate and not self.gpu:
            paths = [str(self.build.sim), env.get("LD_LIBRARY_PATH")]
            env["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
            env["LD_AUDIT"] = str(self.build.sim / "libcudasim_loader.so.1")
        return env

    def start(self, *command, how="preload", options=(), env=None, cwd=None):
        """`how` names one of the methods below."""
        logs = Path(tempfile.mkdtemp(prefix=f"process-{len(self._processes)}-", dir=self.folder))
        environment = self.environment(simulate=how in ("untraced", "preload"))
        cli = (*EMULATOR, self.build.cli)
        if how != "cli":
            command = (*EMULATOR, *command)
        if how == "preload":
            environment["LD_PRELOAD"] = str(self.build.library)
            for name, value in {"output": logs / "report.%p.json", **dict(options)}.items():
                environment["CUMEMTRACE_" + name.upper().replace("-", "_")] = str(value)
        elif how in ("run", "check"):
            device = [] if self.gpu else ["--simulate"]
            flags = [*device, "-o", logs / "report.json", *options]
            command = (*cli, how, *flags, "--", *command)
        elif how == "cli":
            command = (*cli, *command)
        else:
            assert how == "untraced", how
        environment.update(env or {})
        environment = {name: str(value) for name, value in environment.items() if value is not None}
        self._processes.append(Process(command, environment, cwd or self.folder, logs))
        return self._processes[-1]

    def execute(self, *command, stdin="", timeout=TIMEOUT, **settings):
        return self.start(*command, **settings).finish(stdin, timeout)

    def untraced(self, *command, **settings):
        return self.execute(*command, how="untraced", **settings)

    def preload(self, *command, **settings):
        """LD_PRELOAD=libcumemtrace.so COMMAND"""
        return self.execute(*command, how="preload", **settings)

    def run(self, *command, **settings):
        """cumemtrace run OPTIONS -- COMMAND"""
        return self.execute(*command, how="run", **settings)

    def check(self, *command, **settings):
        """cumemtrace check OPTIONS -- COMMAND"""
        return self.execute(*command, how="check", **settings)

    def cli(self, *arguments, **settings):
        """cumemtrace ARGUMENTS, with nothing added."""
        return self.execute(*arguments, how="cli", **settings)

    def recordings(self):
        """Every recording made below the test's folder, oldest first."""
        return sorted(self.folder.rglob("*.cmt"), key=lambda path: path.stat().st_mtime_ns)

    def close(self):
        for process in self._processes:
            process.kill()
