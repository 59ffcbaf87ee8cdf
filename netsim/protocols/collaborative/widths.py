"""The uncertainty of mixed estimates, and the arms that it leaves in play."""

import numpy as np


def mixed_variances(counts: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Of the mixed estimates, Σ_n w_nm² / counts_kn: infinite while an agent that matters has no sample."""
    return np.where((counts == 0) @ (squares > 0), np.inf, (1 / np.maximum(counts, 1)) @ squares)


def survivors(active: np.ndarray, estimates: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The active arms, along the first axis, whose intervals reach the highest lower end among them."""
    return active & (estimates + widths >= np.where(active, estimates - widths, -np.inf).max(axis=0))
