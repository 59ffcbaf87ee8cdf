"""Print pip constraints that hold each package to the lowest version that pyproject.toml declares."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = (needs for extra, needs in project["optional-dependencies"].items() if extra != "test")
for requirement in (each for needs in (project["dependencies"], *extras) for each in needs):
    found = re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)
    if not found:
        raise SystemExit(f"'{requirement}' declares no lowest version")
    print(f"{found[1]}=={found[2]}")
