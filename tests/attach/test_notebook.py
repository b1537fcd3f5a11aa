"""The extension, in a real Jupyter kernel that was started with no tracer."""

import sys

import pytest


class Notebook:
    def __init__(self, client):
        self._client = client

    def run(self, source):
        """What the cell shows, as a list of the message's type and its content."""
        messages = []
        self._client.execute_interactive(source, output_hook=messages.append, timeout=60)
        shown = ("stream", "execute_result", "display_data", "error")
        return [
            (each["msg_type"], each["content"]) for each in messages if each["msg_type"] in shown
        ]

    def report(self, source):
        kind, content = self.run(source)[-1]
        assert kind == "display_data", content
        return content["data"]["text/plain"]


@pytest.fixture
def notebook(cmt):
    manager = pytest.importorskip("jupyter_client").KernelManager(transport="ipc")
    manager.ip = str(cmt.folder / "kernel")
    manager.connection_file = str(cmt.folder / "kernel.json")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(env=cmt.environment() | {"IPYTHONDIR": str(cmt.folder)}, cwd=cmt.folder)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    yield Notebook(client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_cell_shows_what_it_left_and_who_holds_it(notebook):
    assert notebook.run("import asyncio, cupy\nweights = cupy.empty(1 << 20, 'uint8')") == []
    assert notebook.run("%load_ext cumemtrace") == []

    kept = notebook.report("%%cumemtrace warm-up\nseen = [cupy.empty(4096, 'uint8')]")
    assert kept.startswith("unfreed after warm-up: 4 KiB in 1 block")
    assert "seen = [cupy.empty(4096, 'uint8')]" in kept
    assert "held by seen[" in kept
    assert "IPython keeps" not in kept

    (first, result), (_, shown) = notebook.run("%%cumemtrace\ncupy.empty(8192, 'uint8').data")
    assert first == "execute_result"
    assert "8 KiB held by" in shown["data"]["text/plain"]
    assert "IPython keeps a cell&#x27;s result in Out[N]" in shown["data"]["text/html"]
    number = result["execution_count"]
    assert notebook.run(f"print(Out[{number}] is _)")[0][1]["text"] == "True\n"

    nothing = "%%cumemtrace\nawait asyncio.sleep(0)\ncupy.empty(512, 'uint8');"
    assert notebook.report(nothing) == "unfreed after cell: nothing"

    failing = "%%cumemtrace\ndef f():\n    x = cupy.empty(2048, 'uint8')\n    1 / 0\nf()"
    *_, (_, error), (_, shown) = notebook.run(failing)
    assert error["ename"] == "ZeroDivisionError"
    assert "2 KiB held by" in shown["data"]["text/plain"]

    for magics in "%%time\n%%cumemtrace", "%%cumemtrace\n%%time":
        assert "512 B held by z" in notebook.report(f"{magics}\nz = cupy.empty(512, 'uint8')")

    called = "get_ipython().run_cell_magic('cumemtrace', '', 'y = cupy.empty(1024, \"uint8\")')"
    assert "1 KiB held by y" in notebook.report(called)
    [(_, live)] = notebook.run("import cumemtrace; cumemtrace.snapshot()")
    assert "1 MiB held by weights" in live["data"]["text/plain"]
    assert notebook.run("%unload_ext cumemtrace") == []
