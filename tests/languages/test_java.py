"""A Java program that calls CUDA through a native method."""

from languages.sources import PROGRAMS, build_with, compiler, line


def test_a_native_method_has_one_finding_however_java_ran_it(cmt):
    source = (PROGRAMS / "trainer_jni.c").read_text()
    library = cmt.compile(source, "trainer_jni.c", ["-fPIC", "-shared"], output="libtrainer.so")
    build_with(cmt, "javac", "-d", ".", PROGRAMS / "Trainer.java")
    # With -Xbatch the methods are sure to be compiled, and so to move, while the loop runs.
    result = cmt.check(compiler("java"), "-Xbatch", "demo.Trainer", library)
    assert result.status == 23, result.stderr
    (leak,) = result.findings()
    assert (leak["kind"], leak["count"]) == ("leak", 1001)
    assert [(frame["function"], frame["line"]) for frame in leak["stack"]] == [
        ("Java_demo_Trainer_load_1weights", line("trainer_jni.c", "leaks")),
        ("{Java code}", 0),
    ]
    assert result.stderr.count("Java's frames cannot be read") == 1
