import io

import torch


def quantize(w):
    scale = w.abs().amax(1, keepdim=True).clamp_min(1e-8) / 127
    return (w / scale).round().to(torch.int8), scale.half()


weights = {
    f"blocks.{i}.{part}": torch.randn(384, 384) for i in range(24) for part in ("attn", "mlp")
}
packed = {}
for name, w in weights.items():
    w = w.cuda()
    q, s = packed[name] = quantize(w)
    print(name, (q * s.float() - w).abs().max().item())
blob = io.BytesIO()
torch.save(packed, blob)
print(blob.tell(), "bytes")
