"""Regret of LinUCB as clients' tastes part: shared, alone, and with a personal model.

Sharing is instant and free, so that only the tastes matter.
"""

import argparse

import netsim

LINUCB = {"type": "linucb", "beta": 0.3, "sharing": "central"}
SCENARIO = {
    "name": "tastes",
    "replicates": 6,
    "clients": 20,
    "requests": 6000,
    "problem": {"type": "linear", "dimension": 10, "arms": 10, "noise": 0.3, "tastes": {"own": 0}},
    "protocols": {
        "shared": LINUCB,
        "alone": LINUCB | {"sharing": "none"},
        "personal: 10": LINUCB | {"personal": 10},
        "personal: auto": LINUCB | {"personal": "auto"},
    },
    "sweep": {"problem.tastes.own": [0, 0.03, 0.1, 0.3, 1]},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    runs = netsim.run(SCENARIO, jobs=parser.parse_args().jobs, report=False).runs
    table = runs.pivot_table("regret", "protocol", "problem.tastes.own", ["mean", "sem"], sort=False)
    print(table.round().to_string())


if __name__ == "__main__":
    main()
