"""Walks while PyTorch has tensors that a careless question would change, or would die of.

Its argument is a library whose `drop` resets a tensor's gradient, as an optimizer in C++ does.
"""

import ctypes
import json
import sys
import warnings
import weakref

import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from walks import find_holders

import cumemtrace


def block():
    return torch.ones(1 << 20, device="cuda")


def traced_operations():
    bystander = nn.Linear(8, 8).cuda()

    def double(values):
        doubled = values * 2
        find_holders()
        return doubled.sin()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        traced = torch.jit.trace(double, block(), check_trace=False)
    del bystander
    return [node.kind() for node in traced.graph.nodes()]


def copied_by_walk():
    shared = block()._lazy_clone()
    storage = shared._lazy_clone().untyped_storage()
    before = torch.cuda.memory_allocated()
    find_holders()
    copied = torch.cuda.memory_allocated() - before
    del storage
    return copied


def warnings_of_fake_tensors():
    with warnings.catch_warnings(record=True) as caught, FakeTensorMode():
        warnings.simplefilter("always")
        storage = torch.empty(4, device="cuda").untyped_storage()
        find_holders()
        del storage
    return [str(warning.message) for warning in caught]


def paths_without_elements():
    storage, nothing = block().untyped_storage(), block()[:0]
    paths = {holder.path for entry in cumemtrace.snapshot() for holder in entry.held_by}
    del storage, nothing
    return sorted(paths & {"storage", "nothing"})


def gradient_after_drop(library):
    weight = block().requires_grad_()
    weight.grad = block()
    weakref.finalize(weight.grad, find_holders)
    library.drop(ctypes.c_void_p(weight._cdata))
    return weight.grad


found = {
    "traced": traced_operations(),
    "copied": copied_by_walk(),
    "warnings": warnings_of_fake_tensors(),
    "paths": paths_without_elements(),
    "gradients": [gradient_after_drop(load(sys.argv[1])) for load in (ctypes.PyDLL, ctypes.CDLL)],
}
print(json.dumps(found))
