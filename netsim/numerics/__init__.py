"""Mathematics that several kinds of model share: compiled kernels, random lengths of time, bounds."""
