"""The star over a graph."""

import json
import math

import networkx as nx
import pytest

from netsim.core.settings import Cast
from netsim.core.streams import Stream
from netsim.network.topology import Topology

MS = 10**6
DEGREE = 6371 * math.pi / 180 * 5000  # nanoseconds along the equator
EDGES = [("a", "b", 1), ("b", "c", 2), ("a", "c", 9), ("c", "d", 3)]
ROWS = "".join(f"{source},{target},{delay}\n" for source, target, delay in EDGES)
# As in the Topology Zoo: labels repeat, a junction has no place, and edges are parallel without notice.
ZOO = """graph [
  label "key 7"
  node [ id 0 label "Zürich" Longitude 179.0 Latitude 0.0 ]
  node [ id 1 label "None" ]
  node [ id 2 label "Twin" Longitude -179.0 Latitude 0.0 ]
  node [ id 3 label "Twin" Longitude -176.0 Latitude 0.0 ]
  edge [ source 0 target 1 key 0 ]
  edge [ source 0 target 1 key 0 ]
  edge [ source 1 target 2 ]
  edge [ source 2 target 3 ]
]"""


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_text(text, encoding=encoding)
        return path

    return write


def place(count=4, replicate=0, **settings):
    return Topology.model_validate(settings).place(Cast(count, 1, range(count)), Stream(0, replicate))


def written_by_networkx():
    graph = nx.Graph()
    graph.add_weighted_edges_from(EDGES, "delay")
    for lines in (nx.generate_gml, nx.generate_graphml, nx.generate_edgelist):
        yield "\n".join(lines(graph))
    edges = [{"source": source, "target": target, "delay": delay} for source, target, delay in EDGES]
    yield json.dumps({"nodes": [{"id": node} for node in graph], "links": edges})


@pytest.mark.parametrize(
    "text",
    [
        *written_by_networkx(),
        ROWS,
        "# a map\n" + ROWS.replace(",", " "),
        "Links\n\nFrom;To;Latency\n" + ROWS.replace(",", ";").replace("\n", ",0\n"),
        "city,other,delay\n" + ROWS + "b,a,50\nd,d,1\n",
    ],
    ids=["GML", "GraphML", "attributes", "JSON", "bare", "spaces", "spreadsheet", "parallel"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_format_gives_the_shortest_paths(save, text, encoding):
    placement = place(file=save(text, encoding), unit="ms", server="a", clients=["d", "c", "a"])
    assert placement.distances == [6 * MS, 3 * MS, 0, 6 * MS]


def test_the_tables(save):
    tables = place(3, file=save(ROWS), unit="s", server="a", clients=["c", "b"]).tables
    assert tables["nodes"] == {
        "node": ["a", "b", "c", "d"],
        "longitude": [None] * 4,
        "latitude": [None] * 4,
        "client_count": [0, 1, 2, 0],
        "server": [True, False, False, False],
        "latency_s": [0, 1, 3, 6],
    }
    assert tables["links"] == {
        "source": ["a", "a", "b", "c"],
        "target": ["b", "c", "c", "d"],
        "latency_s": [1, 9, 2, 3],
        "used": [True, False, True, False],
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_centre_is_nearest_to_its_farthest_node(save, seed):
    graph = nx.connected_watts_strogatz_graph(25, 4, 0.3, seed=seed)
    lengths = Stream(seed, 0).rng().integers(0, 20, len(graph.edges)).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "delay")
    path = save("\n".join(nx.generate_edgelist(graph, data=["delay"])))
    assert max(place(25, file=path, unit="ms").distances) == nx.radius(graph, weight="delay") * MS


def test_clients_spread_evenly_and_stay_put_when_the_server_moves(save):
    settings = {"file": save(ROWS), "unit": "ms"}

    def counts(**more):
        return tuple(place(6, **settings, **more).tables["nodes"]["client_count"])

    assert sorted(counts()) == [1, 1, 2, 2]
    assert counts(server="a") == counts(server="d")
    assert len({counts(replicate=replicate) for replicate in range(10)}) > 1


def test_a_zoo_file_with_a_junction_across_the_date_line(save):
    settings = {"file": save(ZOO), "clients": ["None", "Twin#2", "Twin#3"], "missing": "interpolate"}
    distances = place(3, server="Zürich", **settings).distances
    assert distances == pytest.approx([DEGREE, 2 * DEGREE, 5 * DEGREE], abs=2)


def test_nodes_that_are_cut_off_get_no_clients(save):
    topology = Topology.model_validate({"file": save(ZOO), "missing": "skip"})
    cast = Cast(4, 1, range(4))
    nodes = topology.place(cast, Stream(0, 0)).tables["nodes"]
    assert (nodes["node"], nodes["client_count"]) == (["Twin#2", "Twin#3", "Zürich"], [2, 2, 0])
    assert "no path to the server, and so no clients: 1 node (Zürich)" in topology.check(cast)


@pytest.mark.parametrize(
    ("text", "settings", "delay"),
    [
        ("a b\nb c\n", {"latency": "4 ms"}, 8 * MS),
        ("source,target,length\na,b,100\nb,c,300\n", {"latency": "length", "unit": "km"}, 2 * MS),
        ("source,target,delay\na,b,1 ms\nb,c,500us\n", {}, 1.5 * MS),
        ("source,target,delay_ms\na,b,1\nb,c,2\na,c,\n", {"missing": "skip"}, 3 * MS),
    ],
)
def test_other_sources_of_delay(save, text, settings, delay):
    assert place(1, file=save(text), server="a", clients=["c"], **settings).distances == [delay]


@pytest.mark.parametrize("text", ["hub 1\n1 2\n2 3\n3 4\n", "hub,1,1\n1,2,1\n2,3,1\n3,4,1\n"])
def test_a_name_among_numbered_nodes_is_no_header(save, text):
    assert place(1, file=save(text), latency="1 ms", server="hub", clients=[4]).distances == [4 * MS]


def test_topohub():
    pytest.importorskip("topohub")
    placement = place(1, topohub="topozoo/Abilene", server="New York", clients=["Chicago"])
    assert placement.distances == pytest.approx([1146 * 5000], rel=0.01)
    with pytest.raises(ValueError, match="Did you mean 'topozoo/Abilene'"):
        place(topohub="topozoo/Abilen")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (ZOO, {}, r"no coordinates for 1 node \(None\). Set `missing`"),
        (ZOO, {"missing": "skip", "server": "Twin"}, "Choose from: Twin#2, Twin#3"),
        (ZOO, {"missing": "skip", "server": "Zurich"}, "Did you mean 'Zürich'"),
        (ZOO, {"missing": "skip", "server": "Zürich"}, "no link reaches 'Zürich'"),
        (ZOO, {"missing": "skip", "clients": ["Zürich"]}, r"clients\[0\]: 'Zürich' has no path"),
        (ZOO, {"unit": "ms"}, "unit: has no effect"),
        (ZOO.replace("Latitude 0.0", "Latitude 95.0"), {}, "latitude 95.0, which is no place"),
        (ZOO[:-30], {}, "cannot be read as GML"),
        ("<graphml><graph>", {}, "cannot be read as GraphML"),
        ("a b\n", {}, "has no coordinates. Set `latency`"),
        (ROWS, {}, "line 1.*with no unit. Set `unit`"),
        (ROWS + "d,e,-1\n", {"unit": "ms"}, "line 5.*no delay"),
        (ROWS + "d,e,\n", {"unit": "ms"}, "line 5.*is missing"),
        ("source,target,delay\na,b,1\n", {"latency": "dealy"}, "Did you mean 'delay'"),
        (ROWS, {"topohub": "topozoo/Abilene"}, "give either"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_doubtful_graphs_are_refused(save, text, settings, message):
    with pytest.raises(ValueError, match=message):
        place(file=save(text), **settings)
