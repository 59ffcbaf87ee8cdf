"""A cached kernel is used exactly while all that was compiled into it is unchanged."""

import importlib
import os
import subprocess
import sys

import pytest

from netsim.numerics import kernel_cache

SOURCES = {
    "caller": (
        "import callee\nfrom constants import SCALE\nfrom netsim.numerics.jit import kernel\n"
        "@kernel\ndef total(x):\n    return SCALE * callee.shifted(x)\n"
    ),
    "callee": (
        "from machine import offset\nfrom netsim.numerics.jit import kernel\n"
        "@kernel\ndef shifted(x):\n    return x + 1 + offset()\n"
    ),
    "machine": (
        "from numba import int64\nfrom numba.extending import intrinsic\n"
        "@intrinsic\ndef offset(typing):\n"
        "    return int64(), lambda context, *_: context.get_constant(int64, 100)\n"
    ),
    "constants": "SCALE = 2\nUNUSED = 5\n",
}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("callee", "x + 1", "x + 11", (222, 0)),
        ("machine", "100", "1000", (2002, 0)),
        ("constants", "SCALE = 2", "SCALE = 30", (3030, 0)),
        ("constants", "UNUSED = 5", "UNUSED = 60", (202, 1)),
    ],
)
def test_an_upgrade_compiles_again_what_it_changes(tmp_path, monkeypatch, name, old, new, expected):
    monkeypatch.syspath_prepend(tmp_path)

    def as_a_new_process():
        """The kernel's answer, and how often it came from the cache."""
        kernel_cache._source_hash.cache_clear()
        try:
            total = importlib.import_module("caller").total
            return total(0), len(total.stats.cache_hits)
        finally:
            for module in SOURCES:
                del sys.modules[module]

    for module, source in SOURCES.items():
        (tmp_path / f"{module}.py").write_text(source)
    assert as_a_new_process() == (202, 0)
    (tmp_path / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert as_a_new_process() == expected


def test_two_processes_compile_a_kernel_once_between_them(tmp_path):
    for module, source in SOURCES.items():
        (tmp_path / f"{module}.py").write_text(source)
    script = "from caller import total; print(); input(); print(total(0), len(total.stats.cache_hits))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    paths = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    both = [subprocess.Popen([sys.executable, "-uc", script], env=os.environ | paths, **pipes) for _ in "ab"]
    for process in both:
        process.stdout.readline()
    for process in both:  # so that they begin together
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0] for process in both) == ["202 0\n", "202 1\n"]
