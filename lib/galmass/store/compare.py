"""Whether a recomputed result agrees with the stored one. No limit comes from the stored one."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from galmass.gaussian.posterior import Fit

#: Monte Carlo errors by which a quantile may move. Over the book's few thousand comparisons a
#: false alarm then has a chance of well under 1%.
SIGMAS = 5.5
QUANTILES = np.array([0.16, 0.5, 0.84])
#: The relative change that rounding, or another machine's arithmetic, may cause.
ROUNDING = 1e-5
#: Between two samples with nearly the same rows: the errors by which a score or a count may move,
#: and the share of its column's largest value by which anything else may.
NEAR_ERRORS, NEAR_SHARE = 3, 0.05

Leaves = dict[str, Fit | np.ndarray]


def leaves(value: Any, path: str = "") -> Leaves:
    """Every fit, array, column and number in a result, by its ``item.column``."""
    if isinstance(value, list) and any(isinstance(x, dict | list) for x in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict | pd.DataFrame):
        return {path or "result": value if isinstance(value, Fit) else np.asarray(value)}
    parts = (leaves(x, f"{path}.{name}".lstrip(".")) for name, x in value.items())
    return {name: leaf for part in parts for name, leaf in part.items()}


def is_numeric(leaf: Any) -> bool:
    """Whether a leaf holds numbers, and not a fit, words or flags."""
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fiu"


def allowance(
    path: str, new: Leaves, tolerance: Mapping[str, Any], within_errors: float, near: bool = False
) -> np.ndarray:
    """How far each number of one leaf may lie from the recomputed one."""
    size = np.nan_to_num(np.abs(np.asarray(new[path], float)), posinf=0)
    patterns = (p for p in tolerance if fnmatchcase(path, p) or fnmatchcase(f"result.{path}", p))
    given = np.asarray(tolerance.get(path, tolerance.get(next(patterns, ""), 0.0)))
    if given.shape not in ((), size.shape):
        given = given.max()
    error = new.get(re.sub(r"_(err|low|high)$", "", path) + "_err")
    errors = np.nan_to_num(np.asarray(error, float), posinf=0) if is_numeric(error) else None
    allowed = given + ROUNDING * size + 1e-9
    if errors is not None:
        return allowed + errors * (within_errors + near * NEAR_ERRORS)
    if near:
        counts = np.asarray(new[path]).dtype.kind in "iu"
        allowed += NEAR_SHARE * size.max(initial=0) + counts * NEAR_ERRORS * np.sqrt(size)
    return allowed


def differences(
    stored: Any,
    recomputed: Any,
    tolerance: Mapping[str, Any],
    within_errors: float = 0.0,
    *,
    near: bool = False,
) -> list[str]:
    """One line for each leaf that differs. With ``near``, the galaxies were not quite the same."""
    old, new = leaves(stored), leaves(recomputed)
    found = [f"{path} is in only one of the two" for path in sorted(old.keys() ^ new.keys())]
    for path in (path for path in new if path in old):
        was, now = old[path], new[path]
        if isinstance(was, Fit) and isinstance(now, Fit):
            found += _compare_fits(path, was, now, near)
        elif isinstance(was, Fit) or isinstance(now, Fit) or was.shape != now.shape:
            found.append(f"{path} has another shape")
        elif is_numeric(was) and is_numeric(now):
            allowed = allowance(path, new, tolerance, within_errors, near)
            far = ~np.isclose(was, now, rtol=0, atol=allowed, equal_nan=True)
            if near and (np.isnan(was) | np.isnan(now)).mean() < 0.5:
                far &= np.isnan(was) == np.isnan(now)  # a sparse bin may be empty in one alone
            if far.any():
                a, b, limit = (np.asarray(x)[far].flat[0] for x in (now, was, allowed))
                found.append(f"{path} is {a:.5g}, not {b:.5g} (tolerance {limit:.2g})")
        elif not pd.Series(was.ravel()).equals(pd.Series(now.ravel())):
            found.append(f"{path} has changed")
    return found


def share_allowed(new: Fit) -> np.ndarray:
    """The share of all draws that may lie between the two fits' values of each of QUANTILES.

    NUTS draws of a quantile are worth about half as many independent ones, at best. The stored fit
    is taken to have half the effective draws of the new one, whatever it says of itself.
    """
    effective = min(new.diagnostics.min_ess, new.diagnostics.draws / 2)
    return SIGMAS * np.sqrt(QUANTILES * (1 - QUANTILES) * (1 + 2) / effective)


def _compare_fits(path: str, old: Fit, new: Fit, near: bool) -> Iterator[str]:
    same_rows = near or old.diagnostics.rows == new.diagnostics.rows
    draws = [old.gaussian.mean, old.gaussian.cov, old.outlier_fraction, old.outlier_scale]
    draws += [] if old.outlier_slope is None else [old.outlier_slope]
    if (old.gaussian.names, old.outliers) != (new.gaussian.names, new.outliers) or not same_rows:
        yield f"{path} is a fit to other variables or rows, or with other outliers"
    elif not all(np.isfinite(x).all() for x in draws) or (np.linalg.det(draws[1]) <= 0).any():
        yield f"{path} has stored draws that are not numbers, or are no covariance"
    else:
        quantities, allowed = _quantities(new), share_allowed(new) * (1 + near)
        for name, before in _quantities(old).items():
            after = quantities[name]
            points = np.quantile(np.concatenate([before, after]), QUANTILES)
            shift = (after[:, None] <= points).mean(0) - (before[:, None] <= points).mean(0)
            if (worst := np.max(np.abs(shift) / allowed)) > 1:
                yield (
                    f"{path}: {name} is {np.median(after):.4f} ± {after.std():.4f}, not "
                    f"{np.median(before):.4f} ± {before.std():.4f} "
                    f"({worst * SIGMAS:.0f} Monte Carlo errors)"
                )


def _quantities(fit: Fit) -> dict[str, np.ndarray]:
    """Means, widths, correlations, scatters at fixed all else, and the outlier term."""
    gaussian, names = fit.gaussian, fit.gaussian.names
    precision = np.linalg.inv(gaussian.cov)
    quantities = {
        "the outlier fraction": fit.outlier_fraction,
        "the outlier scale": fit.outlier_scale,
    } | ({} if fit.outlier_slope is None else {"the outliers' slope": fit.outlier_slope})
    for i, a in enumerate(names):
        quantities[f"the mean of {a}"] = gaussian.mean_of(a)
        quantities[f"the width of {a}"] = gaussian.sd(a)
        quantities[f"the scatter of {a}"] = precision[:, i, i] ** -0.5
        quantities |= {
            f"the correlation of {a} and {b}": gaussian.correlation(a, b) for b in names[:i]
        }
    return quantities
