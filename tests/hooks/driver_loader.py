"""Builds a libcuda.so.1 that only forwards to another driver, as WSL 2's does."""

import subprocess
from pathlib import Path

LOADER = """
    #include <dlfcn.h>
    #include <stdint.h>
    #include <string.h>
    typedef uintptr_t word;
    static void *real(const char *name)
    {
        static void *driver;
        if (!driver)
            driver = dlopen(DRIVER, RTLD_NOW);
        return dlsym(driver, name);
    }
    #define REAL(name) ((word (*)())real(#name))
    #define FORWARD(name) \\
        word name(word a, word b, word c, word d, word e, word f, word g, word h) \\
        { return REAL(name)(a, b, c, d, e, f, g, h); }
    """


def real_driver(cmt):
    if not cmt.gpu:
        return cmt.build.sim / "libcuda.so.1"
    find = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
    maps = subprocess.run(["python3", "-c", find], capture_output=True, text=True, check=True)
    return next(Path(word) for word in maps.stdout.split() if "libcuda.so" in word)


def build_loader(cmt, additions=""):
    """Returns the environment that selects it. `additions` is C, and may replace functions."""
    driver = real_driver(cmt)
    command = ["nm", "-D", "--defined-only", "-j", driver]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    forwarded = (name for name in names if name.startswith("cu"))
    rows = [f"FORWARD({name})" for name in forwarded if f"word {name}(" not in additions]
    (cmt.folder / "loader").mkdir()
    flags = ["-shared", "-fPIC", "-g0", f'-DDRIVER="{driver}"']
    flags += ["-Wl,-soname,libcuda.so.1,-Bsymbolic"]
    source = "\n".join([LOADER, *rows, additions])
    cmt.compile(source, "loader.c", flags, runtime=False, output="loader/libcuda.so.1")
    rest = cmt.environment().get("LD_LIBRARY_PATH", "")
    return {"LD_LIBRARY_PATH": f"{cmt.folder / 'loader'}:{rest}"}


def check_behind(cmt, loader, *command, options=()):
    """`--simulate` would put the simulator's folder first."""
    return cmt.check(*command, options=["--simulate=0", *options], env=loader)
