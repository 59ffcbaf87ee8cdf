"""One measurement in a fresh process: `probe.py SCENARIO [key=value ...]` prints it as JSON.

A tiny run first loads the libraries and kernels, so the times leave start-up out. Tables are written.
"""

import gc
import json
import resource
import sys
import tempfile
import time

import netsim


def probe(scenario: str, overrides: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        tiny = [*overrides, "requests=500", "clients=5", "replicates=1"]
        netsim.run(scenario, tiny, f"{folder}/warm", jobs=1, report=False)
        gc.collect()  # or the first full collection, which the imports have made due, is timed
        cpu, wall = time.process_time(), time.perf_counter()
        results = netsim.run(scenario, overrides, f"{folder}/run", jobs=1, report=False)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        runs = results.runs
    if not (runs.status == "ok").all():
        raise SystemExit(f"a run did not end well: {runs.reason.dropna().iloc[0]}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"us": 1e6 * cpu / int(runs.requests.sum()), "cpu": cpu, "wall": wall, "peak": peak}


if __name__ == "__main__":
    print(json.dumps(probe(sys.argv[1], sys.argv[2:])))
