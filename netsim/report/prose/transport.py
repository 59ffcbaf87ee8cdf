"""The warning about the `simple` transport, for a folder whose runs were made before they could give it."""

from collections.abc import Iterator

from netsim.network.settings import Access
from netsim.network.transports.simple import ONE_FLIGHT, UNLIKE_TCP
from netsim.report.analysis.grid import Grid
from netsim.report.analysis.merge import folder_names
from netsim.results.results import Results


def unlike_tcp(study: Grid) -> Iterator[str]:
    """A sentence for each such folder whose tables show resent bytes or large messages."""
    for name, source in zip(folder_names(study.sources), study.sources, strict=True):
        older = "format_version" in source.manifest and "server_peak_bytes_per_s" not in source.runs
        if older and (runs := _in_doubt(source)):
            where = f" of {name}" if len(study.sources) > 1 else ""
            yield f"In at least {len(runs):,} of the {len(source.runs):,} runs{where}, {UNLIKE_TCP}."


def _in_doubt(source: Results) -> set[str]:
    """Only the mean size of each kind of message is kept, so a few large ones can go unseen."""
    traffic = source.table("traffic")
    if traffic.empty:
        return set()
    doubted = traffic["bytes_resent"] > 0
    if "network" in source.scenario and "mtu" not in source.scenario:  # or size may not matter
        default = Access()
        largest = ONE_FLIGHT * (default.mtu - default.header)
        doubted |= traffic["payload_bytes"] > largest * traffic["messages"]
    return set(traffic.loc[doubted, "run"])
