"""Runs of different versions of the user's code are never pooled."""

import importlib
import sys
from pathlib import Path

import pytest
from conftest import QUICK

import rlx
from rlx.config.user_code import hashes

ENV = """import probes

class Paid(probes.Chain):
    def step(self, action):
        from wages import PAY

        obs, _, *rest = super().step(action)
        return obs, PAY, *rest
"""
RUN = [*QUICK, "agent=random", "env.id=paid.Paid", "total_steps=6", "out=x"]


@pytest.fixture(autouse=True)
def write(monkeypatch):
    """Writes modules, as they would be for a new process."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(**modules):
        for name, text in modules.items():
            Path(f"{name}.py").write_bytes(text.encode())
        sys.modules.pop("paid", None), sys.modules.pop("wages", None)
        importlib.invalidate_caches()

    write(paid=ENV, wages="PAY = 1\n")
    yield write
    write()


def test_only_what_runs_is_hashed_and_only_the_users_modules(write):
    before = hashes(["paid", "gymnasium.envs", "yaml", "json"])
    assert before.keys() == {"paid", "wages", "probes"}
    write(wages="\ufeff# in euros\r\nPAY=1\r\nif __name__ == '__main__':\r\n    print(PAY)\r\n")
    assert hashes(["paid"]) == before
    write(wages="PAY = 2\n")
    assert hashes(["paid"]) == {**before, "wages": hashes(["wages"])["wages"]} != before


def test_a_loaded_module_keeps_its_hash_when_its_file_is_edited():
    importlib.import_module("wages")
    before = hashes(["wages"])
    Path("wages.py").write_text("PAY = 2\n")
    assert hashes(["wages"]) == before


def test_seeds_added_after_an_edit_are_named_and_kept_apart(write, capsys):
    rlx.train([*RUN, "seed=0"])
    rlx.train([*RUN, "seed=1"])
    assert "changed" not in capsys.readouterr().out
    write(wages="PAY = 2\n")
    rlx.train([*RUN, "seed=2"])
    assert "The code of wages has changed" in capsys.readouterr().out
    comparison = rlx.compare("x")
    assert [(row["runs"], row["return_iqm"]) for row in comparison.summary] == [(2, 3), (1, 6)]
    assert [row["key"] for row in comparison.differences] == ["code.wages"]
    assert comparison.tests == [] and "The code of wages changed" in comparison.notes[0]


def test_a_run_resumed_after_an_edit_is_like_no_other(write, capsys):
    rlx.train(RUN)
    write(wages="PAY = 2\n")
    (run,) = rlx.resume("x", ["total_steps=12"], trust=True)
    assert "The code of wages has changed" in capsys.readouterr().out
    assert [(c["until_step"], list(c["code"])) for c in run.result["changes"]] == [(6, ["wages"])]
    rlx.train([*RUN, "seed=1", "total_steps=12", "schedule_length=6"])
    assert [row["runs"] for row in rlx.compare("x").summary] == [1, 1]
