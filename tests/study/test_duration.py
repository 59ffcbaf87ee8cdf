"""The estimate of a study's time. A benchmark compares its seconds; these compare what it counts."""

import re

import pytest

import netsim
from netsim.scenario.load import load_study
from netsim.study import duration, runner
from netsim.study.plan import plan_jobs, plan_runs
from netsim.study.preview import preview

SYNC = {"type": "sync-fedsuplinucb", "confidence_scale": 0.05}
CROWD = {
    "clients": 40,
    "requests": 400,
    "problem": {"type": "linear", "dimension": 10, "arms": 10, "noise": 0.1},
    "arrivals": {"type": "random", "rate": "200/s"},
    "network": {"latency": "10 ms"},
    "protocols": {"p": SYNC},
}


def forecast(**keys):
    study = load_study(CROWD | keys)
    return duration.forecast(study, plan_jobs(study, plan_runs(study)))


def counted(text, what):
    return int(re.search(rf"about ([\d,]+) {what} a run", text)[1].replace(",", ""))


@pytest.mark.parametrize(
    "protocol",
    [
        SYNC,
        SYNC | {"threshold": 0.5},
        SYNC | {"type": "async-fedsuplinucb"},
        {"type": "async-linucb"},
        {"type": "linear", "learner": "linucb", "sharing": "server"},
    ],
)
def test_the_expected_messages_are_near_those_that_a_run_sends(protocol):
    sent = netsim.run(CROWD | {"protocols": {"p": protocol}}, jobs=1).runs["messages"][0]
    assert sent / 3 < counted(forecast(protocols={"p": protocol}).cause, "messages") < 3 * sent


def test_ten_times_the_clients_of_sync_are_seen_to_cost_a_hundred_times_the_messages():
    few, many = (forecast(clients=count, requests=10 * count) for count in (100, 1000))
    assert 70 < counted(many.cause, "messages") / counted(few.cause, "messages") < 130
    assert "each round calls 1,000 clients, and a higher `threshold`" in many.cause


def test_frequent_crashes_under_rare_requests_are_named():
    crashes = {"type": "on-off", "mean_up": "1 s", "mean_down": "1 s", "effect": "crash"}
    ahead = forecast(arrivals={"type": "random", "rate": "0.0002/s"}, availability=crashes)
    assert counted(ahead.cause, "crashes") == 40 * (400 / 0.0002) / 2
    assert "in the 23 days that its requests take" in ahead.cause


def test_replicates_and_twins_add_up_but_one_run_gains_nothing_from_cores():
    one, four = forecast(), forecast(replicates=4)
    assert four.total == pytest.approx(4 * one.total) and forecast(explain=True).total > one.total
    one, four = one._replace(report=0), four._replace(report=0)
    assert one.wall(1) == one.wall(4) == pytest.approx(four.wall(4)) and four.wall(1) > four.wall(4)


def test_a_search_for_the_best_arms_is_not_charged_for_its_cap():
    study = load_study("collaborative")
    cause = duration.forecast(study, plan_jobs(study, plan_runs(study))).cause
    assert 20_000 < int(re.search(r"([\d,]+) requests a run", cause)[1].replace(",", "")) < 150_000


def test_check_gives_the_time_and_run_gives_it_if_it_is_long_and_still_ahead(tmp_path, caplog, monkeypatch):
    lines = "\n".join(preview(load_study(CROWD | {"replicates": {"min": 5, "max": 5000, "within": "5%"}})))
    assert re.search(r"time: about \d+ s on \d+ cores?\. The largest cost is p, with", lines)
    assert "time if every point needs 5,000 replicates: about" in lines

    def said(folder):
        caplog.clear()
        netsim.run(CROWD | {"clients": 2}, out=tmp_path / folder, jobs=1, report=False)
        return caplog.text

    assert not said("short")
    monkeypatch.setattr(runner, "LONG_S", 1)
    assert "This will take about 2 s on 1 core. The largest cost is p, with" in said("long")
    assert not said("long")


def test_run_says_how_long_added_replicates_can_take(caplog):
    netsim.run(CROWD | {"clients": 2, "replicates": {"min": 5, "max": 9000, "within": "99%"}}, jobs=1)
    assert re.search(r"first replicates will take about 2 s.* the study takes about \d+ min", caplog.text)


def test_a_dear_run_counts_for_more_of_the_progress(tmp_path):
    heard = []
    study = load_study(CROWD | {"clients": 2, "sweep": {"requests": [10, 10_000]}})
    runner.run_study(study, tmp_path, 1, report=False, progress=heard.append)
    first, both = (next(each.work for each in heard if each.done == count) for count in (1, 2))
    assert abs(first - 1) > 0.7 and both == pytest.approx(2)
