"""Keys that a scenario may set, but that do nothing beside its other settings.

They are no error, since a sweep or an override may bring them into play. A model yields them among the
notes of its `check` or `suits`, and the user is warned of those that do nothing anywhere in the study:

    if self.deadline is None and self.quorum == 1:
        yield Unused("late", "with no `deadline` or `quorum`, no upload is late")
"""

from netsim.core.errors import Key


class Unused(str):
    """A note that `key`, relative to the model, has no effect. It counts only if the user wrote the key."""

    key: Key

    def __new__(cls, key: str | Key, why: str) -> "Unused":
        note = super().__new__(cls, why)
        note.key = (key,) if isinstance(key, str) else key
        return note

    def under(self, *prefix: str | int) -> "Unused":
        """The same note, seen from further up the scenario."""
        return Unused((*prefix, *self.key), self)
