import queue
import threading

import torch

model = torch.nn.Linear(256, 64).cuda()
jobs, in_flight, done = queue.Queue(8), {}, {}


def worker():
    for job_id, payload in iter(jobs.get, None):
        in_flight[job_id] = payload.cuda()
        with torch.no_grad():
            done[job_id] = model(in_flight[job_id]).norm().item()


threads = [threading.Thread(target=worker) for _ in range(3)]
for t in threads:
    t.start()
for n in range(240):
    jobs.put((n, torch.randn(48, 256)))
for _ in threads:
    jobs.put(None)
for t in threads:
    t.join()
print(len(done))
