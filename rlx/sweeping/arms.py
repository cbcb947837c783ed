"""Expands a command's overrides into arms and their seeds."""

import hashlib
import itertools
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import prod
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from rlx.config import hydra_keys
from rlx.config.checking import checked
from rlx.config.composing import Composed, Composer, known_keys
from rlx.errors import UsageError, suggest
from rlx.recording.migration import migrated
from rlx.settings import CHOICES, Config, essence
from rlx.sweeping.budgets import common_values

MAX_RUNS = 100_000
MAX_NAME = 200  # bytes; file systems allow 255


@dataclass(frozen=True)
class Arm:
    """Seeds that share a config. Where a value refers to `${seed}`, several have the same name."""

    name: str
    config: Config
    seeds: tuple[int, ...]
    choices: dict[str, str]
    preset: str | None
    follows_seed: Config  # the values that refer to the seed, as they were written
    common: Config  # the values that it took on from the other arms

    @property
    def out(self) -> Path:
        return Path(self.config["out"]).expanduser()


@dataclass(frozen=True)
class Sweep:
    """What a command asks for. Nothing is built or written yet."""

    arms: list[Arm]
    study: str | None

    @property
    def out(self) -> Path:
        """Where the report goes. Arms lie elsewhere only if `out` refers to a value of theirs."""
        return self.arms[0].out


@dataclass(frozen=True)
class _Choice:
    """One value on one axis of the sweep."""

    overrides: list[Override]
    key: str = ""  # "" if it concerns every arm
    label: str = ""  # "" if it is the only value


@dataclass
class _Axes:
    """What the sweep crosses. Later overrides win, as the command line's do over a study's."""

    seeds: list[object] | None = None
    choices: dict[str, list[_Choice]] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)

    def add_named(self, composer: Composer, name: str, options: dict[str, list[str]]) -> None:
        """An axis on which each option is a list of overrides."""
        self.named.add(name)
        self.choices[name] = [
            _Choice([composer.parse(line) for line in lines], label=f"{name}={option}")
            for option, lines in options.items()
        ]

    def add(self, composer: Composer, override: Override) -> None:
        key, values = override.key_or_group, _values(composer, override)
        if key == "seed":
            seeds = (value.value() for value in values)
            self.seeds = [s for item in seeds for s in (item if isinstance(item, list) else [item])]
        elif key in self.named:
            options = {choice.label: choice for choice in self.choices[key]}
            if not options.keys() >= set(wanted := [_label(value) for value in values]):
                raise UsageError(f"{override.input_line}: this study has {' '.join(options)}")
            self.choices[key] = [options[label] for label in wanted]
        else:
            self.choices.pop(key, None)
            labels = [_label(value) if len(values) > 1 else "" for value in values]
            self.choices[key] = [_Choice([v], key, t) for v, t in zip(values, labels, strict=True)]


def expand(composer: Composer, lines: Sequence[str], multirun: bool) -> Sweep:
    given = [composer.parse(line) for line in lines]
    head = load_head(composer, given)
    params = head.hydra.sweeper.get("params") or {}
    study = head.hydra.runtime.choices.get("experiment")
    multirun |= hydra_keys.asks_for_multirun(head)
    if not multirun:
        if params or "study" in head:
            raise UsageError(f"experiment={study or composer.config_name} is a sweep: add -m")
        for override in given:
            if override.is_sweep_override():
                raise UsageError(f"{override.input_line} is a sweep: add -m")

    axes, replaced = _Axes(), {override.key_or_group for override in given}
    for override in sweeper_params(composer, head):
        if override.key_or_group not in replaced:
            axes.add(composer, override)
    for name, options in _study_axes(head).items():
        axes.add_named(composer, name, options)
    for override in (*given, choose_out(composer, head, given, multirun)):
        if not override.is_hydra_override():
            axes.add(composer, override)
    return Sweep(_arms(composer, axes), study)


def load_head(composer: Composer, overrides: Sequence[Override]) -> DictConfig:
    """The config before any swept value, for Hydra's and the study's settings."""
    wanted = [o for o in overrides if o.is_hydra_override() or o.key_or_group == "experiment"]
    for override in wanted:
        if override.is_sweep_override():
            raise UsageError(f"{override.input_line}: {override.key_or_group} cannot be swept")
    head = composer.load([str(override.input_line) for override in wanted])
    if composer.config_dir or any(override.is_hydra_override() for override in wanted):
        hydra_keys.refuse_unheeded(head, composer.defaults())
    return head


def sweeper_params(composer: Composer, head: DictConfig) -> list[Override]:
    """Read without resolving, as one of them may refer to a value of its own arm."""
    node = head.hydra.sweeper.get("params")
    params: Any = OmegaConf.to_container(node) if node else {}
    return [composer.parse(f"{key}={_spelt(value)}") for key, value in params.items()]


def _spelt(value: object) -> object:
    return "null" if value is None else value


def choose_out(
    composer: Composer, head: DictConfig, given: Sequence[Override], multirun: bool
) -> Override:
    """The folder that was asked for, or else a new one. The command line wins over a file."""
    asked = {o.key_or_group: o.value() for o in (*sweeper_params(composer, head), *given)}
    typed = any(f"hydra.{key}" in asked for key in hydra_keys.FOLDERS)
    if typed and any(override.key_or_group == "out" for override in given):
        raise UsageError("out and hydra.run.dir or hydra.sweep.dir both name the folder: give one")
    written: Any = OmegaConf.to_container(head)
    out = None if typed else asked.get("out", written.get("out"))
    if out is None and (typed or composer.config_dir):
        out = hydra_keys.folder(head, composer.defaults(), multirun)
    if out == "":
        raise UsageError("out must name a folder")
    if out is None:
        out = f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(3)}"
    return composer.parse(f"out={hydra_keys.fill_in(str(out), head)}")


def _study_axes(head: DictConfig) -> dict[str, dict[str, list[str]]]:
    """Read without resolving: an override in it may refer to a value of its own arm."""
    axes = OmegaConf.select(head, "study.axes")
    return OmegaConf.to_container(axes) if axes else {}  # type: ignore[return-value]


def _values(composer: Composer, override: Override) -> list[Override]:
    if not override.is_sweep_override():
        return [override]
    if not override.is_discrete_sweep():
        raise UsageError(f"{override.input_line} needs hydra/sweeper=tune, or a list of values")
    values = list(itertools.islice(override.sweep_string_iterator(), MAX_RUNS + 1))
    if not 0 < len(values) <= MAX_RUNS:
        raise UsageError(f"{override.input_line} must have from 1 to {MAX_RUNS:,} values")
    return [composer.parse(f"{override.get_key_element()}={value}") for value in values]


def _arms(composer: Composer, axes: _Axes) -> list[Arm]:
    runs = prod(len(choices) for choices in axes.choices.values()) * len(axes.seeds or [0])
    if runs > MAX_RUNS:
        raise UsageError(f"this sweep has {runs:,} runs; the limit is {MAX_RUNS:,}")
    points = list(itertools.product(*axes.choices.values()))
    first_seed = [
        composer.parse(f"seed={seed}") for seed in (axes.seeds or [])[:1] if type(seed) is int
    ]
    overrides = [
        [*{o.key_or_group: o for choice in point for o in choice.overrides}.values(), *first_seed]
        for point in points
    ]
    everything = [composer.compose(own) for own in overrides]
    applied = {key for composed in everything for key in composed.applied}
    for key in axes.choices.keys() - applied:
        if axes.choices[key][0].key:
            raise UsageError(_explain_unused(composer, key, everything))

    distinct: dict[str, list[Arm]] = {}
    for point, own, composed, common in zip(
        points, overrides, everything, common_values(everything), strict=True
    ):
        labels = [c.label for c in point if c.label and (not c.key or c.key in composed.applied)]
        name = ",".join(labels) or f"agent={composed.choices.get('agent', 'custom')}"
        if common:
            own = [*own, *(composer.parse(f"{key}={value}") for key, value in common.items())]
            composed = composer.compose(own)
        config = _checked(composed, axes.seeds)
        seeds = config["seed"] if isinstance(config["seed"], list) else [config["seed"]]
        if not seeds:
            raise UsageError("seed must not be an empty list")
        unique = tuple(dict.fromkeys(seeds))
        arm = Arm(name, config, unique, composed.choices, composed.preset, {}, common)
        arms = _seed_by_seed(arm, composer, own, composed.templates)
        distinct.setdefault(repr([_identity(arm.config) for arm in arms]), arms)
    return _with_folder_names(list(distinct.values()))


def _seed_by_seed(
    arm: Arm, composer: Composer, overrides: list[Override], templates: Config
) -> list[Arm]:
    """The arm, divided into the seeds that have the same config."""
    follows: Config = {}
    names = ["seed"]
    for name in names:  # it grows by the keys that refer to those before
        pattern = rf"\$\{{(?:[\w.]+:[^}}]*?|\s*\.*)(?<![\w]){re.escape(name)}\b"
        found = {
            k: t for k, t in templates.items() if k not in follows and re.search(pattern, str(t))
        }
        follows |= found
        names += [*found, *(key.rpartition(".")[2] for key in found)]
    if not follows:
        return [arm]
    groups: dict[str, tuple[Config, list[int]]] = {}
    for seed in arm.seeds:
        config = _checked(composer.compose([*overrides, composer.parse(f"seed={seed}")]), [seed])
        groups.setdefault(_identity(config) + config["out"], (config, []))[1].append(seed)
    follows = {key: text for key, text in follows.items() if key in essence(arm.config)}
    return [
        replace(arm, config=config, seeds=tuple(seeds), follows_seed=follows)
        for config, seeds in groups.values()
    ]


def _identity(config: Config) -> str:
    return json.dumps(essence(config), sort_keys=True, default=str)


def _checked(composed: Composed, seeds: list[object] | None) -> Config:
    config = {**composed.config, **({} if seeds is None else {"seed": seeds})}
    if "total_steps" in composed.applied and config["total_steps"] is not None:
        if "total_episodes" in composed.applied and config["total_episodes"] is not None:
            raise UsageError("give total_steps or total_episodes, not both")
        config["total_episodes"] = None
    if seeds is not None and len(seeds) == 1:
        config["seed"] = seeds[0]
    config = checked(migrated(config), trust=True)  # it is the user's own command
    if donor := config.get("replay", {}).get("preload"):
        # In full, so that resume finds it from anywhere.
        config["replay"]["preload"] = str(Path(donor).expanduser().resolve())
    return config


def _explain_unused(composer: Composer, key: str, arms: list[Composed]) -> str:
    group = key.partition(".")[0]
    if group in CHOICES and not any(group in arm.config for arm in arms):
        agents = ", ".join(dict.fromkeys(arm.choices["agent"] for arm in arms))
        files = {name: composer.load([f"agent={name}"]) for name in composer.options("agent")}
        able = [name for name, file in files.items() if group in file.hydra.runtime.choices]
        return f"{key} does not apply to agent={agents}; it does to {', '.join(able)}"
    if key.startswith("env.kwargs."):
        return f"{key} is a new key: write +{key}"
    chosen = dict.fromkeys(arm.choices[group] for arm in arms if group in arm.choices)
    where = f" of {group}={','.join(chosen)}" if chosen else ""
    return f"{key} is not a config key{where}{suggest(key, known_keys([a.config for a in arms]))}"


def _label(override: Override) -> str:
    value = override.value()
    text = value if isinstance(value, str) else override.get_value_element_as_str()
    return f"{override.key_or_group}={text}"


def _with_folder_names(arms: list[list[Arm]]) -> list[Arm]:
    """Names that are one path part on any system, and distinct even where case is ignored."""
    named, taken = [], set()
    for first, *rest in arms:
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|%]', lambda match: quote(match[0], safe=""), first.name)
        if len(name.encode()) > MAX_NAME or name.casefold() in taken:
            digest = hashlib.sha256(repr(essence(first.config)).encode()).hexdigest()[:8]
            name = f"{name.encode()[:MAX_NAME].decode(errors='ignore')}~{digest}"
        taken.add(name.casefold())
        named += [replace(arm, name=name) for arm in (first, *rest)]
    return named
