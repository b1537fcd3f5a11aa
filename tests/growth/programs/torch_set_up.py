"""Correct scripts that go through hundreds of tensors once, and leaks that look like them.

Each case runs in a process of its own, and keeps what it returns until Python exits.
"""

import copy
import gc
import io
import os
import sys

import torch
from torch import nn


def network(depth=150):
    return nn.Sequential(*(nn.Linear(32, 32) for _ in range(depth)))


def batch():
    return torch.randn(4, 32, device="cuda")


def train(model, steps=1):
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch()).sum().backward()
        optimizer.step()
    return model, optimizer


def correct_one_step():
    return train(network().cuda())


def correct_one_pass_of_a_librarys_model():
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
    model = nn.TransformerEncoder(layer, 32).cuda()
    for _ in range(1):
        loss = model(batch()).sum()
    return model, loss


def correct_two_passes_of_equal_blocks():
    blocks = (nn.Sequential(nn.Linear(32, 32), nn.LayerNorm(32), nn.GELU()) for _ in range(150))
    model = nn.Sequential(*blocks).cuda()
    for _ in range(2):
        output = model(batch())
    return model, output


def leaks_graphs_until_it_returns():
    model, outputs = network(6).cuda(), []
    for _ in range(100):
        outputs.append(model(batch()))


def leaks_hooks_that_all_run():
    model = network(1).cuda()
    for _ in range(100):
        shift = batch()
        model.register_forward_hook(lambda module, given, output, shift=shift: output + shift)
        model(batch())
    return model


def correct_three_steps():
    return train(network().cuda(), 3)


def correct_one_seed():
    for _ in [0]:
        result = train(network().cuda())
    return result


def correct_one_image():
    model = network(300).cuda()
    for image in [batch()]:
        result = model(image)
    return result


def correct_few_models():
    models = []
    for _ in range(3):
        models.append(nn.ModuleDict({"layers": network()}).cuda())
    return models


def correct_deeper_trials():
    for depth in range(2, 14, 2):
        model, optimizer = train(network(depth).cuda(), 10)
    return model, optimizer


def correct_task_gradients():
    model = network(20).cuda()
    parameters = list(model.parameters())
    tasks = [torch.autograd.grad(model(batch()).sum(), parameters) for _ in range(3)]
    return tasks, [sum(each) for each in zip(*tasks, strict=True)]


def correct_average():
    average = {}
    for name, value in network().cuda().state_dict().items():
        average[name] = value * 0.5 + 1
    return average


def correct_upload():
    weights = network().state_dict()
    return {name: value.cuda() for name, value in weights.items()}


def correct_checkpoint():
    file = io.BytesIO()
    torch.save(network().cuda().state_dict(), file)
    file.seek(0)
    return torch.load(file)


def correct_hook_on_each_layer():
    model, outputs = network(300).cuda(), {}
    for layer in model:
        layer.register_forward_hook(lambda layer, _, out: outputs.__setitem__(layer, out * 2))
    with torch.no_grad():
        model(batch())
    return outputs


def correct_predictions():
    model, predictions = network(3).cuda(), []
    with torch.no_grad():
        for _ in range(100):
            predictions.append(model(batch()).argmax(1))
    return predictions, torch.cat(predictions)


def correct_stream_for_each_device():
    for device in range(1):
        stream = torch.cuda.Stream(device)
    return stream


def correct_scale_for_each_block():
    model, scales = network(40).cuda(), []
    for block in model:
        scales.append(block.weight.detach().abs().amax(1))
    return scales


def correct_two_deep_models():
    models = {}
    for name in "actor", "critic":
        models[name] = network(100).cuda()
    return models


def correct_best_weights():
    for depth in range(1, 9):
        model, _ = train(network(depth).cuda(), 10)
        best = copy.deepcopy(model.state_dict())
    return best


def correct_loss_curve():
    model, losses = network(1).cuda(), []
    for _ in range(40):
        loss = model(batch()).sum()
        loss.backward()
        losses.append(loss.detach())
    return losses, torch.stack(losses)


class Attention(nn.Module):
    def forward(self, x, past):
        keys = torch.cat([past, x])
        return x @ keys.T @ keys, keys


def correct_generation():
    model, x, past, tokens = Attention(), batch(), batch(), batch()
    for _ in range(300):
        x, past = model(x, past)
        tokens = torch.cat([tokens, x])
    return past, tokens


def correct_predictions_written_out():
    predictions = []
    for _ in range(300):
        predictions.append(batch().softmax(1))
    return predictions, [each.tolist() for each in predictions]


def leaks_cache_of_all_requests():
    model, past = Attention(), batch()
    for _request in range(30):
        x = batch()
        for _ in range(10):
            x, past = model(x, past)
    return past


def leaks_list_whose_size_is_printed():
    outputs = []
    for _ in range(300):
        outputs.append(batch().softmax(1))
    return outputs, sum(each.numel() for each in outputs)


def leaks_new_models():
    models = []
    for _ in range(30):
        models.append(network(3).cuda())
    return models


def leaks_graphs_that_are_then_summed():
    model = network(2).cuda()
    losses = [model(batch()).sum() for _ in range(100)]
    return losses, sum(losses).item()


def leaks_outputs_of_one_input():
    model, image, outputs = network(3).cuda(), batch(), []
    for _ in range(100):
        outputs.append(model(image))
    return outputs


def leaks_idle_models():
    model, copies = network(3).cuda(), []
    for _ in range(100):
        copies.append(copy.deepcopy(model))
    return copies


def leaks_deeper_trials():
    results = []
    for depth in range(2, 14, 2):
        results.append(train(network(depth).cuda(), 10))
    return results


def leaks_snapshots():
    model, snapshots = network(3).cuda(), []
    for _ in range(300):
        snapshots.append([weight.detach().clone() for weight in model.parameters()])
    return snapshots


def leaks_graphs_in_a_comprehension():
    model = network(3).cuda()
    return [model(batch()) for _ in range(200)]


def leaks_in_a_loop_over_tensors():
    model, losses = network(3).cuda(), []
    for tensor in [torch.ones(4, 32)] * 100:
        losses.append(model(tensor.cuda()).sum())
    return losses


def leaks_graphs_of_no_module():
    weight = batch().requires_grad_()
    return [(batch() * weight).sum() for _ in range(200)]


def leaks_beside_a_comprehension():
    seen = []

    def score():
        seen.append(batch() * 2 + batch())
        return seen[-1].sum().item()

    return seen, [score() for _ in range(200)]


def leaks_in_a_sweep():
    fields = []
    for parameters in range(300):
        fields.append(batch() * parameters)
    return fields


def leaks_saved_weights():
    model, saved_weights = network(3).cuda(), []
    for _ in range(100):
        saved_weights.append(copy.deepcopy(model))
    return saved_weights


def run(names):
    """A loop here would be one around every case, so it recurses."""
    if not names:
        return None
    if os.fork() == 0:
        print(names[0], os.getpid(), flush=True)
        return globals()[names[0]]()
    if os.wait()[1]:
        sys.exit(f"{names[0]} failed")
    return run(names[1:])


# An optimizer imports much of PyTorch when it is first made.
torch.optim.Adam(network(1).parameters())
gc.freeze()  # or each child would go through all of PyTorch's objects as it exits
cases = [name for name in globals() if name.startswith(("correct_", "leaks_"))]
kept = run(cases)
