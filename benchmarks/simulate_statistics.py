"""Simulates the tables of docs/comparing.md: false verdicts, power and intervals' coverage."""

import argparse
import warnings

import numpy as np
from scipy import stats

from rlx.analysis import significance, statistics
from rlx.analysis.statistics import ALPHA

SEEDS = (5, 6, 8, 10, 16, 25, 50)
TESTS = 4  # in a report on two arms
EFFECTS = (1.5, 2.25, 3.0, 3.75, 4.5)  # in standard errors, which spans the power curve
REPORTS, PAIRS, SAMPLES = 10_000, 2000, 2000  # for a cell of each table

# Each draws scores of the given size, from an arm that is better by about `gain` deviations.
SHAPES = {
    "normal": lambda rng, size, gain: rng.normal(size=size) + gain,
    "skewed": lambda rng, size, gain: rng.exponential(size=size) + gain,
    # Seven seeds in ten reach the upper mode, and more in a better arm.
    "two modes": lambda rng, size, gain: (
        rng.normal(size=size) + 5 * (rng.normal(size=size) + 1.5 * gain > -0.52)
    ),
    # Half are at the top, as on CartPole.
    "capped": lambda rng, size, gain: np.minimum(rng.normal(size=size) + gain, 0),
    "constant": lambda rng, size, gain: np.full(size, gain),
}


def p_values(first, second):
    pairs = zip(first, second, strict=True)
    return np.array([significance.test(a, b, same_seeds=True).p for a, b in pairs])


def false_verdicts(draw, rng, seeds):
    """The share of reports on two equal arms with any verdict. Their metrics are independent,
    which is the worst case for the correction."""
    p = p_values(*draw(rng, (2, REPORTS * TESTS, seeds), 0.0)).reshape(REPORTS, TESTS)
    return f"{np.mean([min(significance.holm(report)) <= ALPHA for report in p]):.1%}"


def unequal_spread(rng, seeds):
    """The same for normal arms with one centre, of which one is ten times as spread out."""
    spread = np.array([1, 10])[:, None, None]
    return false_verdicts(lambda rng, size, _: spread * rng.normal(size=size), rng, seeds)


def power(draw, rng, seeds):
    """Ours, and the better of Welch's and the rank test, at the effect where we lag the most."""
    found = []
    for effect in EFFECTS:
        gain = effect * np.sqrt(2 / seeds) * (1 + 2 / seeds)
        a, b = (draw(rng, (PAIRS, seeds), side * gain / 2) for side in (1, -1))
        with warnings.catch_warnings(action="ignore"):  # about samples that are constant
            welch = stats.ttest_ind(a, b, axis=1, equal_var=False).pvalue
            ranks = [stats.mannwhitneyu(*pair).pvalue for pair in zip(a, b, strict=True)]
        ours, *theirs = np.mean(np.array([p_values(a, b), welch, ranks]) <= ALPHA / TESTS, axis=1)
        found.append((ours, max(theirs)))
    ours, best = min(found, key=lambda pair: pair[0] - pair[1])
    return f"{100 * ours:.0f} / {100 * best:.0f}"


def coverage(draw, rng, seeds):
    """Of the IQM's interval, and of the mean's."""
    shares = []
    for trim in (0.25, 0):
        truth = statistics.trimmed_mean(draw(rng, 2_000_000, 0.0), trim)
        intervals = [statistics.estimate(draw(rng, seeds, 0.0), trim) for _ in range(SAMPLES)]
        covered = [low <= truth <= high for _, low, high in intervals if not np.isnan(low)]
        shares.append(f"{100 * np.mean(covered):.0f}" if covered else "-")
    return " / ".join(shares)


def main():
    measures = {measure.__name__: measure for measure in (false_verdicts, power, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=measures, help="default: all of them")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for title in [options.table] if options.table else measures:
        rng = np.random.default_rng(options.seed)
        print(f"\n| {title} | {' | '.join(map(str, SEEDS))} |\n" + "|---" * (len(SEEDS) + 1) + "|")
        for name, draw in SHAPES.items():
            cells = " | ".join(measures[title](draw, rng, seeds) for seeds in SEEDS)
            print(f"| {name} | {cells} |", flush=True)
        if title == "false_verdicts":
            print(f"| unequal spread | {' | '.join(unequal_spread(rng, n) for n in SEEDS)} |")


if __name__ == "__main__":
    main()
