"""The `rewards` of the linear problem, when they are not a mean plus noise."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from netsim.core.settings import Named
from netsim.problems.base import LARGEST
from netsim.problems.clicks import chance


class Clicks(Named):
    """A click has the chance sigmoid(logit(`base_rate`) + `slope` · xᵀθ), which is the arm's mean."""

    type: Annotated[Literal["clicks"], Field(description="write `clicks`")]
    base_rate: Annotated[
        float, Field(gt=0, lt=1, description="the chance of a click on an indifferent arm, such as 0.05")
    ]
    slope: Annotated[float, Field(gt=0, le=LARGEST)] = 3

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """From each arm's xᵀθ."""
        return chance(math.log(self.base_rate / (1 - self.base_rate)) + self.slope * scores)
