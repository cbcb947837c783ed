"""The max of noisy estimates is too high. Picking by one set and valuing by another is not."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

from rlx.analysis.figures import figure, styles
from rlx.analysis.report_folder import report_folder
from rlx.analysis.terminal import print_table

Function = Callable[[np.ndarray], np.ndarray]

ACTION_COUNTS = 2 ** np.arange(1, 11)
STATES = np.linspace(-6, 6, 1201)
CASES: dict[str, tuple[Function, int]] = {
    "sin(s), degree 6": (np.sin, 6),
    "2 exp(-s²), degree 6": (lambda s: 2 * np.exp(-(s**2)), 6),
    "2 exp(-s²), degree 9": (lambda s: 2 * np.exp(-(s**2)), 9),
}


def estimators(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The max and the double estimate, from two sets of estimates with an action a row."""
    return np.array([first.max(0), second[first.argmax(0), np.arange(first.shape[1])]])


def bias_of_noise(actions: int, repeats: int = 10_000) -> np.ndarray:
    """Figure 1: every true value is 0, and each estimate is uniform on [-1, 1]."""
    return estimators(*np.random.default_rng(actions).uniform(-1, 1, (2, actions, repeats))).mean(1)


def errors_of_fits(truth: Function, degree: int) -> np.ndarray:
    """Figure 2: ten actions with one true value, each fitted without two of the integer states."""
    fits = []
    for action in range(10):
        sampled = np.setdiff1d(np.arange(-6, 7), [action - 5, action - 4])
        fits.append(Polynomial.fit(sampled, truth(sampled), degree)(STATES))
    return estimators(np.array(fits), np.roll(fits, -5, axis=0)) - truth(STATES)


def main(out: Path) -> None:
    bias = np.array([bias_of_noise(actions) for actions in ACTION_COUNTS])
    exact = (ACTION_COUNTS - 1) / (ACTION_COUNTS + 1)
    errors = {name: errors_of_fits(*case) for name, case in CASES.items()}
    table = zip(ACTION_COUNTS, exact, bias, strict=True)
    print_table(
        "Bias under uniform noise",
        [{"actions": str(m), "(m-1)/(m+1)": f"{e:+.3f}", **_cells(b, 3)} for m, e, b in table],
    )
    print_table(
        "Mean error of fitted values",
        [{"case": name, **_cells(error.mean(1), 2)} for name, error in errors.items()],
    )

    looks = styles(["max", "double"]).values()
    with figure(report_folder(out) / "study", 2, 2) as grid:
        first, *others = grid.flat
        for curve, style in zip(bias.T, looks, strict=True):
            first.plot(ACTION_COUNTS, curve, **style)
        first.plot(ACTION_COUNTS, exact, "k.", label="(m - 1) / (m + 1)")
        first.set(title="uniform noise", xlabel="actions, m", ylabel="bias", xscale="log")
        first.set_xticks(ACTION_COUNTS[::3], list(map(str, ACTION_COUNTS[::3])))
        first.minorticks_off()
        for axes, (name, error) in zip(others, errors.items(), strict=True):
            for curve, style in zip(error, looks, strict=True):
                axes.plot(STATES, curve, **style)
            axes.set(title=name, xlabel="state", ylabel="error")
    print(f"\nFigure: {out / 'report' / 'study.png'}")


def _cells(pair: np.ndarray, digits: int) -> dict[str, str]:
    return {name: f"{x:+.{digits}f}" for name, x in zip(("max", "double"), pair, strict=True)}
