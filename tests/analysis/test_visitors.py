"""The visitors analysis, on a small log of its own."""

import importlib

import pytest
from matplotlib import image, rc_context
from support import ROOT

import netsim


@pytest.fixture
def visitors(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "analysis")
    with rc_context():
        yield importlib.import_module("visitors")


def test_it_reports_its_runs_and_what_fetching_changes(visitors, tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "out"
    log.write_text("user,time\n" + "".join(f"u{number // 5},{3 * number}\n" for number in range(60)))
    visitors.main([str(log), "--idle", "20 s", "--replicates", "2", "--jobs", "1", "--out", str(out)])

    text = (out / "visitors.md").read_text(encoding="utf-8")
    assert text.startswith("60 requests by 12 clients, who make a median of 5.")
    runs = netsim.load(out / "sessions").runs
    regret = runs.regret_offered[runs.protocol == "sync-call-present-fetch-2"].mean()
    assert f"| sync, call present, fetch | 2 | {regret:.0f} ± " in text
    assert text.count("Decisions with no snapshot go from 12 to 0.") >= 2  # async, in both worlds
    assert "nan" not in text
    assert image.imread(out / "visitors.png").std() > 0


def test_a_missing_log_is_bad_input(visitors, tmp_path):
    with pytest.raises(netsim.InputError, match="nowhere"):
        visitors.main([str(tmp_path / "nowhere.csv"), "--out", str(tmp_path / "out")])
