"""The kernels against NumPy, and their cache."""

import os
import subprocess
import sys

import numpy as np
import pytest

from netsim.numerics import linalg, scoring
from netsim.numerics.normals import fill_normal


def test_the_fast_normals_are_numpys_own():
    ours, theirs = np.random.default_rng(5), np.random.default_rng(5)
    for count in (1, 7, 500_000):  # the last reaches the ziggurat's tail about a hundred times
        drawn = np.empty(count)
        fill_normal(ours, drawn)
        np.testing.assert_allclose(drawn, theirs.standard_normal(count), rtol=1e-15, atol=0)
    assert ours.random() == theirs.random()


@pytest.mark.parametrize("dimension", [1, 2, 3, 4, 5, 8, 25, 120])
def test_fits_scores_and_determinants(dimension):
    rng = np.random.default_rng(dimension)
    rows, weights = 30 * rng.standard_normal((200, dimension + 1)), rng.random(200)
    x, rewards = rows[:, :-1], rows[:, -1]
    gram = np.eye(dimension) + (weights * x.T) @ x
    expected = np.linalg.solve(gram, np.column_stack([np.eye(dimension), (weights * rewards) @ x]))
    sums, fit = np.zeros(linalg.packed_length(dimension)), np.empty_like(expected)
    for row, weight in zip(rows[:-1], weights, strict=False):
        linalg.add_outer(sums, row, weight)
    logdet = linalg.solve(sums, fit, 1.0)[1]
    assert linalg.log_determinant(sums, dimension) == pytest.approx(logdet)
    logdet += linalg.update(fit, x[-1].copy(), rewards[-1], weights[-1])
    assert logdet == pytest.approx(np.linalg.slogdet(gram)[1])
    np.testing.assert_allclose(fit, expected, atol=1e-12)
    root = linalg.root(fit)
    np.testing.assert_allclose(root, np.linalg.cholesky(fit[:, :-1]), atol=1e-12)
    for arms in (1, 8, 19):
        contexts = rng.standard_normal((arms, dimension))
        panel = scoring.lay_out(contexts)
        table = scoring.table_for(panel, 2)
        scoring.score(panel, arms, fit, table)
        np.testing.assert_allclose(table[0, :arms], contexts @ fit[:, -1])
        np.testing.assert_allclose(table[1, :arms], (contexts @ fit[:, :-1] * contexts).sum(axis=1))


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_are_cached_where_the_package_is_read_only(tmp_path, home_is_writable):
    # A file in a folder's place cannot be written in, even by root.
    for name in ("__pycache__", "no-home"):
        (tmp_path / name).touch()
    (tmp_path / "temp").mkdir()
    (tmp_path / "own.py").write_text(
        "from netsim.numerics.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    home = tmp_path / ("home" if home_is_writable else "no-home")
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / "cache"),
        "TMPDIR": str(tmp_path / "temp"),
    }
    command = [sys.executable, "-c", "from own import twice; twice(1); print(len(twice.stats.cache_hits))"]
    hits = [
        subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip() for _ in range(2)
    ]
    assert hits == ["0", "1"]
