"""How quickly, and in how much memory, a large request log loads, against `pandas.read_csv`.

`loading.py READER FILE` is one measurement in a fresh process, and prints it as JSON.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROWS = 10_000_000
_BLOCK = 500_000
_START = np.datetime64("2024-03-01T00:00:00")


def write_log(path: Path, dated: bool, rows: int = ROWS) -> None:
    """Requests by 50,000 clients, about four a second and not quite in order, as a server logs them."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("client,time\n")
        for first in range(0, rows, _BLOCK):
            seconds = np.arange(first, min(rows, first + _BLOCK)) // 4
            moments = _START + seconds + rng.integers(3, size=len(seconds))
            times = moments.astype(str) if dated else moments.astype(np.int64)
            clients = rng.integers(50_000, size=len(seconds))
            file.writelines(
                f"c{who},{when}\n" for who, when in zip(clients.tolist(), times.tolist(), strict=True)
            )


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def load(reader: str, path: str) -> dict[str, float]:
    """Processor seconds, the process's peak of memory, and for netsim the estimate that `check` prints."""
    import pandas as pd

    from netsim.scenario.load import load_study
    from netsim.study.memory import estimate

    scenario = {
        "problem": {"type": "linear", "dimension": 2, "arms": 2},
        "protocols": {"a": {"type": "fedlinucb"}},
    }
    with tempfile.TemporaryDirectory() as folder:  # a short log first, so that all libraries are loaded
        write_log(short := Path(folder, "short.csv"), dated=True, rows=20_000)
        load_study({**scenario, "arrivals": {"type": "trace", "file": short}})
        pd.read_csv(short, parse_dates=["time"])
    began, estimated = time.process_time(), 0
    if reader == "netsim":
        study = load_study({**scenario, "requests": 1000, "arrivals": {"type": "trace", "file": path}})
        estimated = estimate(study.points[0])
    elif "dates" in Path(path).name:
        pd.read_csv(path, parse_dates=["time"])
    else:
        pd.to_datetime(pd.read_csv(path)["time"], unit="s")
    return {"cpu": time.process_time() - began, "peak": _peak(), "estimate": estimated}


def measure(turns: int = 3) -> Iterator[tuple[str, str]]:
    """The figures for a log with dates and for one with seconds since 1970. The best turn counts."""
    for kind in ("dates", "numbers"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{kind}.csv")
            write_log(path, dated=kind == "dates")
            size, taken = path.stat().st_size, dict[str, list[dict[str, float]]](netsim=[], pandas=[])
            for reader in [*taken] * turns:
                taken[reader].append(
                    json.loads(subprocess.check_output([sys.executable, __file__, reader, path]))
                )
        ours, theirs = (min(own, key=lambda one: one["cpu"]) for own in taken.values())
        label = f"a log of {size / 1e6:.0f} MB, with {kind}"
        seconds = f"{ours['cpu']:.1f} s and {theirs['cpu']:.1f} s"
        yield label, f"{ours['cpu'] / theirs['cpu']:.2f} times the time of pandas ({seconds})"
        memory = f"{ours['peak'] / 1e6:.0f} MB; check says {ours['estimate'] / 1e6:.0f} MB"
        yield label, f"{ours['peak'] / size:.2f} times its size in memory ({memory})"


if __name__ == "__main__":
    print(json.dumps(load(*sys.argv[1:])))
