# shifts.py
import numpy as np

from netsim.plugin import Count, Pattern, register


@register("arrivals", "shifts")
class Shifts(Pattern):
    """The lower and the upper half of the clients take turns, for `length` requests each."""

    length: Count = 100

    def who(self, requests: np.ndarray, clients: int, rng: np.random.Generator) -> np.ndarray:
        shift = requests // self.length % 2
        return ((shift + rng.random(len(requests))) * clients / 2).astype(int)
