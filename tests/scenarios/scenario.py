"""A scenario: a small program, tests/scenarios/TOPIC/NAME.{c,cpp,cu}, with the right answer in
its comments. `ninja TOPIC-NAME` builds it. It runs under `cumemtrace check`, and every finding in
the report must be expected, once.

On the blamed line, or on lines of their own just above it:

    // expect: leak count=3 bytes=60    a finding of this kind, with these JSON fields
    // also: per_iteration.bytes=20     more fields for the same finding
    // at: first                        a name for this line

A field is PATH=VALUE, PATH~TEXT (contains) or PATH=LOW..HIGH. A list's items are numbered, as in
history.0.event. `absent` is the value of a field that is not there. Also:

    history=alloc@made,free@first       exactly these events, at the lines with these names
    via=caller                          the stack passes through the line with this name
    site=any                            wherever the blame falls

Anywhere in the file, usually at its top:

    // options: --quarantine 1M         for cumemtrace check
    // args: 500                        for the program
    // env: CUDASIM_DEVICES=2
    // ignore: retained resource=module findings like this may come or not
    // report: simulated=true           fields of the report itself
    // says: was the object copied      the text report contains this
    // status: 139                      by default 23 if a failing kind is expected, else 0
    // flags: -O2                       for the compiler
    // link: driver no-runtime cublas   -lcuda; no CUDA runtime; a library of the toolkit
    // shared-only: REASON              do not run it with the static runtime
    // static-only: REASON              run it with the static runtime only
    // gpu-only: REASON
    // simulator-only: REASON

NAME.lib.{c,cpp,cu} beside it becomes a shared library, which the program may call or may load by
the name SCENARIO_LIBRARY. Its comments count too.
"""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = re.compile(r"// ([a-z-]+): (.*)$")
FIELD = re.compile(r"([\w.]+)([=~])(.*)")
RANGE = re.compile(r"(-?[\d.]+?)\.\.(-?[\d.]+)")
SETTINGS = {"options", "args", "env", "ignore", "report", "says", "status", "flags", "link"}
SETTINGS |= {"shared-only", "static-only", "gpu-only", "simulator-only"}
HARMLESS = {"retained", "live", "out-of-memory", "ping-pong", "refused-call"}


def place(frame):
    frame = frame or {}
    return f"{Path(frame.get('file') or '?').name}:{frame.get('line')}"


def look_up(value, path):
    for key in path.split("."):
        try:
            value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, TypeError):
            return "absent"
    return value


def field_holds(subject, text):
    path, operator, wanted = FIELD.fullmatch(text).groups()
    value = look_up(subject, path)
    shown = value if isinstance(value, str) else json.dumps(value)
    if operator == "~":
        return wanted in shown
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        bounds = RANGE.fullmatch(wanted)
        low, high = bounds.groups() if bounds else (wanted, wanted)
        return wanted not in ("absent", "null") and float(low) <= value <= float(high)
    return shown == wanted


@dataclass
class Expectation:
    kind: str
    fields: list
    place: str = ""

    def __str__(self):
        return f"{self.kind} at {self.place} {' '.join(self.fields)}"


@dataclass
class Scenario:
    path: Path
    settings: dict = field(default_factory=lambda: defaultdict(list))
    expected: list = field(default_factory=list)
    places: dict = field(default_factory=dict)

    @classmethod
    def find_all(cls, root):
        paths = (p for p in sorted(root.glob("*/*")) if p.suffixes in ([".c"], [".cpp"], [".cu"]))
        return [cls(path) for path in paths]

    def __post_init__(self):
        for source in (self.path, *self.path.parent.glob(f"{self.path.stem}.lib.*")):
            self._read(source)

    def _read(self, source):
        lines = source.read_text().splitlines()
        for index, line in enumerate(lines):
            if comment := COMMENT.search(line):
                code = (n for n in range(index, len(lines)) if lines[n].split("//")[0].strip())
                self._add(*comment.groups(), f"{source.name}:{next(code, index) + 1}")

    def _add(self, word, text, where):
        if word == "expect":
            kind, *fields = shlex.split(text)
            self.expected.append(Expectation(kind, fields, where))
        elif word == "also":
            self.expected[-1].fields += shlex.split(text)
        elif word == "at":
            self.places[text] = where
        else:
            assert word in SETTINGS, f"{where}: unknown comment '{word}:'"
            self.settings[word].append(text)

    @property
    def name(self):
        return f"{self.path.parent.name}-{self.path.stem}"

    def words(self, setting):
        return shlex.split(" ".join(self.settings[setting]))

    @property
    def variants(self):
        if self.settings["static-only"]:
            return ["static"]
        one = self.settings["shared-only"] or "no-runtime" in self.words("link")
        return ["shared"] if one else ["shared", "static"]

    @property
    def status(self):
        failing = any(
            expected.kind not in HARMLESS and "failing=false" not in expected.fields
            for expected in self.expected
        )
        return int(self.settings["status"][0]) if self.settings["status"] else 23 * failing

    def _holds(self, finding, text):
        key, _, wanted = text.partition("=")
        if key == "history":
            events = finding["history"]
            steps = [step.partition("@") for step in wanted.split(",")]
            return len(events) == len(steps) and all(
                event["event"] == name and (not at or place(event.get("site")) == self.places[at])
                for event, (name, _, at) in zip(events, steps)
            )
        if key == "via":
            return self.places[wanted] in map(place, finding["stack"])
        return text == "site=any" or field_holds(finding, text)

    def _misfits(self, expected, finding):
        """The fields in which a finding is not the expected one."""
        wrong = [
            t for t in (f"kind={expected.kind}", *expected.fields) if not self._holds(finding, t)
        ]
        anywhere = not expected.place or "site=any" in expected.fields
        if not anywhere and place(finding.get("site")) != expected.place:
            wrong.append("site")
        return wrong

    def differences(self, report):
        """One line for each way in which the report is not the right answer."""
        lines = [f"report: not {t}" for t in self.words("report") if not field_holds(report, t)]
        left = list(report["findings"])
        for expected in sorted(self.expected, key=lambda each: -len(each.fields)):
            nearest = min(left, key=lambda found: len(self._misfits(expected, found)), default=None)
            wrong = self._misfits(expected, nearest) if nearest else ["everything"]
            if wrong:
                lines.append(f"missing: {expected} (the nearest differs in {' '.join(wrong)})")
            else:
                left.remove(nearest)
        ignored = [Expectation(w[0], w[1:]) for w in map(shlex.split, self.settings["ignore"])]
        unexpected = (f for f in left if all(self._misfits(pattern, f) for pattern in ignored))
        return lines + [f"unexpected: {summary(finding)}" for finding in unexpected]


def summary(finding):
    shown = {key: value for key, value in finding.items() if key not in ("site", "stack")}
    shown["history"] = [f"{e['event']}@{place(e.get('site'))}" for e in finding.get("history", [])]
    return f"{place(finding.get('site'))} {json.dumps(shown)}"
