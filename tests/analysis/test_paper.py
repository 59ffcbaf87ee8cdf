"""The commands that reproduce the FedSupLinUCB paper, in their quick mode, and their statistics."""

import importlib
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import image, rc_context

import netsim

ROOT = Path(__file__).parents[2]
MOVIELENS = ROOT.parent / "shared" / "data" / "movielens"


@pytest.fixture
def module(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "analysis")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with rc_context():
        yield importlib.import_module


def quickly(script, out, *arguments):
    script.main([*arguments, "--quick", "--jobs", "1", "--out", str(out)])
    return (out / f"{script.__name__}.md").read_text(encoding="utf-8")


def mean_in(text, row, column):
    line = next(line for line in text.splitlines() if line.startswith(f"| {row} |"))
    return float(line.removeprefix(f"| {row} |").split("|")[column].split("±")[0].replace(",", ""))


def test_figure_1_reports_its_runs_on_both_networks(module, tmp_path):
    text = quickly(module("figure1"), tmp_path)
    ideal, harsh = (
        netsim.load(tmp_path / f"arrivals-{name}").runs.query("protocol == 'Sync'")
        for name in ("ideal", "harsh")
    )
    assert mean_in(text, "Sync", 0) == pytest.approx(ideal.regret.mean(), rel=0.01)
    assert mean_in(text, "Sync", 3) == pytest.approx(harsh.regret.mean(), rel=0.01)
    assert mean_in(text, "Sync | 20", 0) == pytest.approx(ideal.regret.mean() / 20, abs=0.005)
    assert harsh.missing_mean.min() > ideal.missing_mean.max()
    assert "nan" not in text and "(d) Trade-off" in text
    assert image.imread(tmp_path / "figure1.png").std() > 0


@pytest.mark.skipif(not MOVIELENS.is_dir(), reason="needs ml-latest-small, which netsim does not ship")
def test_figure_2_reports_reward_over_random_plays(module, tmp_path):
    pytest.importorskip("sklearn")
    text = quickly(module("figure2"), tmp_path, str(MOVIELENS))
    runs = netsim.load(tmp_path / "users-5-ideal").runs.query("protocol == 'Async'")
    assert mean_in(text, "5 | Async", 0) == pytest.approx(
        (runs.reward / runs.requests * 20).mean(), abs=0.051
    )
    lone = netsim.load(tmp_path / "alone-ideal").runs
    assert mean_in(text, "5 | SupLinUCB", 1) == pytest.approx(
        (lone.reward / lone.requests * 20).mean(), abs=0.051
    )
    assert image.imread(tmp_path / "figure2.png").std() > 0


def test_the_theorems_are_each_measured(module, tmp_path):
    text = quickly(module("theorems"), tmp_path)
    runs = netsim.load(tmp_path / "budget-200-ideal").runs.query("protocol == 'plain'")
    assert mean_in(text, "200 | plain", 1) == pytest.approx(runs.corruption.mean(), rel=0.02)
    assert text.count("## ") == 4 and "nan" not in text


def test_differences_are_paired_and_have_t_intervals(module):
    output = module("paper_output")
    runs = pd.DataFrame(
        {"protocol": list("aaabbb"), "replicate": [0, 1, 2, 2, 1, 0], "regret": [10, 200, 900, 903, 202, 11]}
    ).assign(network="ideal", clients=1)
    # The differences 1, 2 and 3 have the standard error 1/√3, and t is 4.303 for two degrees of freedom.
    assert "| b | 2.00 ± 2.48 |" in output.table(
        "", output.less(runs, "a", ["regret"]), ["protocol"], ["regret"]
    )


@pytest.mark.parametrize(("more", "words"), [([], "does not exist"), (["--replicates", "1"], "at least 2")])
def test_bad_input_exits_with_status_2(module, tmp_path, capsys, more, words):
    arguments = [str(tmp_path / "absent"), "--out", str(tmp_path / "out"), *more]
    with pytest.raises(SystemExit, match="2"):
        module("paper_output").command(lambda: module("figure2").main(arguments))
    assert words in capsys.readouterr().err
