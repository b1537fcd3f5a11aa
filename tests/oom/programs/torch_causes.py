"""Runs out of memory for each cause in a process of its own, and then does as the hint says.

It prints how each ended. The children are forked before CUDA starts, since importing is slow.
"""

import collections
import copy
import gc
import json
import os
import sys

import cupy
import torch
from torch import nn

MIB = 1 << 20


def take(mebibytes):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")


def leave_free(mebibytes):
    """Fills the device, once the kernels and workspaces of a training step are on it."""
    mlp(1)(torch.ones(8, 1024, device="cuda")).sum().backward()
    torch.cuda.empty_cache()
    return take(torch.cuda.mem_get_info()[0] // MIB - mebibytes)


def limit_to(mebibytes):
    torch.cuda.set_per_process_memory_fraction(mebibytes * MIB / torch.cuda.mem_get_info()[1])


def mlp(depth):
    return nn.Sequential(
        *(nn.Sequential(nn.Linear(1024, 1024), nn.ReLU()) for _ in range(depth))
    ).cuda()


def kept_losses(cured):
    limit_to(600)
    model, history = mlp(4), []
    for _ in range(40):
        loss = model(torch.ones(2048, 1024, device="cuda")).sum()
        history.append(loss.item() if cured else loss)  # keeps losses


def kept_models(cured):
    limit_to(600)
    results = []
    for _ in range(12):
        model = mlp(8)
        for _ in range(3):
            model(torch.ones(8, 1024, device="cuda")).sum().backward()
        results.append(model.cpu() if cured else model)  # keeps models


def kept_errors(cured):
    limit_to(500)
    model, errors = mlp(4), []

    def step(batch):
        model(torch.ones(batch, 1024, device="cuda")).sum().backward()

    for batch in 24576, 8192:
        try:
            return step(batch)
        except torch.OutOfMemoryError as error:
            errors.append(str(error) if cured else error)  # keeps errors
    raise errors[-1]


def halved_batch(cured):
    limit_to(500)
    model, tries, batch = mlp(4), {}, 65536
    while batch >= 4096:
        try:
            return model(torch.ones(batch, 1024, device="cuda")).sum().backward()
        except torch.OutOfMemoryError as error:
            tries[batch] = str(error) if cured else error  # keeps tries
        batch //= 2
        torch.cuda.empty_cache()
    sys.exit(3)


def idle_models(cured):
    limit_to(100)
    candidates = []
    for _ in range(30):
        model = mlp(1)
        candidates.append(model.cpu() if cured else model)  # keeps idle models


def growing_buffer(cured):
    limit_to(200)
    seen = take(0)
    for _ in range(80):
        seen = torch.cat([seen[-MIB:] if cured else seen, take(2)])


def listed_layers(cured):
    weights = leave_free(128)
    layers = []
    for _ in range(40):
        layers.append(nn.Linear(1024, 1024).to("cuda", torch.float16 if cured else torch.float32))
    return weights


def without_modules(cured):
    weights = leave_free(512)
    matrices = [torch.ones(1024, 1024, device="cuda", requires_grad=True) for _ in range(30)]
    x = torch.ones(1024 if cured else 4096, 1024, device="cuda")
    for matrix in matrices:
        x = torch.relu(x @ matrix)
    return weights


def wider_trials(cured):
    weights = leave_free(400)
    dtype = torch.bfloat16 if cured else torch.float32
    for width in 256, 512, 1024, 2048:
        model = nn.Sequential(*(nn.Linear(width, width) for _ in range(6))).to("cuda", dtype)
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(4):
            model(torch.ones(8, width, device="cuda", dtype=dtype)).sum().backward()
            optimizer.step()
    return weights


def replaced_model(cured):
    weights = leave_free(400)
    for _ in range(3):
        model = mlp(60)
        optimizer = torch.optim.SGD(model.parameters())
        optimizer.step()
        if cured:
            model = optimizer = None
    return weights


def deeper_model(cured):
    weights = leave_free(400)
    for depth in 60, 60, 120:
        model = mlp(depth // 2 if cured else depth)
        model(torch.ones(8, 1024, device="cuda"))
        del model
    return weights


def copied_model(cured):
    weights = leave_free(400)
    model = mlp(30 if cured else 60)
    return weights, copy.deepcopy(model)


def preloaded(cured):
    weights = leave_free(512)
    return weights, [take(16) for _ in range(20 if cured else 40)]


def fragmentation(cured):
    if cured:
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    weights = leave_free(1024)
    results = []
    for _ in range(6):
        take(128)
        rest = take(124)
        results.append((take(4), rest))  # pins
    results = [small for small, _ in results]
    del rest
    return weights, results, take(512)


def cache(cured):
    weights = leave_free(1024)
    cupy.empty(768 * MIB, dtype="uint8")
    if cured:
        cupy.get_default_memory_pool().free_all_blocks()
    return weights, take(512)


def cache_and_pieces(cured):
    if cured:
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    weights = leave_free(1536)
    cupy.empty(600 * MIB, dtype="uint8")
    large = [take(200) for _ in range(4)]
    large.clear()
    small = [take(110) for _ in range(4)]
    if cured:
        cupy.get_default_memory_pool().free_all_blocks()
    return weights, small, take(900)


def over_cap_and_gpu(cured):
    whole = torch.cuda.mem_get_info()[0] // MIB
    limit_to(whole // 2)
    return take(whole // 4), take(whole // 8 if cured else whole * 3 // 4 + 256)


def cap(cured):
    limit_to(512 if cured else 256)
    return take(200), take(100)


def cap_in_backward(cured):
    """The error is caught, and holds the whole step by the time that graphs can be read."""
    limit_to(900 if cured else 420)

    def step(model):
        loss = model(torch.ones(16384, 1024, device="cuda")).sum()
        loss.backward()  # fails in backward

    try:
        step(mlp(3))
    except torch.OutOfMemoryError as error:
        sys.exit(3 if error else 0)


def too_large(cured):
    weights = leave_free(1024)
    model = mlp(30)
    model(torch.ones(2048 if cured else 16384, 1024, device="cuda")).sum().backward()
    return weights


def model_too_large(cured):
    weights = leave_free(256)
    for _ in range(2):
        model = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(24)))
        model.to("cuda", torch.float16 if cured else torch.float32)
        del model
    return weights


def first_pass(cured):
    weights = leave_free(2048)
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = nn.TransformerEncoder(layer, 12).cuda().eval()
    for _ in range(4):
        output = model(torch.ones(4 if cured else 128, 256, 256, device="cuda"))
    return weights, output


class Recorder(nn.Module):
    def forward(self, x, seen):
        seen.append(x * 2)  # keeps what it saw


def kept_by_forward(cured):
    limit_to(600)
    model, state = Recorder(), {"seen": []}
    for _ in range(60):
        model(take(16), [] if cured else state["seen"])


def kept_data(cured):
    """Nothing of PyTorch's fills the device here, which would be a larger tensor to drop."""
    weights = cupy.cuda.runtime.malloc(torch.cuda.mem_get_info()[0] - 1024 * MIB)
    data = torch.empty(100 * MIB, device="cpu" if cured else "cuda")  # loads
    model = mlp(200)
    cupy.cuda.runtime.free(weights)
    return data, model


def momentum(cured):
    weights = leave_free(1300)
    dtype = torch.float16 if cured else torch.float32
    model = nn.Sequential(*(nn.Linear(4096, 4096, False, "cuda", dtype) for _ in range(8)))
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for _step in range(3):
        model(torch.ones(1, 4096, device="cuda", dtype=dtype)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return weights


def usual_gaps(cured):
    """Two tensors of 9 MiB leave a tenth of their segment."""
    weights = leave_free(1024)
    dtype = torch.float16 if cured else torch.float32
    layers = [nn.Linear(1536, 1536, False, "cuda", dtype) for _ in range(32)]
    model = nn.Sequential(*layers)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(1, 1536, device="cuda", dtype=dtype)).sum().backward()
    optimizer.step()
    return weights


def long_batch_later(cured):
    """The optimizer's state and the average are made in the loop, but only in its first pass."""
    weights = leave_free(700)
    model, average = mlp(16), {}
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(12):
        rows = 16384 if step == 10 and not cured else 64
        model(torch.ones(rows, 1024, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        for name, weight in model.named_parameters():
            if name not in average:
                average[name] = weight.detach().clone()
    return weights


def slow_leak(cured):
    """It is under a twentieth of the work, which has fitted many times."""
    limit_to(1300)
    model, outputs = mlp(64), []
    optimizer = torch.optim.Adam(model.parameters(), foreach=False)
    data = take(1300 - 4 * 256 - 170)
    for _step in range(60):
        output = model(torch.ones(128, 1024, device="cuda"))
        output.sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        outputs.append(None if cured else output.detach().repeat(3, 1))  # keeps outputs
    return data


def long_sequence(cured):
    weights = leave_free(600)
    model = mlp(2)
    for length in 4, 5, 4, 5 if cured else 100:
        state = torch.ones(4096, 1024, device="cuda")
        for _step in range(length):
            state = model(state)
        state.sum().backward()
    return weights


def kept_weights(cured):
    """Each loss has been through backward(), but its graph still leads to its model."""
    limit_to(600)

    def trial():
        loss = mlp(12)(torch.ones(8, 1024, device="cuda")).sum()
        loss.backward()
        return loss.item() if cured else loss

    results = {}
    for seed in range(10):
        results[seed] = trial()  # keeps weights


def filling_queue(cured):
    weights = leave_free(600)
    replay = collections.deque(maxlen=20 if cured else 100)
    for _step in range(120):
        replay.append(take(16))
    return weights


def evaluates_with_grad(cured):
    weights = leave_free(600)
    model = mlp(8)
    with torch.set_grad_enabled(not cured):
        for _batch in range(3):
            model(torch.ones(16384, 1024, device="cuda"))
    return weights


def dies_in_backward(cured):
    """Its list is a local, which the uncaught error then has."""
    limit_to(500)
    model, inputs = mlp(2), []
    for _step in range(60):
        batch = torch.ones(2048, 1024, device="cuda")
        model(batch).sum().backward()
        inputs.append(None if cured else batch)  # keeps inputs


def tries_in_handler(cured):
    limit_to(500)
    model = mlp(4)

    def step(batch):
        model(torch.ones(batch, 1024, device="cuda")).sum().backward()

    try:
        step(24576)
    except torch.OutOfMemoryError:
        if not cured:
            step(8192)
    step(8192)


def whole_pages(cured):
    """There is room for the tensor, but not for the four pages of 20 MiB that it needs."""
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    weights = [take(20)]
    while torch.cuda.mem_get_info()[0] >= 80 * MIB:
        weights.append(take(max(torch.cuda.mem_get_info()[0] // MIB // 40, 1) * 20))
    return weights, take(20 if cured else 61)


def cupy_tries_again(cured):
    weights = leave_free(1024)
    for mebibytes in 600, 700:
        cupy.empty(mebibytes * MIB, dtype="uint8")
    return weights, take(1 if cured else 512)


def fits(case, cured):
    child = os.fork()
    if not child:
        try:
            case(cured)
        except torch.OutOfMemoryError as error:
            if case in (idle_models, dies_in_backward):
                # This is what Python does with an error that nothing catches.
                sys.last_traceback = error.__traceback__
            sys.exit(3)
        sys.exit(0)
    return {"pid": child, "status": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}


cases = (
    kept_losses,
    kept_models,
    kept_errors,
    halved_batch,
    idle_models,
    growing_buffer,
    listed_layers,
    without_modules,
    wider_trials,
    replaced_model,
    deeper_model,
    copied_model,
    preloaded,
    fragmentation,
    cache,
    cache_and_pieces,
    over_cap_and_gpu,
    cap,
    cap_in_backward,
    too_large,
    model_too_large,
    first_pass,
    kept_by_forward,
    kept_data,
    momentum,
    usual_gaps,
    long_batch_later,
    slow_leak,
    long_sequence,
    kept_weights,
    filling_queue,
    evaluates_with_grad,
    dies_in_backward,
    tries_in_handler,
    whole_pages,
    cupy_tries_again,
)
# This spares each child the imports of its first optimizer, random weights that nothing reads, and
# the collection of PyTorch's own objects at exit.
torch.optim.Adam(nn.Linear(1, 1).parameters())
nn.Linear.reset_parameters = lambda self: None
gc.freeze()
print(json.dumps({case.__name__: fits(case, sys.argv[1] == "cured") for case in cases}))
