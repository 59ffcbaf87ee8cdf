"""What a release offered to programs and plugins is still there, and does the same."""

import pytest
from releases.surface import promises
from support import ROOT

import netsim

RELEASES = ROOT / "tests" / "releases"


def test_every_released_name_argument_key_and_flag_is_still_there():
    released = (RELEASES / "surface.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(set(released) - set(promises())) == []


@pytest.mark.parametrize(
    ("scenario", "fingerprints"),
    [
        ("paced.yaml", ["f48581b49c495ba3", "1f97ad92dba9af5d"]),
        ("together.yaml", ["52946330e705bc96", "4e5e7226f0c10ea0"]),
    ],
)
def test_the_plugins_of_the_released_manual_give_the_same_runs(scenario, fingerprints):
    runs = netsim.run(RELEASES / "plugins" / scenario, {"replicates": 1}, jobs=1).runs
    assert runs.fingerprint.tolist() == fingerprints
