"""Choosing among the search's best settings, on replicates that it never saw."""

from typing import NamedTuple

from netsim.study.tune.bench import Bench, Setting, Stage
from netsim.study.tune.space import SearchSpace

_HEAT = 3
_HEATS = 3
MARGIN = 0.85
"""Each heat has a finalist that leaves this much room: fresh replicates may cost more."""


class Choice(NamedTuple):
    setting: Setting | None
    """The recommendation, or else the cheapest; None if every setting stalled or failed."""
    fits: bool


def _heat(candidates: list[Setting], allowed: float) -> list[Setting]:
    """The best that keep to what is allowed, and the best with room to spare."""
    within = [one for one in candidates if one.peak("search") <= allowed]
    safe = [one for one in within[_HEAT - 1 :] if one.peak("search") <= MARGIN * allowed]
    return within[: _HEAT - 1] + (safe or within[_HEAT - 1 :])[:1]


def _champion(space: SearchSpace, bench: Bench, budget: float) -> Setting | None:
    """The protocol's finalist with the least regret, of those that keep to the budget in every replicate."""
    sound = [one for one in bench.settings(space) if one.eligible and one.fits("search", budget)]
    ranked = sorted(sound, key=lambda one: (one.regret("search"), one.peak("search")))
    allowed = budget
    for number in range(_HEATS + 1):
        left = [one for one in ranked if "final" not in one.measurements]
        heat = (
            _heat(left, allowed) if number < _HEATS else sorted(left, key=lambda one: one.peak("search"))[:1]
        )
        bench.measure(heat, "final")
        if winner := _best([one for one in heat if one.fits("final", budget)]):
            return winner
        # All went over: the search understated the cost, so ask that much less of the next heat.
        overruns = [one.peak("search") / one.peak("final") for one in heat if one.sound("final")]
        allowed = min(allowed, budget * max(overruns, default=1))
    return None


def _best(finalists: list[Setting]) -> Setting | None:
    return min(finalists, key=lambda one: (one.regret("final"), one.peak("final")), default=None)


def _cheapest(settings: list[Setting]) -> Setting | None:
    """Of those that can be deployed, and never stalled or failed."""
    sound = [
        one
        for one in settings
        if one.eligible and not one.space.reference and all(map(one.sound, one.measurements))
    ]

    def cost(one: Setting) -> tuple[float, float]:
        stages: list[Stage] = list(one.measurements)
        return max(map(one.peak, stages)), one.regret("search")

    return min(sound, key=cost, default=None)


def choose(spaces: list[SearchSpace], bench: Bench, budget: float) -> Choice:
    """Hold the finals, then measure the choice on yet other replicates, beside what it is compared with."""
    champions = [one for space in spaces if not space.reference and (one := _champion(space, bench, budget))]
    chosen = _best(champions) or _cheapest(bench.settings())
    if chosen:
        references = [_best_reference(space, bench) for space in spaces if space.reference]
        rivals = [*champions, bench.setting(chosen.space, {}), *references] if champions else []
        bench.measure([chosen, *rivals], "check")
    return Choice(chosen, bool(champions))


def _best_reference(space: SearchSpace, bench: Bench) -> Setting:
    return min(bench.settings(space), key=lambda one: (not one.sound("search"), one.regret("search")))
