# paced.py
import math

from netsim.plugin import Backlog, Duration, NonNegative, Period, UploadRule, register


@register("upload", "paced")
class Paced(UploadRule):
    """The determinant rule, with a least and a most time between uploads."""

    # Each field is a scenario key. Times are written with units and held in nanoseconds.
    threshold: NonNegative = 0.1
    at_least: Duration = 0
    at_most: Period

    def due(self, backlog: Backlog) -> bool:
        """Asked after each observation and each answer from the server."""
        if backlog.elapsed < self.at_least:
            return False
        if backlog.elapsed >= self.at_most:
            return True
        return backlog.gain_exceeds(math.log1p(self.threshold))

    def patience(self, backlog: Backlog) -> int:
        """When it was not due: how long until it is asked again, even if no request comes."""
        if backlog.elapsed < self.at_least:
            return self.at_least - backlog.elapsed
        return self.at_most - backlog.elapsed
