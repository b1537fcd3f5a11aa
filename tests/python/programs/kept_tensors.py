"""Keeps PyTorch's tensors in many ways, one in each function.

A comment gives the function and the path that the report must give, on the line that it must name.
None of the code here that says `ran` may be run by the tracer.
"""

import collections
import weakref

import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint
from walks import find_holders

PASSES = 30
ran = []
model = nn.Sequential(nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 4)).cuda()
losses, rows, gradients, seen, packed, custom, watched = [], [], [], {}, [], [], []
recent = collections.deque(maxlen=1000)
layer = nn.Linear(256, 256, bias=False).cuda()
total = 0


def batch(count=64):
    return torch.ones(count, 256, device="cuda")


def summed():
    global total
    loss = model(batch()).sum()
    total += loss  # keeps summed total


def appended():
    loss = model(batch()).sum()
    losses.append(loss)  # keeps appended losses[*]


def viewed():
    rows.append(batch()[0])  # keeps viewed rows[*]


def differentiated():
    model.zero_grad()
    model(batch()).sum().backward()
    gradients.append(model[0].weight.grad)  # keeps differentiated gradients[*]


def remember(layer, inputs, output):
    seen.setdefault("tanh", []).append(output.detach())  # keeps hooked seen['tanh'][*]


def hooked():
    with model[1].register_forward_hook(remember), torch.no_grad():
        model(batch())


class Recurrent:
    def __init__(self):
        self.cell, self.state = nn.Linear(256, 256).cuda(), batch()

    def carried(self):
        self.state = self.cell(self.state).tanh()  # keeps carried recurrent.state


def unpack(box):
    ran.append("unpack hook")
    return box[0]


def checkpointed():
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: [tensor.detach()], unpack):
        loss = checkpoint(model, batch(), use_reentrant=False).sum()
    packed.append(loss)  # keeps checkpointed packed[*]


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        context.save_for_backward(batch())
        return values * 2


def saved_by_hand():
    custom.append(Scale.apply(model[2].bias))  # keeps saved_by_hand custom[*]


class Watched(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        ran.append("__torch_function__")
        return super().__torch_function__(function, types, args, kwargs)

    def data_ptr(self):
        ran.append("data_ptr")


class Mode(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is not torch.ones:
            ran.append(f"mode: {function}")
        return function(*args, **(kwargs or {}))


def subclassed():
    with Mode():
        tensor = batch()
    watched.append(torch.Tensor._make_subclass(Watched, tensor))  # keeps subclassed watched[*]


def second_order():
    layer(batch()).tanh().sum().backward(
        create_graph=True
    )  # unnamed second_order layer.weight.grad


def bounded():
    recent.append(batch())  # keeps bounded recent[*]


def validated():
    """Its graph is the largest thing here, and is dropped unused."""
    mean = 0
    for _ in range(PASSES):
        loss = model(batch(4096)).sum()
        mean += loss  # keeps validated mean
    return weakref.ref(mean)


def unrolled():
    """Its graph is as large, but is used."""
    cost = 0
    for _ in range(PASSES):
        cost += model(batch(4096)).sum()
    cost.backward()


def walk_while_a_gradient_dies():
    """PyTorch's `grad` still leads to the gradient then, and reading it would end the process."""
    weight = batch().requires_grad_()
    weight.grad = batch()
    weakref.finalize(weight.grad, find_holders)
    weight.grad = None


walk_while_a_gradient_dies()
assert validated()() is None, "the walk kept a tensor alive"
unrolled()
recurrent = Recurrent()
for _ in range(PASSES):
    summed(), appended(), viewed(), differentiated(), hooked(), checkpointed(), saved_by_hand()
    recurrent.carried(), subclassed(), bounded(), second_order()
print(ran)
