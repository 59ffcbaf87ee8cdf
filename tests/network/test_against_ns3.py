"""`transport: tcp` against ns3.csv, which `python analysis/against_ns3.py` wrote from ns-3 3.37."""

import importlib

import pandas as pd
import pytest
from matplotlib import image, rc_context
from support import ROOT

TABLE = ROOT / "tests" / "network" / "ns3.csv"
NOT_MODELLED = ["A queue overflows", "Delay varies by packet"]


@pytest.fixture
def analysis(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "analysis")
    with rc_context():
        yield importlib.import_module("against_ns3")


def test_the_table_is_of_todays_grid(analysis):
    listed = pd.read_csv(TABLE)[list(analysis.Cell._fields)].drop_duplicates()
    assert [analysis.Cell(*row) for row in listed.itertuples(index=False)] == analysis.cells()


def test_delivery_times_agree_in_every_regime_that_is_modelled(analysis):
    table = pd.read_csv(TABLE).query("regime not in @NOT_MODELLED")
    cell = table.groupby(list(analysis.Cell._fields), sort=False).ngroup()
    errors = analysis.compare(table[cell % 5 == 0], ["tcp"]).filter(like="error").abs()
    assert errors["tcp mean_s error"].median() <= 2
    assert errors["tcp mean_s error"].quantile(0.9) <= 15
    assert errors["tcp p95_s error"].quantile(0.9) <= 33


def test_the_command_writes_its_tables_and_figure(analysis, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", "--table", str(TABLE), "--every", "54", "--out", str(tmp_path)])
    analysis.main()
    large = pd.read_csv(tmp_path / "against-ns3.csv").query("regime == 'Large, no loss'")
    assert large["tcp mean_s error"].abs().max() < 1
    assert f"| Large, no loss | {len(large)} |" in capsys.readouterr().out
    assert image.imread(tmp_path / "against-ns3.png").std() > 0
