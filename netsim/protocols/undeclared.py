"""The throttles of a plugin that declares none, which are known by the names of its keys."""

from collections.abc import Iterator

from netsim.contract.declarations import Throttle, determinant_throttle, round_throttle
from netsim.contract.nodes import Task
from netsim.core.settings import Model


def guessed_keys(protocol: Model, task: Task, span: float) -> Iterator[Throttle]:
    """Keys that are named like a built-in protocol's are taken to mean the same."""
    fields, rule = type(protocol).model_fields, getattr(protocol, "upload", None)
    if rule is None and "threshold" in fields and "upload" in fields:
        yield determinant_throttle("threshold", task, replaced_by=("upload",))
    elif rule is None and "threshold" in fields:
        yield round_throttle("threshold", task)
    elif rule is None and "gamma_up" in fields:
        yield determinant_throttle("gamma_up", task, ratio=True, replaced_by=("upload",))
    elif isinstance(rule, Model) and "threshold" in type(rule).model_fields:
        yield determinant_throttle("upload.threshold", task)
    elif isinstance(rule, Model) and rule.type == "count":
        yield Throttle("upload.every", 1, task.requests, kind="count")
    elif isinstance(rule, Model) and rule.type == "periodic" and span:
        yield Throttle("upload.every", span / task.requests, span, kind="seconds")
    if "gamma_down" in fields:
        yield determinant_throttle("gamma_down", task, ratio=True)
