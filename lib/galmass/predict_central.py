"""The total and dark mass inside a galaxy's half-mass radius, from the book's stored estimators."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from galmass.errors import InputError, listed
from galmass.mela.calibrated import Calibrated
from galmass.mela.predictor import Predictor, with_intervals
from galmass.store.record import load

#: The inputs, and what the estimators call them. The last two become logarithms.
REQUIRED = {"r": "r", "log_mstar": "log_mstar", "r_half": "log_r_half", "sigma": "log_sigma"}
POSITIVE = ["r_half", "sigma"]
ERRORS = [f"{name}_err" for name in REQUIRED]
CORRELATIONS = {
    f"corr_{a}_{b}": f"corr_{REQUIRED[a]}_{REQUIRED[b]}" for a, b in permutations(REQUIRED, 2)
}
#: Any other population is outside the domain.
EARLY_OR_UNKNOWN = r"(?i)\s*(q|quiescent|)\s*"


def predict_central(
    galaxies: pd.DataFrame | Mapping[str, ArrayLike],
    *,
    observed: bool = True,
    method: str = "calibrated",
) -> pd.DataFrame:
    """Predict `log_mtot` and `log_mdm` inside r_half, in log10 Msun; see docs/predict.md.

    The inputs are `r` and optionally `g` in absolute AB magnitudes, `log_mstar`, `r_half` (3D, in
    kpc) and `sigma` (km/s), with any errors as `sigma_err` and the like. Each mass comes with a 68%
    interval, `_lo` to `_hi`. A row with a missing input gets empty results.

    `method="paper"` gives the forest. So does `observed=False`, for simulated galaxies, and then
    with the simulation's own narrower intervals.

    >>> masses = predict_central({"r": -21.5, "log_mstar": 10.7, "r_half": 4.0, "sigma": 170.0})
    >>> float(masses["log_mtot"].round(1)[0])
    10.7
    """
    if method not in ("calibrated", "paper"):
        raise InputError(f"The method must be calibrated or paper; got {method!r}.")
    forest = method == "paper" or not observed
    table = _checked(galaxies, ["g"] if forest else ["g", *ERRORS, *CORRELATIONS])
    for name in POSITIVE:
        table[f"log_{name}"] = np.log10(table[name])
        if f"{name}_err" in table:
            table[f"log_{name}_err"] = table[f"{name}_err"] / table[name] / np.log(10)
    if forest:
        predicted = Predictor.from_items(load("compact_forests")).predict(table)
        return with_intervals(predicted, load("extra_scatter") if observed else {})
    if "population" in galaxies:
        try:
            words = pd.Series(galaxies["population"], table.index).astype("category")
        except ValueError as error:
            raise InputError(f"population and sigma must be equally many: {error}") from None
        labels = words.cat.categories
        table["passive"] = ~words.isin(labels[~labels.astype(str).str.fullmatch(EARLY_OR_UNKNOWN)])
    estimator = Calibrated(**load("calibrated_estimator")["estimator"])
    return estimator.predict(table.rename(columns=CORRELATIONS))


def _checked(galaxies: pd.DataFrame | Mapping[str, ArrayLike], optional: list[str]) -> pd.DataFrame:
    """The input columns as floats. Values that no galaxy can have are refused."""
    if missing := [name for name in REQUIRED if name not in galaxies]:
        raise InputError(
            f"Expected the columns {', '.join(REQUIRED)}; missing {', '.join(missing)}."
        )
    columns = {name: galaxies[name] for name in (*optional, *REQUIRED) if name in galaxies}
    try:
        one_galaxy = all(np.ndim(values) == 0 for values in columns.values())
        table = pd.DataFrame(columns, index=[0] if one_galaxy else None).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{', '.join(columns)} must be numbers, equally many: {error}") from None
    for name, values in table.items():
        need, bad = "finite", np.isinf(values)
        if name in POSITIVE:
            need, bad = "finite and positive", bad | (values <= 0)
        elif name in ERRORS:
            need, bad = "finite and not negative", bad | (values < 0)
        elif name in CORRELATIONS:
            need, bad = "from -1 to 1", values.abs() > 1
        if bad.any():
            rows = listed(table.index[bad][:5])
            raise InputError(f"{name} must be {need}, but is not in {bad.sum()} rows, from {rows}.")
    return table
