"""What a report says of a problem that was fitted to a log."""

import numpy as np
import pytest
from report_support import planted
from scipy import stats

import netsim

LOG = {"log_rows": 9000, "log_clicks": 450, "log_policy_reward": 0.05, "log_ranks": True}
LOG |= {"log_uniform_reward": 0.04, "log_uniform_error": 0.001, "log_skill": 0.1, "log_skill_error": 0.01}


def findings(**changes):
    row = LOG | {"random_reward": 40.0} | changes
    results = planted({"a": row | {"regret_offered": 200}, "b": row | {"regret_offered": 300}})
    results.runs["reward"] = np.where(results.runs.protocol == "a", 60, 45) + results.runs.replicate - 3.5
    return netsim.findings(results)


def test_the_click_rate_and_its_lifts_have_the_spread_of_the_refits_as_their_interval():
    found = findings()
    rate = found[found.kind == "lift"].iloc[0]
    half = stats.t.ppf(0.975, 7) * np.std(np.arange(8) / 1000, ddof=1) * np.sqrt(1 + 1 / 8)
    assert (rate.difference, rate.high) == pytest.approx((0.06, 0.06 + half))
    assert "a has a click rate of 6.00 ± 0.61%" in rate.text
    assert "+50 ± 15% over uniform play, and +20 ± 12% over the log's own policy" in rate.text
    (model,) = found.text[found.kind == "reward-model"]
    assert "fitted to a log of 9,000 rows and 450 clicks" in model and "saves 10.0 ± 2.0%" in model
    assert not found.text.str.contains("disagrees").any()


def test_a_log_that_cannot_rank_gives_no_winner_and_no_lift():
    found = findings(log_ranks=False)
    assert found.better.isna().all() and "lift" not in set(found.kind)
    assert found.text.str.contains("It still tells their traffic").any()
    assert findings().better.eq("a").any()


def test_a_model_that_disagrees_with_its_log_is_warned_of():
    found = findings(log_uniform_reward=0.03)
    assert found.text[found.kind == "warning"].str.contains("4% against 3.00 ± 0.20%").any()
