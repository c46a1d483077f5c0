"""Galaxies drawn from binned counts, so that no figure needs a row of a real catalogue."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from galmass.gaussian.distribution import Gaussian
from galmass.plots import corner, elements

#: The shares of the galaxies that the contours hold, from the outside in.
SHARES = (0.95, 0.8, 0.5)


def smoothed(counts: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A kernel density from counts (x, y) in bins with these edges (2, bins + 1).

    Returns the grid's coordinates (2, points) and the density (x, y) on it. The kernel has the
    shape of the counts' covariance and a width by Scott's rule, but at least most of a bin.
    """
    cells = np.indices(counts.shape).reshape(2, -1)
    cov = np.cov(cells, fweights=counts.ravel().astype(int), ddof=0)
    kernel = 0.7 * cov / counts.sum() ** (1 / 3) + 0.4 * np.eye(2)
    size = 2 * len(counts)  # padded, so that nothing wraps around
    waves = 2 * np.pi * np.array(np.meshgrid(*[np.fft.fftfreq(size)] * 2, indexing="ij"))
    damping = np.exp(-0.5 * np.einsum("aij,ab,bij->ij", waves, kernel, waves))
    density = np.fft.ifft2(np.fft.fft2(counts, (size, size)) * damping).real
    return (edges[:, 1:] + edges[:, :-1]) / 2, density[: len(counts), : len(counts)].clip(0)


def contours(
    ax: Axes,
    counts: np.ndarray,
    edges: np.ndarray,
    *,
    color: str,
    filled: bool = True,
    shares: Sequence[float] = SHARES,
    **style: Any,
) -> None:
    """Smooth contours that hold these shares of the counts, shaded or as lines."""
    if not counts.any():
        return
    (x, y), density = smoothed(counts, edges)
    ranked = np.sort(density, axis=None)[::-1]
    levels = np.unique(ranked[np.searchsorted(ranked.cumsum() / ranked.sum(), shares)])
    if filled:
        shades = [to_rgba(color, alpha) for alpha in np.linspace(0.14, 0.5, len(levels))]
        ax.contourf(x, y, density.T, [*levels, 2 * ranked[0]], colors=shades, zorder=1, **style)
    else:
        style = {"linewidths": 0.6} | style
        ax.contour(x, y, density.T, levels, colors=color, **style)


def draw_binned(
    ax: Axes,
    binned: Mapping[str, Any],
    panel: str,
    *,
    color: str,
    marker: str | None = None,
    **style: Any,
) -> None:
    """One panel of ``analysis.binning.bin_panels``: contours and, with a marker, the medians."""
    index = binned["panels"].index(panel)
    contours(ax, binned["counts"][index], binned["edges"][index], color=color, **style)
    if marker:
        medians = binned["medians"]
        elements.medians(ax, medians[medians["panel"] == panel], color=color, marker=marker)


class BinnedLayer(NamedTuple):
    """One population of a corner plot: its ``analysis.binning.bin_pairs``, and how to draw them.

    ``kept`` is the share of the fitted population that passes the cuts: it scales the curves.
    With a ``marker``, the panels show running medians.
    """

    binned: Mapping[str, Any]
    color: str
    gaussian: Gaussian | None = None
    kept: float = 1.0
    marker: str | None = None

    def histogram(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The counts and edges of one variable."""
        binned = self.binned
        rows = [i for i, panel in enumerate(binned["panels"]) if panel.split()[0] == name]
        fullest = max(rows, key=lambda i: binned["counts"][i].sum())
        return binned["counts"][fullest].sum(axis=1), binned["edges"][fullest, 0]


def binned_corner(layers: Sequence[BinnedLayer], labels: Mapping[str, str]) -> Figure:
    """Histograms on the diagonal; the first layer's contours below it, and a second's above it."""
    names = layers[0].binned["names"]
    spans = {}
    for name in names:
        ends = [layer.histogram(name)[1][[0, -1]] for layer in layers]
        fitted = [layer.gaussian.marginal(name).average() for layer in layers if layer.gaussian]
        ends += [one.mean + one.sd(name) * np.array([-3.2, 3.2]) for one in fitted]
        spans[name] = np.min(ends), np.max(ends)
    figure, axes = corner.grid(spans, labels, upper=len(layers) > 1)
    for (x, y), ax in axes.items():
        if x == y:
            _histograms(ax, layers, x)
            continue
        pair = [names.index(x), names.index(y)]
        binned, color, gaussian, _, marker = layers[pair[0] > pair[1]]
        draw_binned(ax, binned, f"{x} {y}", color=color)
        if marker:
            medians = binned["medians"][binned["medians"]["panel"] == f"{x} {y}"]
            elements.medians(ax, medians, color=color, marker=marker, ms=2.2, elinewidth=0.5)
        elements.error_ellipse(ax, binned["errors"][np.ix_(pair, pair)], color="black")
        if gaussian:
            corner.population_pair(ax, gaussian.marginal(x, y), color=color)
    return figure


def _histograms(ax: Axes, layers: Sequence[BinnedLayer], name: str) -> None:
    heights = []
    for row, layer in enumerate(layers):
        drawn = *layer.histogram(name), layer.gaussian and layer.gaussian.marginal(name), layer.kept
        heights.append(corner.histogram(ax, *drawn, color=layer.color, row=row))
    ax.set_ylim(0, max(heights) * (1.1 + 0.25 * sum(bool(x.gaussian) for x in layers)))
