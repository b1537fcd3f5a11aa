"""Uses many parts of PyTorch and CuPy in one process, and prints what the simulator gave."""

import contextlib
import json

import cupy
import torch
from torch import nn

seen = {"copied": torch.tensor([1, 2, 3]).cuda().tolist()}

# The count of selected elements lands in a block that has just held other numbers.
earlier = [torch.full((128,), 1 << 20).cuda() for _ in range(16)]
earlier.clear()
values = torch.randn(100, device="cuda")
seen["selected"] = len(values[values > 0])

seen["recurrent"] = []
for layer in (
    nn.LSTM(16, 32, 2, dropout=0.1, bidirectional=True),
    nn.LSTM(16, 32, 2, proj_size=8),
    nn.GRU(16, 32, bias=False),
):
    output = layer.cuda()(torch.randn(5, 4, 16, device="cuda"))[0]
    output.sum().backward()
    seen["recurrent"].append(output.shape)

query = torch.randn(2, 4, 128, 64, device="cuda", dtype=torch.bfloat16, requires_grad=True)
with nn.attention.sdpa_kernel(nn.attention.SDPBackend.CUDNN_ATTENTION):
    attended = nn.functional.scaled_dot_product_attention(query, query, query, is_causal=True)
attended.sum().backward()
seen["attention"] = attended.grad_fn.name()

torch.backends.cudnn.benchmark = True
nn.Conv2d(3, 8, 3).cuda()(torch.randn(2, 3, 16, 16, device="cuda")).sum().backward()
torch.special.i0(values)  # PyTorch compiles this kernel with NVRTC.
with torch.profiler.profile(acc_events=True):
    values.sum()

try:
    torch.empty(1 << 40, device="cuda")
except torch.OutOfMemoryError as error:
    seen["refused"] = str(error).split(".")[0]

square = cupy.random.rand(64, 64)
arrays = square @ square, cupy.sort(square), cupy.fft.fft2(square)
seen["cupy"] = [array.shape for array in (*arrays, cupy.random.default_rng().random(5))]
table = cupy.RawModule(code="__device__ int table[2];").get_global("table")
table.memset(1, 8)
seen["cupy global"] = cupy.ndarray(2, cupy.int32, table).tolist()

with contextlib.suppress(RuntimeError):
    torch.linalg.cholesky(torch.eye(64, device="cuda"))
print(json.dumps(seen))
