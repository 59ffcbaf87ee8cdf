"""The Common Log Format of Apache and nginx, and formats that extend it, as a table."""

import ipaddress
import re
from collections.abc import Iterator, Sequence

import numpy as np

from netsim.traces.tabular.arrow import joined, pa, pc
from netsim.traces.tabular.columns import Opening, Piece, Table
from netsim.traces.tabular.document import Block, Document
from netsim.traces.tabular.text import fault, quoted

# Behind a proxy, the host is a list that starts with the client.
_HOST = r"(?P<host>\S*[^\s,])(?:, \S*[^\s,])*"
_REST = r' (?P<identity>\S+) (?P<user>\S+) \[(?P<time>\d\d/\w{3}/\d{4}:[^\]]+)\] "'
_FORMS = {
    rf"^\s*{_HOST}{_REST}": ("host", "user", "time"),
    rf"^\s*(?P<site>\S*[^\s,]) {_HOST}{_REST}": ("site", "host", "identity", "user", "time"),
}


def open_access_log(document: Document) -> Opening | None:
    """None if the file is something else."""
    pattern = next((pattern for pattern in _FORMS if re.match(pattern, document.head)), None)
    if pattern is None or document.form.separator:
        return None
    document.refuse(["header"], "in the Common Log Format")
    names, blocks = _FORMS[pattern], document.blocks()

    def piece(block: Block, kept: Sequence[int]) -> Piece:
        lines = pc.split_pattern(pa.array([block.text]), "\n").flatten()
        filled = np.flatnonzero(pc.not_equal(pc.utf8_trim_whitespace(lines), ""))
        found = pc.extract_regex(lines.take(filled), pattern)
        if found.null_count:
            row = int(filled[pc.index(found.is_null(), True).as_py()])
            cause = f"{quoted(lines[row].as_py())} is not in the Common Log Format. Remove the line."
            raise fault(document.path, block.line + row, cause)
        columns = {position: joined([found.field(names[position])]) for position in kept}
        return Piece(columns, (block.line + filled).astype(np.int32), block.done)

    def rest(kept: Sequence[int]) -> Iterator[Piece]:
        return (piece(block, kept) for block in blocks)

    first = piece(next(block for block in blocks if block.text.strip()), range(len(names)))
    document.notes.append("Common Log Format" + " with virtual hosts" * ("site" in names))
    return Opening(
        Table(document.path, names, len(names), first.columns, first.lines, document.notes), first.done, rest
    )


def usual_client(log: Table) -> str:
    """The column that says who asked. Beside a virtual host, it is the one that holds addresses."""
    if log.width == 3:
        return "host"
    fitting = [log.name(column) for column in (0, 1) if all(map(_is_address, log.head(column)))]
    if len(fitting) == 1:
        return fitting[0]
    if re.search(r":\d+$", log.cell(0, 0)) and not re.search(r":\d+$", log.cell(0, 1)):
        return "host"  # as in Apache's vhost_combined
    cause = (
        f"the client could be {quoted(log.cell(0, 0))} or {quoted(log.cell(0, 1))}. Set `client` to 1 or 2."
    )
    raise fault(log.path, int(log.lines[0]), cause, "client")


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
