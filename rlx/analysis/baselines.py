"""Chooses the baseline that each arm is tested against."""

from collections.abc import Sequence
from functools import partial

from rlx.analysis.arms import Arm, differing_keys, parts
from rlx.errors import UsageError, suggest

BUDGET_KEYS = {"total_steps", "total_episodes", "schedule_length"}
EXTENSION_KEYS = {"changes", "agent.anneal_lr", "agent.optimizer.lr"}  # that a resume may replace


def pair_up(arms: Sequence[Arm], baseline: str | None, notes: list[str]) -> list[tuple[Arm, Arm]]:
    """Each arm with the baseline on its task whose label is most like its own.

    With no baseline named, it is the first arm on that task, with any of its runs that were
    extended apart from the others.
    """
    scored = [arm for arm in arms if arm.finished]
    if baseline is None:
        first = {arm.setting: arm for arm in reversed(scored)}
        bases = [arm for arm in scored if _is_same_or_extended(arm, first[arm.setting])]
    else:
        bases = [arm for arm in arms if arm.label == baseline]
        bases = bases or [arm for arm in arms if set(parts(baseline)) <= _names(arm)]
        if not bases:
            labels = [arm.label for arm in arms]
            hint = suggest(baseline, labels) or f"; the arms are {'  '.join(labels)}"
            raise UsageError(f"--baseline {baseline} is not an arm{hint}")
    pairs = []
    for arm in (arm for arm in scored if arm not in bases):
        if near := [base for base in bases if base.finished and base.setting == arm.setting]:
            pairs.append((arm, max(near, key=partial(_likeness, arm))))
        else:
            notes.append(f"{arm.label}: not tested, as no baseline has finished on its task")
    return pairs


def _is_same_or_extended(arm: Arm, other: Arm) -> bool:
    keys = {*differing_keys([arm.config, other.config])}
    allowed = BUDGET_KEYS | EXTENSION_KEYS if "changes" in keys else BUDGET_KEYS
    extended = arm is other or "schedule_length" in keys
    return extended and arm.folder_name == other.folder_name and keys <= allowed


def _likeness(arm: Arm, base: Arm) -> tuple[int, bool, int]:
    shared = set(parts(arm.label)) & set(parts(base.label))
    return len(shared), arm.budget == base.budget, len(base.finished)


def _names(arm: Arm) -> set[str]:
    """What picks out an arm: `agent=dqn`, or just `dqn`."""
    return {name for part in parts(arm.label) for name in (part, part.partition("=")[2])}
