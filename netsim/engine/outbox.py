"""The messages that wait for a connection.

One that a later message makes pointless is never sent: see `Message.replaces`. Nor is one kept that had
expired when the last was made. A message that carries observations is never pointless.
"""

from collections.abc import Hashable

from netsim.observer.traffic import Parcel


class Outbox:
    """Those of one connection, in both directions, oldest first."""

    __slots__ = ("_kept", "_parcels")

    def __init__(self) -> None:
        self._parcels: list[Parcel] = []
        self._kept = 0  # by the last sifting

    def add(self, parcel: Parcel) -> None:
        """Have one more wait."""
        self._parcels.append(parcel)
        if len(self._parcels) > 2 * self._kept:  # sifting each time would cost the square of their number
            self._parcels = self.worth_sending()
            self._kept = len(self._parcels)

    def worth_sending(self) -> list[Parcel]:
        """Those that no later one replaces, or has outlived."""
        replaced: set[tuple[bool, Hashable, str]] = set()
        kept = []
        for parcel in reversed(self._parcels):
            message = parcel.message
            expired = message.expires is not None and message.expires < self._parcels[-1].created
            if not (expired or (parcel.up, message.topic, message.kind) in replaced) or len(message.carries):
                kept.append(parcel)
            kinds = [message.replaces] if isinstance(message.replaces, str) else message.replaces or ()
            replaced.update((parcel.up, message.topic, kind) for kind in kinds)
        return kept[::-1]
