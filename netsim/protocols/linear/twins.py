"""The central twin of a ridge protocol: the same learner, with all data at once and for free."""

from netsim.protocols.linear.ridge import Ridge
from netsim.protocols.linear.sharing.solo import Solo


def central_twin(protocol: Ridge, solo: type[Solo], name: str) -> Solo:
    """A `solo` of the type `name`, with the settings that it has in common with `protocol`."""
    common = {key: getattr(protocol, key) for key in solo.model_fields.keys() - {"type", "name", "sharing"}}
    return solo.model_construct(type=name, sharing="central", **common)
