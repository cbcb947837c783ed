"""Folders of each released format must open whole. Those in formats/ are never rewritten."""

import shutil
from pathlib import Path

import pytest

import rlx
from rlx.recording import checkpoints, state
from rlx.recording.folder import RunFolder

RUNS = sorted(Path(__file__).parent.glob("formats/*/*/seed=0"))


def outline(node):
    """The names in a saved state, without the values."""
    if not isinstance(node, dict):
        return None
    if node["kind"] == "dict":
        # An optimiser's statistics, under numbers, do not exist until it has stepped.
        return {key: outline(item) for key, item in node["items"] if isinstance(key, str)}
    return outline(node["state"]) if node["kind"] == "object" else None


@pytest.mark.parametrize("saved", RUNS, ids=lambda path: f"{path.parts[-3]}, {path.parts[-2]}")
def test_an_interrupted_run_loads_whole_and_finishes(saved, monkeypatch):
    shutil.copytree(saved, "run")
    tree, _ = checkpoints.read(RunFolder(Path("run")), 60)
    run = rlx.load("run")
    assert run.act(run.components.env.make().reset(seed=0)[0]) is not None

    restore, outlines = state.restore, []

    def watched(root, *arguments):
        outlines.append(outline(state.capture(root)[0])["agent"])
        restore(root, *arguments)

    monkeypatch.setattr(state, "restore", watched)
    (run,) = rlx.resume("run")
    places = names(outlines[0]) | {"updates"}  # a class attribute until the first update
    assert names(outline(tree)["agent"]) <= places, "saved state has no place to go"
    assert (run.result["status"], run.result["env_steps"]) == ("finished", 100)
    assert "resumed at step 60" in Path("run/log.txt").read_text()
    assert RunFolder(run.folder).curves()["eval/return"][0] == [50, 100]
    assert rlx.compare("run").summary[0]["runs"] == 1


def names(outlined, prefix=""):
    found = {f"{prefix}{key}": inner for key, inner in (outlined or {}).items()}
    return set(found).union(*(names(inner, f"{key}.") for key, inner in found.items()))
