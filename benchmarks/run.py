"""Times rlx beside Stable-Baselines3 on one core, and prints the table in docs/benchmarks.md."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import harmonic_mean, median

from workloads import WARM_UP, WORKLOADS, Workload

from rlx.recording.folder import find_runs

SEEDS = (1, 16)
# What time_sb3.py sets, and the defaults of Stable-Baselines3 that it leaves.
SHARED = "preset=none agent.optimizer.lr=1e-3 agent.gamma=0.99 agent.anneal_lr=false"
REPLAY = "replay.capacity=50000 agent.learning_starts=1000"
SETTINGS = {
    "dqn": f"{REPLAY} agent.loss=huber agent.max_grad_norm=10 target_update.every=500 "
    "exploration.end=0.05 exploration.fraction=0.1",
    "a2c": "agent.gae_lambda=1 agent.entropy_weight=0.01 agent.max_grad_norm=0.5",
    "ddpg": f"{REPLAY} target_update.tau=0.005 exploration.start=0.1 exploration.end=0.1",
}


def train(overrides: str, seeds: int, out: str) -> float:
    """Returns the peak memory of the command, in MB."""
    arguments = [*overrides.split(), f"seed={list(range(seeds))}", f"out={out}"]
    process = subprocess.Popen(
        [sys.executable, "-m", "rlx", "train", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rlx train {overrides} failed")
    return usage.ru_maxrss * 1024 / 1e6


def time_rlx(work: Workload, seeds: int) -> float:
    overrides = (
        f"agent={work.agent} env.id={work.env} {SHARED} {SETTINGS[work.agent]} "
        f"network.hidden={str(work.hidden).replace(' ', '')} agent.train_every={work.train_every} "
        f"total_steps={WARM_UP + work.timed_steps} log.every=1024 eval.every=null eval.episodes=1"
    )
    if work.batch_size:
        overrides += f" agent.batch_size={work.batch_size}"
        overrides += f" agent.gradient_steps={work.gradient_steps}"
    with tempfile.TemporaryDirectory() as out:
        train(overrides, seeds, out)
        steps, rates = find_runs([out])[0].curves()["time/steps_per_second"]
    return seeds * harmonic_mean(r for step, r in zip(steps, rates, strict=True) if step > WARM_UP)


def time_sb3(python: str, name: str) -> float:
    script = Path(__file__).with_name("time_sb3.py")
    return float(subprocess.check_output([python, script, name]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="a Python that has Stable-Baselines3")
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| workload | SB3 | rlx, 1 seed | rlx, 16 seeds |\n|---|---|---|---|")
    for name in options.workloads or WORKLOADS:
        rounds = [
            (time_sb3(options.peers, name), *(time_rlx(WORKLOADS[name], n) for n in SEEDS))
            for _ in range(options.repeats)
        ]
        peer, *ours = (median(column) for column in zip(*rounds, strict=True))
        cells = [f"{rate:,.0f} ({rate / peer:.1f}×)" for rate in ours]
        print(f"| `{name}` | {peer:,.0f} | {' | '.join(cells)} |", flush=True)
    with tempfile.TemporaryDirectory() as out:
        print(
            f"\nPeak memory of 16 seeds of ddqn on CartPole: {train('agent=ddqn', 16, out):.0f} MB"
        )


if __name__ == "__main__":
    main()
