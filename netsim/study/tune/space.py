"""What a search may change in each protocol: its threshold, and the keys that the user gives ranges for."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from netsim.contract.declarations import Choice, Throttle
from netsim.core.errors import InputError, Key, dotted, suggest
from netsim.core.units import format_bytes
from netsim.scenario import yaml_text
from netsim.scenario.load import Point, Study, study_of
from netsim.scenario.settings import StudySettings
from netsim.scenario.tree import Map, assign, split_key, where
from netsim.scenario.tuning import NumericRange, Range, TuneSettings

# Regrets compare only on the same requests and rewards.
_FIXED = (*StudySettings.model_fields, "extends", "seed", "clients", "requests", "problem", "warmup", "wire")


@dataclass(frozen=True, eq=False)
class Knob:
    """One searched key: a list of choices, or a scale from 0 to 1."""

    key: Key
    choices: Sequence[Any] = ()
    scale: Callable[[float], Any] | None = None
    throttle: bool = False
    """Whether higher positions are known to communicate less."""
    origin: str | None = None

    @property
    def name(self) -> str:
        return dotted(self.key[2:] if self.key[0] == "protocols" else self.key)

    def at(self, position: float) -> Any:
        return self.scale(position) if self.scale else self.choices[int(position)]

    def landmarks(self) -> list[Any]:
        """Every choice, or both ends."""
        return [self.scale(0), self.scale(1)] if self.scale else list(self.choices)


def written(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value) if isinstance(value, str) else yaml_text.dump(value, flow=True)


def _rounded(value: float) -> float:
    """To three figures, so that a recommendation reads well and is exactly what was run."""
    value = float(f"{value:.3g}")
    return int(value) if value == int(value) and abs(value) < 1e6 else value


def _scale(bounds: NumericRange, whole: bool = False) -> Callable[[float], Any]:
    """Even in the logarithm if the range spans a factor of ten; otherwise even."""
    low, high, unit = bounds.low, bounds.high, bounds.unit

    def value(position: float) -> Any:
        wide = 0 < 10 * low <= high
        number = low * (high / low) ** position if wide else low + (high - low) * position
        number = min(max(_rounded(number), low), high)
        if unit == "s" and 0 < number < 1:
            return f"{round(number * 1000, 6):.12g} ms"
        if unit == "B/s":
            return f"{format_bytes(number)}/s" if low < number < high else f"{number:.12g} B/s"
        return f"{number:.12g} {unit}".replace(" /", "/") if unit else round(number) if whole else number

    return value


def _declared_scale(throttle: Throttle) -> Callable[[float], Any]:
    """From the low end of a protocol's own range to its high end."""
    if throttle.kind in ("ratio", "growth"):
        # Exchanges go as 1 / log(1 + C), so the scale is even in the logarithm of that.
        offset = int(throttle.kind == "ratio")
        low, high = (max(math.log1p(end - offset), 1e-9) for end in (throttle.low, throttle.high))
        return lambda at: round(offset + _rounded(math.expm1(low * (high / low) ** at)), 9)
    if throttle.kind == "seconds":
        return _scale(NumericRange(_rounded(throttle.low), _rounded(throttle.high), "s"))
    return _scale(NumericRange(throttle.low, throttle.high), whole=throttle.kind == "count")


def _towards_quiet(scale: Callable[[float], Any], throttle: Throttle) -> Callable[[float], Any]:
    """The scale, turned so that its position 1 sends the fewest bytes."""
    return scale if throttle.saves == "higher" else lambda at: scale(1 - at)


class SearchSpace:
    """One protocol's settings."""

    def __init__(self, study: Study, point: Point, ranges: Sequence[tuple[Key, Range]]) -> None:
        self.label, self._study = point.protocol, study
        protocol, cast = point.settings.protocol, point.cast
        self.reference = not protocol.deployable()
        """It gets all data at once for free, so it cannot be deployed."""
        own = [(key, one) for key, one in ranges if key[0] != "protocols" or key[1] == self.label]
        self.bounded = bool(own)
        """The user has given ranges, which the scenario's own values may lie outside."""
        task, span = point.settings.problem.task(cast), point.settings.arrivals.span(cast)
        declared = list(protocol.tunable_keys(task, span))
        listed = [key for key, _ in own]
        self.choices = [c for c in declared if isinstance(c, Choice) and self._path(c.key) not in listed]
        """The choices that the protocol declares, and the user has not listed. They are not searched."""
        throttles = {self._path(one.key): one for one in declared if isinstance(one, Throttle)}
        self.knobs = [self._knob(key, one, throttles.get(key)) for key, one in own]
        for key, throttle in throttles.items():
            # The user's range for the key, for a mapping that holds it, or for a rival, takes its place.
            rivals = [self._path(rival) for rival in throttle.replaced_by]
            if not any(given == key[: len(given)] or given in rivals for given in listed):
                scale = _towards_quiet(_declared_scale(throttle), throttle)
                self.knobs.append(Knob(key, scale=scale, throttle=True))
        self.knobs.sort(key=lambda knob: (not knob.throttle, knob.name))

    def _path(self, key: str) -> Key:
        return "protocols", self.label, *key.split(".")

    def _knob(self, key: Key, one: Range, throttle: Throttle | None) -> Knob:
        origin = where(self._study.tree, ("tune", "ranges", *one.written))
        if isinstance(one.values, list):
            return Knob(key, choices=one.values, origin=origin)
        whole = False
        if one.values.unit is None:
            try:
                self.study({Knob(key, origin=origin): one.values.low + 0.5})
            except InputError as error:
                whole = "whole number" in error.cause
        scale = _scale(one.values, whole)
        if throttle:
            return Knob(key, scale=_towards_quiet(scale, throttle), throttle=True, origin=origin)
        return Knob(key, scale=scale, origin=origin)

    def study(self, values: dict[Knob, Any]) -> Study:
        """The scenario with this protocol alone, and these values in it."""
        tree = Map(self._study.tree)
        tree.pop("tune", None)
        protocols = tree["protocols"]
        tree["protocols"] = Map()
        tree["protocols"].put(self.label, protocols[self.label], protocols.origins.get(self.label))
        for knob in sorted(values, key=lambda knob: len(knob.key)):  # a whole model first, then keys in it
            tree = assign(tree, knob.key, values[knob], knob.origin)
        return study_of(tree, self._study.title)

    def verify(self) -> None:
        """Raise unless the protocol takes each choice, and both ends of each range."""
        first = {knob: knob.landmarks()[0] for knob in self.knobs}
        for knob in self.knobs:
            for value in knob.landmarks():
                self.study(first | {knob: value})

    def describe(self) -> str:
        """The searched keys and their values."""
        return "; ".join(
            f"{knob.name} {'from' if knob.scale else 'of'} "
            + (" to " if knob.scale else ", ").join(map(written, knob.landmarks()))
            for knob in self.knobs
        )


def _key(study: Study, one: Range, earlier: Sequence[Key]) -> Key:
    key, labels = split_key(study.tree, one.text), study.tree["protocols"]
    if key[0] in _FIXED or key == ("protocols",):
        raise InputError(f"'{key[0]}' cannot be tuned")
    if key[0] == "protocols" and key[1] not in labels:
        raise InputError(f"no protocol has the label '{key[1]}'. {suggest(key[1], labels)}")
    if key in earlier:
        raise InputError("has two ranges")
    return key


def spaces(study: Study) -> list[SearchSpace]:
    """Each protocol's space, checked. The study has no sweep."""
    ranges: list[tuple[Key, Range]] = []
    for one in (study.settings.tune or TuneSettings()).ranges:
        place = ("tune", "ranges", *one.written)
        try:
            ranges.append((_key(study, one, [key for key, _ in ranges]), one))
        except InputError as error:
            raise InputError(error.cause, place, where(study.tree, place) or study.title) from None
    found = [SearchSpace(study, point, ranges) for point in study.points]
    for space in found:
        space.verify()
    return found


def tuning_notes(study: Study) -> Iterator[str]:
    """What `netsim check` says of the `tune` key, at the first point of any sweep."""
    settings, tree = study.settings.tune, Map(study.tree)
    if settings is None:
        return
    tree.pop("sweep", None)
    for one in sorted(study.swept, key=lambda one: len(one.key)):
        tree = assign(tree, one.key, one.values[0], one.origins[0])
    for space in spaces(study_of(tree, study.title)):
        if space.knobs:
            yield f"tune {space.label}: up to {settings.trials:,} trials; {space.describe()}"
        if space.choices:
            lists = (f"{one.key} of {', '.join(map(written, one.values))}" for one in space.choices)
            yield f"tune {space.label}: `tune.ranges` could add {'; '.join(lists)}"
