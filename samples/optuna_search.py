"""An Optuna search that leaks: each trial leaves its features in a cache that is never hit.

    cumemtrace run -- python samples/optuna_search.py          the report names the line
    cumemtrace run -- python samples/optuna_search.py --fixed

It calls the driver through ctypes, so it needs only optuna and also runs with `run --simulate`.
With PyTorch or CuPy, the lines that use cumemtrace are the same.
"""

import argparse
import ctypes
import math
from collections.abc import Callable

import optuna

import cumemtrace

cuda = ctypes.CDLL("libcuda.so.1")
feature_cache: dict[float, ctypes.c_uint64] = {}


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"CUDA error {status}")


def start_cuda() -> None:
    context = ctypes.c_void_p()
    check(cuda.cuInit(0))
    check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(cuda.cuCtxSetCurrent(context))


def scaled_features(scale: float) -> ctypes.c_uint64:
    if scale not in feature_cache:
        features = feature_cache[scale] = ctypes.c_uint64()
        check(cuda.cuMemAlloc_v2(ctypes.byref(features), ctypes.c_size_t(2 << 20)))
    return feature_cache[scale]


def empty_cache(*_: object) -> None:
    while feature_cache:
        check(cuda.cuMemFree_v2(feature_cache.popitem()[1]))


def objective(trial: optuna.Trial) -> float:
    scale = trial.suggest_float("scale", 0.1, 10, log=True)
    width = trial.suggest_int("width", 16, 4096, log=True)
    scaled_features(scale)
    weights = ctypes.c_uint64()
    check(cuda.cuMemAlloc_v2(ctypes.byref(weights), ctypes.c_size_t(width * 4096)))
    loss = math.log(scale / 2) ** 2 + 1 / width  # stands for the training
    check(cuda.cuMemFree_v2(weights))
    return loss


def main() -> None:
    parser = argparse.ArgumentParser(description="An Optuna search that leaks GPU memory.")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--fixed", action="store_true", help="empty the cache after each trial")
    arguments = parser.parse_args()

    start_cuda()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    callbacks: list[Callable[..., None]] = [empty_cache] if arguments.fixed else []
    callbacks.append(cumemtrace.OptunaCallback())

    before = cumemtrace.snapshot()
    study.optimize(objective, n_trials=arguments.trials, callbacks=callbacks)
    print(f"best scale: {study.best_params['scale']:.2f}")
    print(cumemtrace.snapshot() - before)
    empty_cache()  # too late to matter, and it hides the leak from a check at exit alone


if __name__ == "__main__":
    main()
