"""The network: its messages and outages over time, and its graph."""

import math

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from netsim.report.analysis.grid import Source, as_grid
from netsim.report.analysis.measures import describe, number
from netsim.report.figures.marks import protocol_looks
from netsim.report.figures.selection import At, chosen, need
from netsim.report.figures.style import GREY, INK, canvas, legend, name_rows, scale_axis

_LANES = 12
_MESSAGES = 400
_MOST_MESSAGES = 20_000
_OUTAGE, _SERVER_OUTAGE = "#d4d4d4", "#fbe9c0"
_SERVER = -1
"""In the `client` column of `outages`."""


def timeline(
    results: Source,
    ax: Axes | None = None,
    *,
    protocol: str | None = None,
    start_s: float = 0,
    end_s: float | None = None,
    at: At = None,
) -> Axes:
    """One run's messages and outages, a lane for each of a few clients. It needs `record: [messages]`.

    With no `end_s` it ends where more messages would no longer be legible.
    """
    study = as_grid(results)
    wanted, where = chosen(study, at, protocol)
    messages = study.rows("messages", chosen(study, at)[0], replicates=1)
    need(len(messages), "`record: [messages]`")
    messages = messages[~(messages["delivered_s"] < start_s)]
    senders = [cell for cell in wanted if (messages["cell"] == cell.number).any()]
    need(senders, "a protocol that sends messages in that time")
    cell, everyone = senders[0], np.unique(messages["client"])
    early = np.unique(messages.nsmallest(_MESSAGES * 4, "created_s")["client"])
    clients = early[np.unique(np.linspace(0, len(early) - 1, _LANES).round().astype(int))]
    lanes = pd.Series(range(len(clients)), clients)
    messages = messages[messages["client"].isin(clients)].sort_values("created_s")
    if end_s is None:  # the same for every protocol, so that their figures compare
        ends = messages.groupby("cell").head(_MESSAGES).groupby("cell")["created_s"].max()
        end_s = max(ends.median(), messages["delivered_s"].min(), start_s + 1e-3) * 1.02
    messages = messages[(messages["cell"] == cell.number) & (messages["created_s"] <= end_s)]
    messages = messages.head(_MOST_MESSAGES)
    if len(messages) == _MOST_MESSAGES:
        end_s = max(messages["created_s"].max(), start_s + 1e-3)
    outages = study.rows("outages", [cell], replicates=1)
    colour = protocol_looks(study)[cell.protocol].colour
    with canvas(ax) as ax:
        entries: dict[str, Line2D | Patch] = {}
        for direction, offset, ink in (("up", -0.17, colour), ("down", 0.17, INK)):
            own = messages[messages["direction"] == direction]
            y = own["client"].map(lanes) + offset
            ax.hlines(
                y, own["created_s"], own["delivered_s"].fillna(own["sent_s"]), ink, linewidth=1.2, alpha=0.55
            )
            ax.plot(own["delivered_s"], y, "|", color=ink, markersize=4.5)
            entries[direction] = Line2D([0, 1], [0, 0], color=ink, linewidth=1.2)
        lost = messages[messages["delivered_s"].isna()]
        if len(lost):
            y = lost["client"].map(lanes) + np.where(lost["direction"] == "up", -0.17, 0.17)
            entries["never delivered"] = ax.plot(lost["sent_s"], y, "x", color=INK, markersize=4)[0]
        if len(outages):
            away = outages[outages["client"].isin(clients) & (outages["from_s"] < end_s)]
            lengths = away["to_s"].fillna(end_s) - away["from_s"]
            ax.barh(
                away["client"].map(lanes),
                lengths,
                0.86,
                away["from_s"],
                color=_OUTAGE,
                linewidth=0,
                zorder=0.6,
            )
            entries |= {"away": Patch(color=_OUTAGE)} if len(away) else {}
            down = outages[(outages["client"] == _SERVER) & (outages["from_s"] < end_s)]
            for start, end in zip(down["from_s"], down["to_s"].fillna(end_s), strict=True):
                ax.axvspan(start, end, color=_SERVER_OUTAGE, linewidth=0, zorder=0.5)
                entries["server away"] = Patch(color=_SERVER_OUTAGE)
        name_rows(ax, [str(client) for client in clients])
        scale_axis(ax, "x", describe("time_s"), [end_s], log=False, shared=False)
        some = f" ({len(clients)} of {len(everyone):,})" if len(clients) < len(everyone) else ""
        ax.set(xlim=(start_s, end_s), ylabel=f"Client{some}")
        legend(ax, entries, "; ".join(filter(None, [f"Protocol {cell.name}", where])))
    return ax


def _places(nodes: pd.DataFrame, links: pd.DataFrame) -> tuple[np.ndarray, bool]:
    """Each node's place, and whether those are degrees. A graph without coordinates is laid out."""
    places = nodes[["longitude", "latitude"]].to_numpy(float)
    if np.isfinite(places).all():
        return places, True
    import networkx as nx

    graph = nx.Graph(zip(links["source"], links["target"], strict=True))
    graph.add_nodes_from(nodes["node"])
    layout = nx.spring_layout(graph, seed=0, iterations=50 if len(graph) < 500 else 10)
    return np.array([layout[node] for node in nodes["node"]]), False


def topology(results: Source, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The graph under the star: the server, the clients by their latency to it, and the links in use."""
    study = as_grid(results)
    cells, where = chosen(study, at)
    nodes = study.rows("nodes", cells, replicates=1)
    need(len(nodes), "a network with a topology")
    cell = study.cells[nodes["cell"].min()]
    nodes, links = nodes[nodes["cell"] == cell.number], study.rows("links", [cell], replicates=1)
    need(len(links), "a graph with links")
    places, mapped = _places(nodes, links)
    index = pd.Index(nodes["node"])
    segments = np.stack([places[index.get_indexer(links[end])] for end in ("source", "target")], axis=1)
    used, counts = links["used"].to_numpy(bool), nodes["client_count"].to_numpy(int)
    if mapped:  # a link over the date line leaves by one side and returns by the other
        turns = 360 * np.round((segments[:, 1, 0] - segments[:, 0, 0]) / 360)
        segments[:, 1, 0] -= turns
        again = segments[turns != 0] + np.stack([turns[turns != 0], 0 * turns[turns != 0]], axis=1)[:, None]
        segments, used = np.concatenate([segments, again]), np.append(used, used[turns != 0])
    latencies, server = nodes["latency_s"].to_numpy(float)[counts > 0], nodes["server"].to_numpy(bool)
    factor, unit = describe("time_s").scale(latencies.max())
    with canvas(ax) as ax:
        ax.add_collection(
            LineCollection(list(segments[~used]), colors="#cccccc", linewidths=0.6, zorder=1), False
        )
        ax.add_collection(LineCollection(list(segments[used]), colors=GREY, linewidths=1.1, zorder=2), False)
        ax.scatter(places[:, 0], places[:, 1], 6, color="#bbbbbb", linewidths=0, zorder=2)
        sizes = 70 * counts[counts > 0] / max(counts.max(), 2)
        x, y = places[counts > 0].T
        hosts = ax.scatter(
            x,
            y,
            sizes,
            latencies / factor,
            cmap="cividis",
            vmin=0,
            edgecolors="white",
            linewidths=0.5,
            zorder=3,
        )
        star = ax.plot(*places[server].T, "*", color="white", markeredgecolor=INK, markersize=13, zorder=4)[0]
        wide = np.ptp(places[:, 0]) > 1.8 * np.ptp(places[:, 1])
        side = "bottom" if wide else "right"
        ax.figure.colorbar(
            hosts, ax=ax, location=side, label=f"Path latency, one way ({unit})", shrink=0.8, aspect=30
        )
        ax.grid(False)
        if mapped:
            ax.set_aspect(1 / max(math.cos(math.radians(places[:, 1].mean())), 0.2), adjustable="datalim")
            ax.set(xlabel="Longitude (°)", ylabel="Latitude (°)")
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: number(value, 5)))
        else:
            ax.set_axis_off()
        entries = {
            f"server: {', '.join(map(str, index[server]))}": star,
            "clients": Line2D([], [], marker="o", linestyle="", color=GREY),
            "link in use": Line2D([], [], color=GREY, linewidth=1.1),
        }
        legend(ax, entries, where)
    return ax
