"""A command that replaces its binaries before the report costs neither names nor entries."""

import shutil

import pytest

BASELINE = ["--baseline", "leaks.baseline"]
UPDATE = [*BASELINE, "--update-baseline"]

LIBRARY = """
    #include <cuda_runtime_api.h>
    int make_table(void) { void *table; return cudaMalloc(&table, 300) != cudaSuccess; }
"""
PROGRAM = "int make_table(void); int main(void) { return make_table(); }"


def build(cmt, *flags):
    library = cmt.compile(LIBRARY, "table.c", ["-fPIC", "-shared", *flags], output="libtable.so")
    return cmt.compile(PROGRAM, "app.c", [library, *flags])


@pytest.mark.parametrize(
    ("afterwards", "build_id"),
    [
        ("rm app libtable.so", "sha1"),
        ("cp /bin/true app && cp /bin/true libtable.so", "sha1"),
        ("cp /bin/true new && mv new app && touch libtable.so", "none"),
    ],
)
def test_check_keeps_the_names_and_the_entries(cmt, afterwards, build_id):
    cmt.check(build(cmt, f"-Wl,--build-id={build_id}"), options=UPDATE)
    before = (cmt.folder / "leaks.baseline").read_text()
    result = cmt.check("sh", "-c", f"./app && {afterwards}", options=UPDATE)
    assert result.status == 0, result.stderr
    stack = result.finding("leak")["stack"]
    assert [(frame["function"], frame["line"]) for frame in stack] == [
        ("make_table", 3),
        ("main", 1),
    ]
    assert (cmt.folder / "leaks.baseline").read_text() == before
    assert not list(cmt.folder.rglob("binaries.*"))


def test_a_source_that_was_edited_meanwhile_keeps_its_text_in_the_entry(cmt):
    cmt.check(build(cmt), options=UPDATE)
    before = (cmt.folder / "leaks.baseline").read_text()
    assert "cudaMalloc(&table" in before
    cmt.check("sh", "-c", "./app && touch -d tomorrow table.c", options=UPDATE)
    assert (cmt.folder / "leaks.baseline").read_text() == before


def test_recordings_whose_binary_is_lost_update_nothing(cmt):
    program = build(cmt)
    cmt.check(program, options=[*UPDATE, "--dir", "traces"])
    before = (cmt.folder / "leaks.baseline").read_text()
    shutil.copy("/bin/true", cmt.folder / "libtable.so")
    cmt.cli("report", "traces", "-o", "saved.json")
    for source in "traces", "saved.json":
        result = cmt.cli("check", source, *UPDATE)
        assert result.status == 125
        assert "since libtable.so is gone or was replaced" in result.stderr
        assert "fixed" not in result.stderr
        assert (cmt.folder / "leaks.baseline").read_text() == before


def test_a_large_binary_is_not_copied_and_still_outlasts_its_removal(cmt):
    large = LIBRARY + "const char weights[9 << 20] = {1};"
    library = cmt.compile(large, "table.c", ["-fPIC", "-shared"], output="libtable.so")
    cmt.compile(PROGRAM, "app.c", [library])
    script = "./app && stat -c %h libtable.so && rm libtable.so"
    result = cmt.check("sh", "-c", script)
    assert (result.stdout, result.finding("leak")["site"]["function"]) == ("2\n", "make_table")


def test_the_copies_of_many_binaries_are_bounded(cmt):
    source = LIBRARY + "const char weights[7 << 20] = {1}; int main(void) { make_table(); }"
    cmt.compile(source, "app.c")
    script = "for i in $(seq 24); do ln app app$i; ./app$i; done; du -smc traces app | tail -n 1"
    result = cmt.check("sh", "-c", script, options=["--dir", "traces"])
    assert 128 <= int(result.stdout.split()[0]) < 155
