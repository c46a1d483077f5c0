"""Counts and running medians in bins: what a figure needs, with nothing about any one galaxy."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from galmass.analysis.propagation import error_matrices

Values = np.ndarray | pd.Series


def binned_percentiles(x: Values, y: Values, *, bins: int = 7, fewest: int = 15) -> pd.DataFrame:
    """The median of y, with its 16th and 84th percentiles, in equal bins of x.

    Columns: x (the bin's median), low, median, high, count. Bins under ``fewest`` are left out.
    """
    points = pd.DataFrame({"x": np.asarray(x), "y": np.asarray(y)}).dropna()
    first, last = points["x"].quantile([0.005, 0.995])
    edges = np.unique(np.linspace(first, last, bins + 1))
    groups = points.groupby(pd.cut(points["x"], edges.tolist(), include_lowest=True))
    levels = {"low": 0.16, "median": 0.5, "high": 0.84}
    spread = {name: groups["y"].quantile(level) for name, level in levels.items()}
    table = pd.DataFrame({"x": groups["x"].median(), **spread, "count": groups.size()})
    return table[table["count"] >= fewest].reset_index(drop=True)


def bin_edges(values: Values, bins: int) -> np.ndarray:
    """Equal bins over the central 99 per cent of the values, and a fifth more on each side."""
    low, high = np.nanpercentile(np.asarray(values, dtype=float), [0.5, 99.5])
    margin = (high - low) / 5 or 0.5
    return np.linspace(low - margin, high + margin, bins + 1)


def bin_panels(
    panels: Mapping[str, tuple[Values, Values]], *, bins: int = 36, medians: int = 7
) -> dict[str, Any]:
    """Bin the (x, y) points of each named panel, for ``galmass.plots.binned.draw_binned``.

    Returns items that can be stored: ``panels`` (the names), ``counts`` (panel, x, y), ``edges``
    (panel, axis, edge), and ``medians``, the ``binned_percentiles`` with a column ``panel``.
    """
    counts, edges, running = [], [], []
    for name, (x, y) in panels.items():
        edges.append([bin_edges(x, bins), bin_edges(y, bins)])
        counts.append(np.histogram2d(x, y, edges[-1])[0].astype(int))
        running.append(binned_percentiles(x, y, bins=medians).assign(panel=name))
    return {
        "panels": list(panels),
        "counts": np.array(counts),
        "edges": np.array(edges),
        "medians": pd.concat(running, ignore_index=True),
    }


def bin_pairs(table: pd.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    """``bin_panels`` of each pair "x y" of these columns, for ``plots.binned.binned_corner``.

    ``errors`` is the median of the galaxies' error matrices.
    """
    panels = {f"{x} {y}": (table[x], table[y]) for x, y in permutations(names, 2)}
    errors = np.nanmedian(error_matrices(table, names), axis=0)
    return bin_panels(panels, bins=26, medians=4) | {"names": list(names), "errors": errors}
