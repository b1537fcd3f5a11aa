"""Trains on two threads from data-loader workers while it is walked, as often as the argument says.
Each run prints its losses and the memory that it left, and stderr tells how each has ended."""

import os
import sys
import threading
import time
import warnings

import torch
import torch._dynamo  # An optimizer imports this, which each run would otherwise do again.
import walks
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

AT_ONCE = min(16, len(os.sched_getaffinity(0)))


def train(model, loader, results):
    optimizer, kept = torch.optim.Adam(model.parameters()), []
    for features, targets in loader:
        loss = nn.functional.mse_loss(model(features.cuda()), targets.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        kept += [loss, model(features.cuda()).sum()]
        walks.made_progress()
    results.extend(value.item() for value in kept[-4:])


def run():
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(640, 16), torch.randn(640, 1))
    results = [], []
    models = [nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 1)).cuda() for _ in results]
    with walks.at_random_moments():
        other = threading.Thread(target=train, args=(models[0], DataLoader(data, 16), results[0]))
        loader = iter(DataLoader(data, 16, num_workers=2))
        other.start()
        train(models[1], loader, results[1])
        other.join()
    del models
    torch._C._cuda_clearCublasWorkspaces()
    os.write(1, f"{results} {torch.cuda.memory_allocated()}\n".encode())


def wait_for_run():
    pid, status = os.wait()
    status, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - started.pop(pid)
    statuses.append(status)
    print(f"run {len(statuses)} ended with {status} in {seconds:.1f} s", file=sys.stderr)


warnings.simplefilter("ignore")
torch.set_num_threads(1)
started, statuses = {}, []
for _ in range(int(sys.argv[1])):
    if len(started) == AT_ONCE:
        wait_for_run()
    if not (child := os.fork()):
        run()
        sys.exit()
    started[child] = time.monotonic()
while started:
    wait_for_run()
sys.exit(any(statuses))
