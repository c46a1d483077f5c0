"""The scores of Wu et al. (eqs. 4 to 7 and the outlier fraction), and their sampling errors."""

import numpy as np
from numpy.typing import ArrayLike

OUTLIER_DEX = 0.3
RESAMPLES = 200


def score(true: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Compare predicted with true log masses.

    `r2` is the usual 1 - sum (pred - true)^2 / sum (true - mean true)^2. `r2_printed` is eq. 4
    as printed, which has the predictions in the denominator. `bias` and `scatter` are the mean
    and standard deviation of predicted - true.
    """
    true, predicted = np.asarray(true), np.asarray(predicted)
    residual = predicted - true
    mse = np.mean(residual**2)
    scores = {
        "r2": 1 - mse / np.var(true),
        "r2_printed": 1 - mse / np.mean((predicted - true.mean()) ** 2),
        "mae": np.mean(np.abs(residual)),
        "mse": mse,
        "rho": np.corrcoef(true, predicted)[0, 1],
        "outliers": np.mean(np.abs(residual) > OUTLIER_DEX),
        "bias": residual.mean(),
        "scatter": residual.std(ddof=1),
    }
    return {name: float(value) for name, value in scores.items()}


def score_with_errors(true: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """The number of galaxies, the scores, and as `<score>_err` their bootstrap errors."""
    true, predicted = np.asarray(true), np.asarray(predicted)
    rng = np.random.default_rng(0)
    resamples = (rng.integers(len(true), size=len(true)) for _ in range(RESAMPLES))
    again = [score(true[rows], predicted[rows]) for rows in resamples]
    scores = score(true, predicted)
    errors = {f"{name}_err": float(np.std([each[name] for each in again])) for name in scores}
    return {"n": len(true)} | scores | errors
