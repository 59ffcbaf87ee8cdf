"""`codec: compact`, on seeded random summaries of every shape and size."""

import numpy as np
import pytest
from support import play

from netsim.protocols.linear.codecs import rice
from netsim.protocols.linear.codecs.compact import from_bytes, to_bytes
from netsim.protocols.linear.codecs.rounding import restored, rounded
from netsim.protocols.linear.summary import Summary, pack


def drawn(rng, hostile):
    """A summary, an estimate, a ridge and a step. Hostile ones are nearly singular or badly scaled."""
    dimension, count = rng.choice([1, 2, 3, 10, 40]), rng.choice([1, 2, 5, 300])
    rows, ridge = rng.standard_normal((count, dimension)) / np.sqrt(dimension), 10 ** rng.uniform(-1, 1)
    if hostile:
        rank = rng.integers(1, dimension + 1)
        rows = rows[:, :rank] @ rng.standard_normal((rank, dimension)) + rng.choice([0, 1e-6]) * rows
        rows *= 10 ** rng.uniform(-6, 6) * 10 ** rng.uniform(-2, 2, dimension) * (rng.random(dimension) < 0.8)
        ridge = 10 ** rng.uniform(-9, 12)
    rewards = (rows.sum(axis=1) + 0.1 * rng.standard_normal(count)) * rng.choice([0, 1e-3, 1, 1, 1e3])
    gram, moment = rows.T @ rows, rows.T @ rewards
    theta = np.linalg.lstsq(gram + ridge * np.eye(dimension), moment)[0]
    return Summary(pack(gram, moment), count, 0), theta, ridge, rng.choice([1e-4, 0.03, 0.17, 1])


def through_bytes(summary, theta, ridge, step):
    data = to_bytes(rounded(summary.sums, theta, ridge, step))
    return Summary(restored(from_bytes(data, len(theta)), step), summary.count, 0), len(data)


def test_lists_of_any_numbers_are_read_back():
    rng = np.random.default_rng(0)
    for _ in range(300):
        lists = [rng.integers(0, 2**63 - 1, rng.integers(6)) >> rng.integers(64) for _ in range(4)]
        reader = rice.Reader(rice.write(lists))
        assert [reader.take(len(each)).tolist() for each in lists] == [each.tolist() for each in lists]
    with pytest.raises(ValueError, match="end within a number"):
        rice.Reader(rice.write([np.array([900, 7])])[:-1]).take(2)


@pytest.mark.parametrize("hostile", [False, True])
def test_the_bytes_round_trip_and_never_give_an_indefinite_matrix(hostile):
    rng = np.random.default_rng(1)
    for _ in range(500):
        summary, theta, ridge, step = case = drawn(rng, hostile)
        kept = rounded(summary.sums, theta, ridge, step)
        np.testing.assert_equal(tuple(from_bytes(to_bytes(kept), len(theta))), tuple(kept))
        arrived, _ = through_bytes(*case)
        values = np.linalg.eigvalsh(arrived.gram)
        assert np.isfinite(arrived.sums).all() and values[0] >= -1e-13 * values[-1]


def test_the_senders_estimate_survives_however_coarse_the_matrix():
    rng = np.random.default_rng(2)
    for _ in range(500):
        _, theta, ridge, _ = case = drawn(rng, hostile=False)
        arrived, _ = through_bytes(*case)
        again = np.linalg.solve(arrived.gram + ridge * np.eye(len(theta)), arrived.moment)
        # Each entry of z is off by half a step at most, and a step is below √2 ‖θ‖ / 32.
        assert np.linalg.norm(again - theta) <= np.sqrt(len(theta)) * np.linalg.norm(theta) / 32


@pytest.mark.parametrize(("dimension", "count", "weight"), [(10, 1000, 1), (200, 1, 1), (10, 3, 1e-6)])
def test_a_finer_step_costs_bytes_and_no_matrix_is_rounded_away(dimension, count, weight):
    rows = np.random.default_rng(3).standard_normal((count, dimension)) * np.sqrt(weight / dimension)
    summary = Summary(pack(rows.T @ rows, rows[0]), count, 0)
    (coarse, few), (fine, many) = (through_bytes(summary, rows[0], 1, step) for step in (0.17, 0.001))
    errors = [
        np.linalg.norm(one.gram - summary.gram) / np.linalg.norm(summary.gram) for one in (coarse, fine)
    ]
    assert errors[0] < 0.7 and errors[1] < errors[0] / 50  # a matrix of zeros has the error 1
    assert few < many < summary.sums.nbytes / 4


def test_features_and_ridge_in_other_units_take_the_same_steps():
    summary, theta, ridge, step = drawn(np.random.default_rng(4), hostile=False)
    scaled = pack(64 * summary.gram, 8 * summary.moment)
    one, other = rounded(summary.sums, theta, ridge, step), rounded(scaled, theta / 8, 64 * ridge, step)
    np.testing.assert_equal(tuple(other), tuple(one._replace(unit=one.unit + 6, grain=one.grain - 3)))


@pytest.mark.parametrize("name", ["fedlinucb", "dislinucb", "async-linucb"])
def test_a_published_protocol_learns_as_well_with_it_in_fewer_bytes(name):
    scenario = {"problem": {"type": "linear", "dimension": 12, "arms": 5, "noise": 0.1}, "requests": 200}
    exact, compact = (
        play({"type": name, "beta": 0.3, "codec": c}, **scenario) for c in ("float64", "compact")
    )
    assert compact["regret"] < 1.5 * exact["regret"] and compact["bytes_total"] < exact["bytes_total"] / 2
