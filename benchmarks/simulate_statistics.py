"""Simulates how often the 95% intervals cover, and how often identical arms get a verdict."""

import numpy as np

from rlx.analysis import statistics

SEEDS = (3, 5, 10, 20)
TRIALS = 2000
rng = np.random.default_rng(1)

SHAPES = {
    "normal": lambda size: rng.normal(size=size),
    "skewed": lambda size: rng.exponential(size=size),
    "two modes": lambda size: rng.normal(size=size) + 5 * (rng.random(size) < 0.7),
    "capped": lambda size: np.minimum(rng.normal(size=size), 0),  # half at the top, as on CartPole
}


def coverage(draw, seeds, trim):
    truth = statistics.trimmed_mean(draw(2_000_000), trim)
    intervals = [statistics.estimate(draw(seeds), trim) for _ in range(TRIALS)]
    covered = [low <= truth <= high for _, low, high in intervals if not np.isnan(low)]
    return np.mean(covered) if covered else np.nan


def false_verdicts(draw, seeds, paired):
    tests = [statistics.permutation_test(draw(seeds), draw(seeds), paired) for _ in range(TRIALS)]
    return np.mean([test.p <= statistics.ALPHA for test in tests])


def main():
    measures = {
        "IQM interval covers": lambda draw, n: coverage(draw, n, 0.25),
        "mean interval covers": lambda draw, n: coverage(draw, n, 0),
        "false verdicts, paired": lambda draw, n: false_verdicts(draw, n, True),
        "false verdicts, unpaired": lambda draw, n: false_verdicts(draw, n, False),
    }
    print(f"| | scores | {' | '.join(f'{n} seeds' for n in SEEDS)} |\n" + "|---" * 6 + "|")
    for title, measure in measures.items():
        for name, draw in SHAPES.items():
            cells = " | ".join(f"{measure(draw, seeds):.1%}" for seeds in SEEDS)
            cells = cells.replace("nan%", "none given")
            print(f"| {title} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
