import uuid

import torch
from transformers import GPT2Config, GPT2Model


class Backend:
    def __init__(self):
        cfg = GPT2Config(vocab_size=300, n_embd=64, n_layer=2, n_head=2, n_positions=64)
        self.lm = GPT2Model(cfg).cuda().eval()
        self.past, self.active = {}, set()

    @torch.no_grad()
    def turn(self, sid, ids):
        self.active.add(sid)
        out = self.lm(ids.cuda(), past_key_values=self.past.get(sid), use_cache=True)
        self.past[sid] = out.past_key_values
        return out.last_hidden_state[0, -1].cpu()

    def close(self, sid):
        self.active.discard(sid)


backend = Backend()
for _user in range(50):
    sid = uuid.uuid4()
    for _ in range(3):
        backend.turn(sid, torch.randint(300, (1, 12)))
    backend.close(sid)
