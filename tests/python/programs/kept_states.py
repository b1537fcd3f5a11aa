"""Carries a recurrent state from pass to pass without detach(), in one way in each function.

A comment gives the function and the path that the report must give, on the line that it must name.
"""

import torch
from torch import nn

PASSES = 40
WIDTH = 64


def batch():
    return torch.ones(32, WIDTH, device="cuda")


def tuple_state():
    lstm, state = nn.LSTM(WIDTH, WIDTH).cuda(), None
    for _ in range(PASSES):
        output, state = lstm(batch(), state)  # keeps tuple_state state
    return output.shape


def retained():
    output, gru, hidden = None, nn.GRU(WIDTH, WIDTH).cuda(), None
    for _ in range(PASSES):
        output, hidden = gru(batch(), hx=hidden)  # keeps retained hidden
        output = output.view(-1)
        output.sum().backward(retain_graph=True)


def unpacked():
    output, lstm = None, nn.LSTM(WIDTH, WIDTH).cuda()
    hidden = cell = torch.zeros(1, WIDTH, device="cuda")
    for _ in range(PASSES):
        output, (hidden, cell) = lstm(batch(), (hidden, cell))  # keeps unpacked hidden
    return output.shape


def cell_state():
    cell, state = nn.LSTMCell(WIDTH, WIDTH).cuda(), None
    layers = [nn.Linear(WIDTH, WIDTH).cuda() for _ in range(2)]
    for _ in range(PASSES):
        values = batch()
        for layer in layers:
            values = layer(values)
        state = cell(values, state)  # keeps cell_state state


def layered():
    cells, states = [nn.GRUCell(WIDTH, WIDTH).cuda() for _ in range(2)], [None, None]
    for _ in range(PASSES):
        values = batch()
        for layer, cell in enumerate(cells):
            states[layer] = cell(values, states[layer])  # keeps layered states
            values = states[layer]


def handed_on():
    lstm, state = nn.LSTM(WIDTH, WIDTH).cuda(), None
    for _ in range(PASSES):
        if state is None:
            output, state = lstm(batch())
        else:
            output, following = lstm(batch(), state)
            state = following  # keeps handed_on state
    return output.shape


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.lstm = nn.GRUCell(WIDTH, WIDTH), nn.LSTM(WIDTH, WIDTH)
        self.state = self.memory = self.pair = None

    def returned(self, values):
        self.state = self.cell(values, self.state)  # keeps returned self.state
        return self.state

    def stored(self, values):
        output, memory = self.lstm(values, self.memory)
        self.memory = memory  # keeps stored self.memory
        return output

    def paired(self, values):
        _, self.pair = self.lstm(values, self.pair)  # keeps paired model.pair


def in_attributes():
    model = Stateful().cuda()
    for _ in range(PASSES):
        first, second = model.returned(batch()), model.stored(batch())
        model.paired(batch())
    return first.shape, second.shape


def in_global():
    global carried
    output, carried = shared(batch(), carried)  # keeps in_global carried
    return output


def repackage(state):
    return state and tuple(part.detach() for part in state)


def detached():
    """The state is not to blame: the sum is, which is added to under another name."""
    lstm, state = nn.LSTM(WIDTH, WIDTH).cuda(), None
    total = alias = torch.zeros((), device="cuda")
    for _ in range(PASSES):
        output, state = lstm(batch(), state)  # unnamed detached total
        state = repackage(state)
        alias.add_(output.sum())
    return total.shape


tuple_state()
retained()
unpacked()
cell_state()
layered()
handed_on()
in_attributes()
detached()

shared, carried = nn.LSTM(WIDTH, WIDTH).cuda(), None
for _ in range(PASSES):
    latest = in_global()
