"""Published data sets, as they are and saved again in other ways. They are not part of the project."""

import gzip
import itertools
import random
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from netsim.core import registry
from netsim.core.errors import InputError
from netsim.core.settings import Cast
from netsim.core.streams import Stream
from netsim.network.topology import Topology

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public data sets are not in {DATA}")

CAST, STREAM = Cast(240, 9999, range(240)), Stream(0, 0)
SEATTLE = {"unit": "s", "round_trip": True}
TABLES = {
    "arrivals/nasa_19950701.tsv": ("arrivals", {}, "9,999 requests by 936 clients over 3.66 h"),
    "latency/seattle_rtt_seconds.csv": ("latency", SEATTLE, "67,424 delays: median 160 ms, from 50 ms"),
    "latency/SeattleData_1": ("latency", {**SEATTLE, "server": 0, "missing": "skip"}, "matrix of 99 nodes"),
    "outages/server_faults_days.csv": ("availability", {"unit": "day"}, "584 outages of 231 clients"),
    "bandwidth/ATT-LTE-driving-2016.up": ("link", {}, "1.91 Mbit/s"),
    "bandwidth/ATT-LTE-driving-2016.down": ("link", {}, "4.56 Mbit/s"),
}
OTHERS = {
    "ping/centos-7.7_ping-hostname-O.txt": ("latency", {}, "19 round trips"),
    "ping/osx-10.14.6_ping-hostname.txt": ("latency", {}, "3 round trips"),
    "ping/ubuntu-18.04_ping-hostname-O-D-p-s.txt": ("latency", {}, "20 round trips"),
    "topologies/Abilene.graphml": ("topology", {}, "11 nodes and 14 links"),
    "topologies/Geant2012.graphml": ("topology", {"missing": "skip"}, "37 nodes"),
    "topologies/Cogentco.gml": ("topology", {"missing": "interpolate"}, "197 nodes"),
    "topologies/Ai3.gml": ("topology", {"latency": "10 ms"}, "10 nodes and 9 links"),
}


def use(kind, path, settings):
    """What a run would get from the file, and the notes of `netsim check`."""
    name = "intervals" if kind == "availability" else "trace"
    model_class = Topology if kind == "topology" else registry.find(kind, name)
    model, cast = model_class.model_validate({"file": path, **settings}), CAST
    if kind == "arrivals":
        names, requests = model.supplies(None)
        cast = Cast(len(names), requests, range(len(names)), names)
        times, clients = map(np.concatenate, zip(*model.blocks(cast, STREAM, None), strict=True))
        result = sorted(zip(times.tolist(), (names[client] for client in clients), strict=True))
    elif kind == "latency":
        result = [list(itertools.islice(model.delays(STREAM, client, cast), 688)) for client in range(98)]
    elif kind == "availability":
        result = list(map(model.timeline(cast, STREAM, ()), cast.members))
    elif kind == "link":
        result = list(itertools.accumulate([0] + [30_000] * 3000, model.serialiser(STREAM)))
    else:
        result = model.place(cast, STREAM)
    return result, " ".join(model.check(cast))


def saved_again(name, settings):
    """The file in several forms, each of which changes many things at once."""
    text = (DATA / name).read_text(encoding="utf-8")
    if name in OTHERS:
        yield gzip.compress(text.replace("\n", "\r\n").encode("utf-16")), settings
        yield text.replace("\n", "\n\n").encode("utf-8-sig"), settings
        return
    rows = [line.split("\t" if "\t" in text[:100] else ",") for line in text.splitlines()]
    header = [[f" {cell.upper()} " for cell in rows.pop(0)]] if text[0].isalpha() else []

    def joined(rows, separator):
        return "\r\n".join(separator.join(row) for row in rows)

    commas = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
    titled = [["Mesures d'été"], [], *header, *commas[:5], [], *commas[5:]]
    yield joined(titled, ";").encode("cp1252"), settings
    if not name.startswith("latency"):  # there, the order of the rows is part of the data
        random.Random(0).shuffle(rows)
    if name.startswith("arrivals"):
        for row in rows:
            row[2] = f"{datetime.fromtimestamp(int(row[2]), UTC):%d/%m/%Y %H:%M:%S}"
    if name.startswith("bandwidth"):
        settings = {"unit": "ms"}
    yield gzip.compress(joined([*header, *rows], "\t").encode("utf-16"), 1), settings


@pytest.mark.parametrize("name", TABLES | OTHERS)
def test_a_file_reads_the_same_however_it_is_saved(name, tmp_path):
    kind, settings, fact = (TABLES | OTHERS)[name]
    expected, notes = use(kind, DATA / name, settings)
    assert fact in notes
    for index, (content, own) in enumerate(saved_again(name, settings)):
        path = tmp_path / str(index)
        path.write_bytes(content)
        assert use(kind, path, own)[0] == expected


@pytest.mark.parametrize(
    ("kind", "name", "settings", "reason"),
    [
        ("latency", "ping/ubuntu-22.04_ping-dest-unreachable.txt", {}, "no reply at all"),
        ("latency", "latency/SeattleData_1", SEATTLE, "is a matrix"),
        ("latency", "latency/SeattleData_1", {**SEATTLE, "server": 0}, "line 1: '0' in column 7"),
        ("availability", "outages/server_faults_days.csv", {}, "does not say what unit"),
        ("topology", "topologies/Ai3.gml", {}, "has no coordinates"),
        ("topology", "topologies/Geant2012.graphml", {}, r"3 nodes \(BY, MD, UA\)"),
    ],
)
def test_a_file_that_needs_more_says_what(kind, name, settings, reason):
    with pytest.raises(InputError, match=reason):
        use(kind, DATA / name, settings)
