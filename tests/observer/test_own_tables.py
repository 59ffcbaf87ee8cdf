"""A protocol's own tables leave memory in pieces, and come out whole."""

import math
import tracemalloc

import pandas as pd
import pyarrow as pa

from netsim.observer.own_tables import OwnTables
from netsim.results.parts import PartWriter, open_part


def test_late_columns_and_wider_types_survive_the_pieces(tmp_path):
    rows = [{"n": n, "x": 1, "why": None, "closed_s": math.nan} for n in range(5000)]
    rows.append({"late": True, "n": 5000, "x": 0.5, "why": "quorum", "closed_s": 2.0})
    tables = OwnTables()
    for row in rows:
        tables.add("rounds", row)
    with PartWriter(tmp_path / "part") as part:
        tables.write(part.write)
        part.finish({}, ())
    pieces = list(open_part(tmp_path / "part", ()).pieces("rounds"))
    assert len(pieces) == 3
    whole = pa.Table.from_batches(pieces)
    assert whole.column_names == ["n", "x", "why", "closed_s", "late"]
    assert whole.to_pylist() == [
        {name: None if pd.isna(row.get(name)) else row[name] for name in whole.column_names} for row in rows
    ]


def test_rows_do_not_pile_up():
    tables, held = OwnTables(), []
    tracemalloc.start()
    for n in range(10 * 2048):
        tables.add("rounds", {"round": n, "opened_s": n / 2})
        if n % 2048 == 2047:
            held.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes())
    tracemalloc.stop()
    tables.write(lambda *piece: None)
    assert held[-1] - held[1] < 50_000  # the rows between them would take 4 MB
