"""Trains on requests and remembers each reply, until its input ends."""

import ctypes
import gc
import mmap
import select
import sys
from pathlib import Path

import torch


class Server:
    def __init__(self):
        self.model = torch.nn.Linear(256, 256).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.replies = []

    def serve(self):
        reply = self.model(torch.ones(64, 256, device="cuda"))
        self.optimizer.zero_grad()
        reply.square().mean().backward()
        self.optimizer.step()
        self.replies.append(reply.detach())  # keeps


def digest():
    """The same work gives the same number, whenever it is asked for."""
    torch.manual_seed(1)
    fresh = Server()
    for _ in range(5):
        fresh.serve()
    return fresh.replies[-1].sum().item().hex()


def digest_without_tracer():
    """The tracer's code cannot run meanwhile, so a call that still leads there is a crash."""
    libc, driver = ctypes.CDLL(None), ctypes.CDLL("libcuda.so.1")
    if hasattr(driver, "cudasim_observe"):
        driver.cudasim_observe(libc.getpid)  # The simulator tells the tracer of each kernel.
    lines = Path("/proc/self/maps").read_text().splitlines()
    [code] = (line for line in lines if "r-xp" in line and line.endswith("/libcumemtrace.so"))
    start, end = (int(address, 16) for address in code.split()[0].split("-"))
    region = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
    gc.disable()  # It may destroy a code object, which the tracer still counts.
    assert libc.mprotect(*region, mmap.PROT_READ) == 0
    result = digest()
    libc.mprotect(*region, mmap.PROT_READ | mmap.PROT_EXEC)
    gc.enable()
    return result


def device_events():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        digest()
    return sum(event.device_type.name == "CUDA" for event in profile.events())


def capture():
    """It stays in a graph's capture until the next line comes."""
    graph, value = torch.cuda.CUDAGraph(), torch.zeros(4, device="cuda")
    with torch.cuda.graph(graph):
        value += 1
        print("capturing", flush=True)
        input()
        value += torch.ones(4 << 20, device="cuda")[:4]
    graph.replay()
    return value.sum().item()


server = Server()
while True:
    server.serve()
    if len(server.replies) % 100 == 0:
        print("served", flush=True)
    if select.select([sys.stdin], [], [], 0.002)[0]:
        if not (question := sys.stdin.readline().strip()):
            break
        print("answer", eval(question), flush=True)
