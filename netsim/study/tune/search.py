"""The search for one protocol's settings: Optuna's Parzen estimator, between two bisections.

Regret mostly falls as traffic rises, so the best setting tends to lie at the budget's edge, which
bisecting the threshold finds in a few trials. The estimator moves all keys together, with the budget as
a constraint. Other keys move the edge, so it is found again at their best values.
"""

import math
from collections.abc import Generator
from typing import Any

import optuna

from netsim.core.errors import dotted
from netsim.core.streams import Stream
from netsim.study.tune.bench import Bench, Setting
from netsim.study.tune.finals import MARGIN
from netsim.study.tune.space import Knob, SearchSpace

_BISECTIONS = 10
"""In all: with other keys to search, some come before the estimator and the rest after it."""
_DEPTH = 12
_END = 0.08
"""The share of a scale that stands for each of its ends, which are often best and would never be drawn."""
_EXPLORING = 1 / 3
"""The share of trials after which the estimator takes over from bisection and random draws."""
_REPEATS = 30
"""Proposals in a row that were tried before, after which the space counts as exhausted."""

Place = dict[Knob, float]
Proposals = Generator[Setting, None, None]
"""Each must be measured before the next is asked for."""


def _optimiser(seed: int, trials: int) -> Any:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    exploring = math.ceil(trials * _EXPLORING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=exploring, multivariate=True)
    return optuna.create_study(sampler=sampler)


class _Search:
    """A place gives each knob a position on its scale, or the number of a choice."""

    def __init__(self, space: SearchSpace, bench: Bench, budget: float, trials: int, seed: int) -> None:
        self._space, self._bench, self._budget, self._trials, self._seed = space, bench, budget, trials, seed
        self._optimiser = _optimiser(seed, trials)
        self._throttles = [knob for knob in space.knobs if knob.throttle]
        self._tried: dict[Setting, Place] = {}

    def proposals(self) -> Proposals:
        knobs = self._space.knobs
        steps = min(_BISECTIONS, self._trials - 1) if self._throttles else 0
        last = 3 * steps // 5 if len(knobs) > 1 else 0
        middle = {knob: 1 if knob.throttle else 0.5 if knob.scale else 0 for knob in knobs}
        yield from self._bisect(middle, self._budget, steps - last) if last else self._edge(middle, steps)
        if self._throttles and not self._fitting():
            yield from self._attempt(middle)  # the quietest
        yield from self._estimate(self._trials - last)
        if last and (fitting := self._fitting()):
            best = min(fitting, key=lambda one: one.regret("search"))
            yield from self._edge(self._tried[best], min(last, self._trials - len(self._tried)))
        yield from self._estimate(self._trials)

    def _fitting(self) -> list[Setting]:
        return [one for one in self._tried if one.fits("search", self._budget)]

    def _edge(self, quiet: Place, trials: int) -> Proposals:
        """Find the edge, and a setting just inside it for when fresh replicates cost more."""
        yield from self._bisect(quiet, self._budget, trials - trials // 3)
        yield from self._bisect(quiet, MARGIN * self._budget, trials // 3)

    def _bisect(self, quiet: Place, limit: float, trials: int) -> Proposals:
        """Between this place and the same with the most communication. Steps taken before are free."""
        low, high, until = 0.0, 1.0, len(self._tried) + trials
        while len(self._tried) < until and high - low > 2**-_DEPTH:
            share = (low + high) / 2
            place = quiet | {knob: share * quiet[knob] for knob in self._throttles}
            setting = yield from self._attempt(place)
            low, high = (low, share) if setting.fits("search", limit) else (share, high)

    def _estimate(self, until: int) -> Proposals:
        repeats = 0
        while (before := len(self._tried)) < until and repeats < _REPEATS:
            # Among a few choices, the estimator would go on proposing its favourite.
            yield from self._attempt(self._anywhere() if repeats else None)
            repeats = repeats + 1 if len(self._tried) == before else 0

    def _anywhere(self) -> Place:
        rng = Stream(self._seed, len(self._optimiser.trials), "tune").rng()
        return {
            knob: float(rng.random()) if knob.scale else int(rng.integers(len(knob.choices)))
            for knob in self._space.knobs
        }

    def _attempt(self, place: Place | None) -> Generator[Setting, None, Setting]:
        """Try this place, or else the one that the estimator proposes."""
        names = {knob: dotted(knob.key) for knob in self._space.knobs}
        if place:
            self._optimiser.enqueue_trial({names[knob]: position for knob, position in place.items()})
        trial = self._optimiser.ask()
        place = {
            knob: trial.suggest_float(name, 0, 1)
            if knob.scale
            else trial.suggest_categorical(name, range(len(knob.choices)))
            for knob, name in names.items()
        }
        values = {knob: knob.at(_stretched(at) if knob.scale else at) for knob, at in place.items()}
        setting = self._bench.setting(self._space, values)
        if setting not in self._tried:
            self._tried[setting] = place
            yield setting
        sound = setting.sound("search")
        trial.set_constraint("budget", setting.peak("search") / self._budget - 1 if sound else math.inf)
        self._optimiser.tell(trial, setting.regret("search") if sound else math.inf)
        return setting


def _stretched(position: float) -> float:
    return min(max((position - _END) / (1 - 2 * _END), 0), 1)


def search(spaces: list[SearchSpace], bench: Bench, budget: float, trials: int, seed: int) -> None:
    """Measure the protocols as written, then one trial of each at a time."""
    bench.measure([bench.setting(space, {}) for space in spaces], "search")
    searches = [_Search(space, bench, budget, trials, seed).proposals() for space in spaces if space.knobs]
    while batch := [setting for each in searches if (setting := next(each, None))]:
        bench.measure(batch, "search")
