"""Dates and times of day, as nanoseconds since 1970. One that names no zone is taken as it is written."""

import functools
import re
from datetime import date, datetime
from typing import Literal, NamedTuple

from netsim.core.units import DAY, SECOND

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, Order] = ("day-first", "month-first")

_CLOCK = re.compile(
    r"(?:^|[T\s:_])(?P<h>\d{1,2}):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<part>\d+))?)?\s*(?P<half>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?$",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"((?:19|20)\d{6})T?(\d\d)(\d\d)(\d\d(?:\.\d+)?Z?)")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+", re.IGNORECASE)
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_BY_ORDER = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
_EPOCH = date(1970, 1, 1).toordinal()


class Moment(NamedTuple):
    day: str
    """As written; empty for a time of day alone."""
    clock: int
    """Nanoseconds into the day, less the zone's offset."""
    zoned: bool


def split_moment(text: str) -> Moment | None:
    """None if there is a time of day that no clock shows."""
    text = text.strip("[]")
    if compact := _COMPACT.fullmatch(text):
        text = "{} {}:{}:{}".format(*compact.groups())
    match = _CLOCK.search(text)
    if not match:
        return Moment(text, 0, False) if text else None
    hour, minute, second = int(match["h"]), int(match["m"]), int(match["s"] or 0)
    if hour > (12 if match["half"] else 24) or minute > 59 or second > 60:
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    seconds = 3600 * hour + 60 * minute + second
    if match["sign"]:
        seconds -= int(match["sign"] + "1") * (3600 * int(match["zh"]) + 60 * int(match["zm"] or 0))
    clock = seconds * SECOND + int((match["part"] or "")[:9].ljust(9, "0"))
    return Moment(text[: match.start()].strip(", "), clock, bool(match["utc"] or match["sign"]))


@functools.lru_cache(maxsize=1 << 16)
def midnight(day: str, order: Order) -> int | None:
    """The start of a day, or None if it is no date when read in this order."""
    if not day:
        return 0
    if re.fullmatch(r"\d\d?-\d\d?-\d\d", day):
        return None  # the year could be at either end
    words = re.sub(r"[-/.,\s]+", " ", _WEEKDAY.sub("", day))
    if re.fullmatch(r"\d{8}", words):
        words = f"{words[:4]} {words[4:6]} {words[6:]}"
    # Nobody who writes dates with points puts the month first.
    for form in (*_CERTAIN, *_BY_ORDER["day-first" if "." in day else order]):
        try:
            return (datetime.strptime(words, form).toordinal() - _EPOCH) * DAY
        except ValueError:
            continue
    return None
