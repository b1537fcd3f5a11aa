"""Plans moves by building a search tree of latent states. Nodes refer to each other in cycles, and
a collection after every third move frees the old trees."""

import gc
import random

import torch


class Node:
    def __init__(self, latent, parent=None):
        self.latent = latent
        self.parent = parent
        self.children = []


def search(dynamics, rng):
    nodes = [Node(torch.randn(8, 256, device="cuda"))]
    for _ in range(rng.randint(25, 50)):
        parent = rng.choice(nodes)
        child = Node(torch.tanh(parent.latent @ dynamics), parent)
        parent.children.append(child)
        nodes.append(child)
    return len(nodes)


def main():
    gc.freeze()
    rng = random.Random(361)
    dynamics = torch.randn(256, 256, device="cuda")
    expanded = 0
    for move in range(1, 25):
        expanded += search(dynamics, rng)
        if move % 3 == 0:
            gc.collect()
    print(expanded, "nodes expanded")


if __name__ == "__main__":
    main()
