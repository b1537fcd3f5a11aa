"""Allocates from every kind of Python frame, each time with another size. It prints the stack that
the interpreter itself saw at each size."""

import asyncio
import gc
import json
import sys
import threading
import types

import gpu

seen = {}


def probe():
    size = len(seen) + 1
    seen[size] = frames = []
    frame = sys._getframe(1)
    while frame:
        # A report gives a byte that is not text as a character of the private use area.
        file = frame.f_code.co_filename.replace("\udcff", "\uefff")
        frames.append([file, frame.f_code.co_name, frame.f_lineno])
        frame = frame.f_back
    gpu.allocate(size)


def generator():
    yield probe()
    yield probe()


def delegator():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    probe()


class Model:
    probe()

    def __init__(self, allocate):
        if allocate:
            probe()

    @property
    def weights(self):
        return probe()

    def __getitem__(self, index):
        return probe()

    def __del__(self):
        if hasattr(self, "is_last"):
            probe()


def recurse(depth):
    return recurse(depth - 1) if depth else probe()


def spread_over_lines():
    return max(
        [0, 1],
        key=lambda value: [probe() for _ in range(2)] and value,
    )


def after_specialisation():
    for turn in range(3000):
        Model(turn % 1000 == 999)


def in_handler():
    try:
        raise KeyError
    except KeyError:
        probe()
    finally:
        probe()


def under_a_debugger():
    def on_line(frame, event, argument):
        return on_line

    sys.settrace(on_line)
    recurse(2)
    sys.settrace(None)


class Name(str):
    """Its text lies apart from the object, unlike a plain string's."""


def with_odd_names():
    for name in ("größe", "模型", "𐐀", "bytes\udcff", Name("subclass"), Name("подкласс")):
        code = (lambda: probe()).__code__
        function = name if name.isidentifier() else "plain"
        renamed = code.replace(co_name=function, co_filename=type(name)(f"/nowhere/{name}.py"))
        types.FunctionType(renamed, globals())()


def with_reused_code_addresses():
    addresses = set()
    for number in range(30):
        code = compile("\n" * (number % 3) + "probe()", f"<cell {number // 6}>", "exec")
        addresses.add(id(code))
        exec(code)
        del code
        gc.collect()  # only this frees code in a free-threaded build
    assert len(addresses) < 30


list(delegator())
asyncio.run(coroutine())
Model(True).weights, Model(False)[0]
Model(False).is_last = True
recurse(70)
spread_over_lines()
after_specialisation()
in_handler()
under_a_debugger()
with_odd_names()
with_reused_code_addresses()
thread = threading.Thread(target=recurse, args=(3,))
thread.start()
thread.join()
print(json.dumps(seen))
