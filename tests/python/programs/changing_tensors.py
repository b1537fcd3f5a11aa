"""Walks while other threads change tensors, and prints the paths that some of the walks found."""

import json
import sys
import threading
import time
import weakref

import torch
import walks

import cumemtrace

ROUNDS = 100


def block():
    return torch.ones(1024, device="cuda")


def by_setattr(tensor):
    setattr(tensor, "grad", None)  # noqa: B010


def by_descriptor(tensor):
    torch.Tensor.grad.__set__(tensor, None)


def by_delattr(tensor):
    delattr(tensor, "_grad")


def drop_gradients(drop):
    """PyTorch's `grad` leads to the gradient until it is gone, and to read it ends the process."""
    tensor = block().requires_grad_()
    tensor.grad = block()
    weakref.finalize(tensor.grad, walks.find_holders)
    drop(tensor)
    for _ in range(ROUNDS):
        tensor.grad = block()
        drop(tensor)


def change_in_place():
    leaf, plain = block().requires_grad_(), block()
    for size in range(1, ROUNDS):
        plain.set_(block()).resize_(1024 + size)
        leaf.data = block()
        inner = (leaf * 2).sin_().exp_()
        torch.autograd.grad(inner.sum(), leaf)
        inner.detach_()


def replace_storage_in_backward():
    """A walk reads addresses even then."""

    def replace(gradient):
        for _ in range(ROUNDS // 10):
            plain.set_(block())

    leaf, plain = block().requires_grad_(), block()
    leaf.register_hook(replace)
    for _ in range(10):
        leaf.sum().backward()


def paths_beside(wait, end):
    """The paths of new blocks, while another thread waits."""
    thread = threading.Thread(target=wait)
    thread.start()
    time.sleep(0.5)
    weight = block().requires_grad_()
    weight.grad = block()
    loss = weight.exp().sum().cpu()
    paths = {holder.path for entry in cumemtrace.snapshot() for holder in entry.held_by}
    end()
    thread.join()
    del loss
    return sorted(paths - {"native code"})


future, event = torch.futures.Future(), threading.Event()
found = {
    "asleep": paths_beside(event.wait, event.set),
    "in an operation": paths_beside(future.wait, lambda: future.set_result(0)),
}
sys.setswitchinterval(1e-4)
with walks.at_random_moments(0.001):
    threads = [
        threading.Thread(target=drop_gradients, args=[drop])
        for drop in (by_setattr, by_descriptor, by_delattr)
    ] + [threading.Thread(target=work) for work in (change_in_place, replace_storage_in_backward)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
found["afterwards"] = paths_beside(event.wait, event.set)
print(json.dumps(found))
