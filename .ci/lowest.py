"""Prints rlx's requirements, each pinned to its lower bound. `--check` finds them in use."""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
lines = [line for group in (project["dependencies"], *extras) for line in group]

for pin in (Requirement(line.replace(">=", "==")) for line in lines):
    if pin.name == "torch":
        continue
    if "--check" not in sys.argv:
        print(pin)
    elif version(pin.name) not in pin.specifier:
        sys.exit(f"{pin.name} {version(pin.name)} is in use, not {pin}")
