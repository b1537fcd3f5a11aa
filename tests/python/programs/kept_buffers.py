"""Keeps buffers in many ways, each of which has a size of its own.

A comment gives the size and the path that the report must give. "keeps" marks the line that it must
name, and "unnamed" says that it must name none.
"""

import collections
import functools
import gc
import heapq
import itertools
import queue
import sys
import threading

from gpu import Buffer, allocate

PASSES = 40
plain, by_step, heap, first, second = [], {}, [], [], []
history = {"loss": [], "score": []}
recent = collections.deque(maxlen=50)
by_name = collections.defaultdict(list)
by_secret = {}
jobs = queue.Queue()
errors, handed, aliased, wrapped, ambiguous, addresses = [], [], [], [], [], []
failures, counted, batches = [], [], []


class Watcher:
    everything = set()  # noqa: RUF012

    def __init__(self):
        self.seen = []

    def notice(self):
        self.seen.append({"grad": Buffer(108)})  # keeps 108 trainer.callbacks[0].seen[*]['grad']
        Watcher.everything.add(Buffer(109))  # keeps 109 Watcher.everything[*]


class Bystander:
    def notice(self, value):
        self.seen.append(value)


class Slotted:
    __slots__ = ("callbacks", "head", "layers", "train", "val")


class Layer:
    def __init__(self):
        self.outputs = []


class Link:
    def __init__(self, before):
        self.buffer = Buffer(110)
        self.before = before  # keeps 110 trainer.head.before...


class Private:
    def __init__(self):
        self.__outputs = []

    def track(self):
        self.__outputs.append(Buffer(125))  # keeps 125 private._Private__outputs[*]


class Box:
    def __init__(self):
        self.items = []


class Array:
    def __init__(self, size):
        self.pointer = allocate(size).value

    @property
    def __cuda_array_interface__(self):
        raise SystemExit("the walk ran a property")


class Request:
    def __init__(self):
        self.buffer = Buffer(1 << 20)
        self.on_done = self.finish  # keeps 1048576 <Request>.on_done.__self__.buffer

    def finish(self):
        pass


@functools.cache  # keeps 111 table(*)
def table(number):
    return Buffer(111)


@functools.lru_cache(maxsize=64)  # keeps 112 bounded_table(*)
def bounded_table(number):
    return Buffer(112)


def make_hook():
    outputs = []

    def hook():
        outputs.append(Buffer(113))  # keeps 113 hook.__closure__['outputs'][*]

    return hook


def remember(number, memo={}):  # noqa: B006
    memo[number] = Buffer(114)  # keeps 114 remember.__defaults__['memo'][*]


def fail(size):
    buffer = Buffer(size)
    raise ValueError(buffer.address.value % 2)


def add_to(handed):
    handed.append(Buffer(116))  # keeps 116 handed[*]


def add_by_alias(target):
    target.append(Buffer(117))  # unnamed 117 aliased[*]


def shadow():
    plain = []
    plain.append(object())


def gather():
    results = []
    for _ in range(PASSES):
        results.append(Buffer(118))  # keeps 118 results[*]
    gathered.set()
    done.wait()


def stream():
    window = []
    while True:
        window += [Buffer(119)]  # keeps 119 window[*]
        yield


def run(step):
    plain.append(Buffer(101))  # keeps 101 plain[*]
    by_step[step] = Buffer(102)  # keeps 102 by_step[*]
    history["score"].append(step)
    history["loss"].append(  # keeps 103 history['loss'][*]
        Buffer(103)  # Neither history["loss"].append(x) here nor in a string counts.
    )
    recent.append(Buffer(104))  # keeps 104 recent[*]
    by_name["fc"].append(Buffer(105))  # keeps 105 by_name['fc'][*]
    jobs.put(Buffer(106))  # keeps 106 jobs.queue[*]
    heapq.heappush(heap, (step, Buffer(107)))  # keeps 107 heap[*]
    secret = "a key that is too long to be a name"
    by_secret.setdefault(secret, []).append(Buffer(120))  # keeps 120 by_secret[*][*]
    array = Array(121)
    addresses.append(array.pointer)
    wrapped.append(array)  # keeps 121 wrapped[*]
    aliased.append(None)
    made = [Buffer(122)]  # unnamed 122 ambiguous[*]
    other = made.pop()
    if step % 2:
        ambiguous.append(other)
    else:
        ambiguous.insert(0, other)
    one = Buffer(123)
    first.append(one)  # keeps 123 first[*]
    if step < 0:
        first.append(second)
    per_thread.trace.append(Buffer(127))  # keeps 127 per_thread.trace[*]
    decoy.items.append(step)
    trainer.train.items.append(id(step))
    same = [Buffer(126)].pop
    trainer.val.items.append(same())  # keeps 126 trainer.val.items[*]
    boxes["time"].items.append(step)
    vars(boxes["loss"])["items"].append(Buffer(133))  # unnamed 133 boxes['loss'].items[*]
    vars(box)["items"].append(Buffer(128))  # unnamed 128 box.items[*]
    for number in range(2):
        counted.append(number)
    globals()["counted"].append(Buffer(129))  # unnamed 129 counted[*]
    batch = []
    batch.append(Buffer(130))
    batches.append(batch)  # keeps 130 batches[*]
    try:
        fail(131)
    except ValueError:
        failures.append(sys.exc_info()[2])  # keeps 131 failures[*]
    for layer in trainer.layers:
        layer.outputs.append(Buffer(124))  # keeps 124 trainer.layers[*].outputs[*]


gc.disable()
trainer = Slotted()
trainer.callbacks, trainer.head, trainer.layers = [Watcher()], None, [Layer(), Layer()]
hook = make_hook()
gathered, done = threading.Event(), threading.Event()
threading.Thread(target=gather, daemon=True).start()
gathered.wait()
source = stream()
private, box, decoy, per_thread = Private(), Box(), Box(), threading.local()
per_thread.trace, trainer.train, trainer.val = [], Box(), Box()
boxes = {"loss": Box(), "time": Box()}
endless = itertools.cycle(Buffer(132) for _ in itertools.count())  # keeps 132 endless[*]
for step in range(PASSES):
    run(step)
    trainer.callbacks[0].notice()
    trainer.head = Link(trainer.head)
    table(step), bounded_table(step), hook(), remember(step), Request(), next(source)
    private.track(), next(endless)
    add_to(handed)
    add_by_alias(aliased)
    try:
        fail(115)
    except ValueError as error:
        errors.append(error)  # keeps 115 errors[*]
