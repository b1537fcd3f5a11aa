"""Uses features of PyTorch that a walk could disturb, each in a child of its own, and prints what
a program can observe of them. The lines must be the same with the tracer and without it."""

import os
import sys
from contextlib import suppress

import torch
import torch._dynamo  # A dispatch mode imports this, which each child would otherwise do again.
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from walks import find_holders, made_progress


class Operations(TorchDispatchMode):
    def __init__(self, during=lambda: None):
        super().__init__()
        self.names, self.during = [], during

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        self.names.append(str(operation))
        self.during()
        return operation(*arguments, **(keywords or {}))


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        context.save_for_backward(values)
        return values * values

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient * context.saved_tensors[0]


def leaf():
    return torch.ones(64, 2, device="cuda", requires_grad=True)


def look():
    """The tracer looks by itself around the first two calls of backward()."""
    leaf().sum().backward()


def model_whose_weight_is_a_stale_view():
    flat, model = leaf(), nn.Module()
    model._parameters["weight"] = torch.view_as_complex(flat)
    with torch.no_grad():
        flat.add_(1)
    return model


def operations_beside_a_stale_view():
    model = model_whose_weight_is_a_stale_view()
    with Operations() as operations:
        look()
    return operations.names, model.weight.grad_fn.name()


def walk_while_a_view_is_rebuilt():
    model = model_whose_weight_is_a_stale_view()
    with Operations(during=find_holders):
        return model.weight.grad_fn.name()


def view_of_a_weight_that_is_frozen_for_a_while():
    weight = leaf()
    rows = weight[1:]
    weight.requires_grad_(False).add_(1)
    look()
    weight.requires_grad_()
    rows.sum().backward()
    return weight.grad is not None


def walk_in_the_pack_hook_of_one_tensor():
    def pack(tensor):
        find_holders()
        return tensor.cpu()

    result = leaf().sin()
    result.grad_fn._raw_saved_self.register_hooks(pack, torch.Tensor.cuda)
    return result.grad_fn._saved_self.shape


def pack_hook_that_has_failed():
    result = leaf().sin()
    with suppress(ZeroDivisionError):
        result.grad_fn._raw_saved_self.register_hooks(lambda _: 1 / 0, lambda packed: packed)
    look()
    return result.shape


def tensors_that_answer_with_errors():
    kept = [torch.eye(4).to_sparse(), torch.nested.nested_tensor([leaf()]), Square.apply(leaf())]
    kept[-1].sum().backward()
    torch.vmap(lambda row: (find_holders(), row)[1])(leaf())
    return len(kept)


for feature in (
    operations_beside_a_stale_view,
    walk_while_a_view_is_rebuilt,
    view_of_a_weight_that_is_frozen_for_a_while,
    walk_in_the_pack_hook_of_one_tensor,
    pack_hook_that_has_failed,
    tensors_that_answer_with_errors,
):
    if not os.fork():
        made_progress()
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
        print(feature(), torch.cuda.max_memory_allocated(), flush=True)
        os._exit(0)
    print(feature.__name__, "ended with", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
