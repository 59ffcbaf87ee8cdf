# spiky.py
import numpy as np

from netsim.plugin import SECOND, Duration, Latency, Share, register


@register("latency", "spiky")
class Spiky(Latency):
    """Mostly `usual`, but a `share` of messages take `spike`."""

    usual: Duration
    spike: Duration
    share: Share = 0.05

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.where(rng.random(count) < self.share, self.spike, self.usual) / SECOND
