"""The `rlx` command. Each subcommand imports what it needs, so that light ones start at once."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from rlx.errors import Interrupted, RunsFailed, UsageError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    # Overrides may stand on both sides of a flag, which argparse's subcommands do not allow for.
    options, rest = parser.parse_known_args(arguments)
    if rest and (any(word.startswith("-") for word in rest) or "overrides" not in options):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    if rest:
        options.overrides += rest
    try:
        options.command(options)
    except UsageError as error:
        _exit(error, 2)
    except (RunsFailed, OSError) as error:
        _exit(error, 1)
    except Interrupted as interruption:
        _exit(interruption, 128 + interruption.signal)
    except KeyboardInterrupt:
        _exit("interrupted", 130)


def _exit(message: object, code: int) -> None:
    print(f"rlx: {message}", file=sys.stderr)
    sys.exit(code)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rlx", description="Reinforcement-learning experiments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser("train", help="train one config, or with -m a sweep")
    train.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B values")
    train.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")
    train.add_argument("-cn", "--config-name", default="config", help="the root config file")
    train.add_argument(
        "-c", "--cfg", nargs="?", const="job", choices=["job"], help="print the config and stop"
    )
    train.set_defaults(command=_train)

    compare = commands.add_parser("compare", help="compare the arms in folders of runs")
    compare.add_argument("directories", nargs="+", type=Path, metavar="DIR")
    compare.add_argument("--baseline", metavar="ARM", help="test each other arm against this one")
    compare.set_defaults(command=_compare)

    status = commands.add_parser("status", help="show how far each arm has come")
    status.add_argument("directory", type=Path, metavar="DIR")
    status.set_defaults(command=_status)

    resume = commands.add_parser("resume", help="finish a run or a sweep, or extend it")
    resume.add_argument("directory", type=Path, metavar="DIR")
    resume.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as total_steps=1e6")
    resume.set_defaults(command=_resume)

    for opens_runs in (train, resume):
        opens_runs.add_argument(
            "--trust", action="store_true", help="run code outside rlx that a saved config names"
        )
    return parser


def _train(options: argparse.Namespace) -> None:
    if options.cfg:
        import yaml

        from rlx.config.composing import Composer
        from rlx.config.targets import allow_imports_from
        from rlx.sweeping.arms import expand

        allow_imports_from(Path.cwd())
        composer = Composer(options.config_dir, options.config_name)
        arms = expand(composer, options.overrides, options.multirun).arms
        print(yaml.safe_dump_all([arm.config for arm in arms], sort_keys=False), end="")
        return
    from rlx.commands import train

    train(
        options.overrides, options.multirun, options.config_dir, options.config_name, options.trust
    )


def _compare(options: argparse.Namespace) -> None:
    from rlx.analysis.report import report

    report(options.directories, options.baseline)


def _status(options: argparse.Namespace) -> None:
    from rlx.analysis.status import print_status

    print_status(options.directory)


def _resume(options: argparse.Namespace) -> None:
    from rlx.commands import resume

    resume(options.directory, options.overrides, options.trust)
