"""Holds a context tensor for each open conversation.
Conversations that time out leave the active list but keep their context."""

import random

import torch


def main():
    rng = random.Random(21)
    mixer = torch.randn(128, 128, device="cuda")
    contexts, active = {}, []
    for tick in range(600):
        if len(active) < 12:
            contexts[tick] = torch.zeros(rng.randint(64, 256), 128, device="cuda")
            active.append(tick)
        user = rng.choice(active)
        contexts[user] = torch.tanh(contexts[user] @ mixer)
        outcome = rng.random()
        if outcome < 0.25:
            active.remove(user)
            del contexts[user]
        elif outcome < 0.30:
            active.remove(user)  # leaks
    contexts.clear()


if __name__ == "__main__":
    main()
