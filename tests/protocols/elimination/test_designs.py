"""The optimal designs of the elimination algorithms, against CVXPY and against their certificates."""

import numpy as np
import pytest

from netsim.protocols.elimination import designs


def span(rows):
    """The rows in an orthonormal basis of their span."""
    return rows @ np.linalg.svd(rows)[2][: np.linalg.matrix_rank(rows)].T


def log_pdet(rows, shares):
    return np.linalg.slogdet(span(rows).T * shares @ span(rows))[1]


def convex_log_pdet(cp, rows, shares):
    return cp.log_det(sum(shares[n] * np.outer(row, row) for n, row in enumerate(span(rows))))


@pytest.mark.parametrize(("arms", "rank", "dimension"), [(12, 3, 3), (30, 5, 5), (10, 2, 6), (3, 3, 5)])
def test_g_optimal_design_reaches_the_optimum_of_cvxpy(arms, rank, dimension):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(arms)
    features = rng.standard_normal((arms, rank)) @ rng.standard_normal((rank, dimension))
    pi = cp.Variable(arms, nonneg=True)
    optimum = cp.Problem(cp.Maximize(convex_log_pdet(cp, features, pi)), [cp.sum(pi) == 1]).solve("CLARABEL")
    assert log_pdet(features, designs.g_optimal(features)) == pytest.approx(
        optimum, abs=rank * designs.TOLERANCE
    )


@pytest.mark.parametrize("seed", range(30))
def test_no_leverage_passes_the_rank_even_with_repeated_short_or_zero_arms(seed):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((rng.integers(1, 60), rng.integers(1, 9)))
    features = np.vstack([features, features[:3], -features[:1], 0 * features[:1], 1e-3 * features[:2]])
    shares = designs.g_optimal(features)
    leverages = (features @ np.linalg.pinv(features.T * shares @ features, rcond=1e-10) * features).sum(1)
    assert shares.min() >= 0 and shares.sum() == pytest.approx(1)
    assert leverages.max() == pytest.approx(np.linalg.matrix_rank(features), rel=1.01 * designs.TOLERANCE)


def test_arms_without_features_still_get_a_design():
    assert designs.g_optimal(np.zeros((3, 2))).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("clients", "arms", "dimension"), [(6, 4, 2), (10, 3, 3), (2, 5, 4), (1, 3, 2)])
def test_multi_client_design_reaches_the_optimum_of_cvxpy(clients, arms, dimension):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(clients)
    active = rng.random((clients, arms)) < 0.7
    active[:, 0] |= ~active.any(axis=1)
    directions = rng.standard_normal((clients, arms, dimension))
    directions *= active[:, :, None] / np.linalg.norm(directions, axis=2, keepdims=True)
    pulled = np.flatnonzero(active.any(axis=0))
    pi = cp.Variable((clients, arms), nonneg=True)
    objective = sum(convex_log_pdet(cp, directions[:, arm], pi[:, arm]) for arm in pulled)
    optimum = cp.Problem(cp.Maximize(objective), [cp.sum(pi, axis=1) == 1]).solve("CLARABEL")

    shares = designs.multi_client(directions)
    assert ((shares > 0) == active).all()
    assert shares.sum(axis=1) == pytest.approx(1)
    ranks = sum(np.linalg.matrix_rank(directions[:, arm]) for arm in pulled)
    reached = sum(log_pdet(directions[:, arm], shares[:, arm]) for arm in pulled)
    assert reached == pytest.approx(optimum, abs=ranks * designs.TOLERANCE)
