"""What all the replicates of a study share, and so what its intervals cannot cover."""

from pathlib import PurePath
from typing import Any

from ruamel.yaml import YAML, YAMLError

from netsim.results.results import Results


def replays_recording(results: Results) -> bool:
    """Whether a problem of the study gives every replicate the same contexts and rewards."""
    if "replays_data" in results.manifest:
        return results.manifest["replays_data"]
    # A folder of the first release has only its scenario to say so.
    try:
        scenario = YAML(typ="safe").load(results.scenario)
    except YAMLError:
        return False
    if not isinstance(scenario, dict):
        return False
    swept = [values for key, values in (scenario.get("sweep") or {}).items() if "problem" in key]
    return _names_recording([scenario.get("problem"), swept])


def _names_recording(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_names_recording, value))
    return (value.get("type") if isinstance(value, dict) else value) == "recorded"


def data_files(results: Results) -> list[str]:
    """The names of the files that its runs read, other than plugins."""
    paths = map(PurePath, results.manifest.get("inputs", ()))
    return [path.name for path in paths if path.suffix != ".py"]
