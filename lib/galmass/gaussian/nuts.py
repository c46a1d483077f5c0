"""Sampling, and the tests that a set of chains must pass."""

import logging
import warnings
from typing import Any

import numpy as np

from galmass.errors import FitError
from galmass.gaussian.mode import Mode, matrix_power
from galmass.gaussian.posterior import Diagnostics
from galmass.gaussian.program import Program

log = logging.getLogger(__name__)

MAX_RHAT = 1.01
MIN_ESS = 400
CHAINS = 4
#: Chains start from draws of the Laplace fit, so they need hardly any burn-in.
BURN_IN = 15
#: Each attempt's target acceptance for Stan's warm-up; None is no warm-up.
ATTEMPTS = (None, 0.9, 0.99)
#: The draws that each chain gains in turn, until the chains converge.
RUNS = (400, 200, 400, 1000)

_NO_WARM_UP = "num_warmup=0 adapt engaged=0"
# With all three phases empty Stan tunes the step and keeps our metric. An empty window after a
# first phase would replace the metric with a small multiple of the identity.
_TUNE_STEP = "num_warmup=100 adapt init_buffer=0 window=0 term_buffer=0 delta={}"
#: Stan's columns of diagnostics, which come before theta.
_STEP, _DIVERGENT, _THETA = 2, 5, 7


def diagnose(draws: np.ndarray, rows: int, divergences: int) -> Diagnostics:
    """ArviZ's rank-normalised R-hat and bulk ESS, for draws shaped (chain, draw, parameter)."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version.
        import arviz

    each = draws.transpose(2, 0, 1)
    ess, rhat = (np.array([test(x) for x in each]) for test in (arviz.ess, arviz.rhat))
    count = draws.shape[0] * draws.shape[1]
    return Diagnostics(
        "nuts", rows, count, round(float(ess.min())), round(float(rhat.max()), 4), divergences
    )


def converged(diagnostics: Diagnostics) -> bool:
    """Whether R-hat, the ESS and the count of divergences are all acceptable."""
    mixed = diagnostics.max_rhat is not None and diagnostics.max_rhat <= MAX_RHAT
    return mixed and diagnostics.min_ess >= MIN_ESS and not diagnostics.divergences


def sample(
    program: Program, data: dict[str, Any], mode: Mode, rng: np.random.Generator, *, gaussian: bool
) -> tuple[np.ndarray, Diagnostics]:
    """Converged draws of theta, (draw, parameter).

    A posterior that looks ``gaussian`` is first tried with the Laplace covariance as its metric
    and no warm-up. Chains that mix slowly run longer; ones that diverge restart with warm-up.
    The chains move in a width, and not a log variance, where ``data["as_widths"]`` says so.
    """
    size, file = len(mode.theta), program.write(data)
    widths = np.isin(np.arange(size), data["M"] + np.flatnonzero(data["as_widths"]))
    centre, slopes = mode.theta.copy(), np.ones(size)
    centre[widths] = np.exp(centre[widths] / 2)
    slopes[widths] = centre[widths] / 2
    metric = laplace = mode.cov * np.outer(slopes, slopes)
    for acceptance in ATTEMPTS[0 if gaussian else 1 :]:
        # The posterior falls steeply towards many outliers, and a chain begun out there sticks.
        offsets = rng.standard_normal((CHAINS, size)).clip(-1.5, 1.5)
        starts = centre + offsets @ matrix_power(laplace, 0.5)
        step = min(0.7, 1.4 * size**-0.25)
        warm_up = _TUNE_STEP.format(acceptance) if acceptance else _NO_WARM_UP
        draws, skip = np.empty((CHAINS, 0, size)), BURN_IN
        for length in RUNS:
            options = f"num_samples={skip + length} {warm_up} algorithm=hmc stepsize={step}"
            options += " engine=nuts max_depth=8"
            seed = int(rng.integers(2**31))
            run = program.sample(file, starts, (metric + metric.T) / 2, options, seed)[:, skip:]
            draws = np.concatenate([draws, run[..., _THETA:]], axis=1)
            draws[..., widths] = np.abs(draws[..., widths])
            diagnostics = diagnose(draws, data["N"], int(run[..., _DIVERGENT].sum()))
            if converged(diagnostics):
                draws[..., widths] = 2 * np.log(draws[..., widths])
                return draws.reshape(-1, size), diagnostics
            log.debug("%s; running longer.", _describe(diagnostics))
            hopeful = diagnostics.min_ess * sum(RUNS) >= MIN_ESS * draws.shape[1]
            if diagnostics.min_ess < MIN_ESS or diagnostics.divergences:
                metric = (np.cov(draws.reshape(-1, size).T) + laplace) / 2
            if diagnostics.divergences or not hopeful:
                break
            step = float(np.median(run[:, -1, _STEP]))
            starts, skip, warm_up = draws[:, -1], 0, _NO_WARM_UP
    raise FitError(
        f"The chains did not converge, even in longer runs: {_describe(diagnostics)}. The data may "
        "not constrain the model: fit fewer variables, turn the outlier term off, or check that "
        "the errors are not overstated."
    )


def _describe(diagnostics: Diagnostics) -> str:
    return (
        f"R-hat is {diagnostics.max_rhat} (limit {MAX_RHAT}), the bulk ESS is "
        f"{diagnostics.min_ess:.0f} (limit {MIN_ESS}) and {diagnostics.divergences} draws diverged"
    )
