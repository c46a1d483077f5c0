"""The papers' own kinds of panel, each of which two or more chapters draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from galmass.gaussian.distribution import Gaussian
from galmass.gaussian.estimate import Estimate
from galmass.mela.scores import OUTLIER_DEX
from galmass.plots import elements
from galmass.plots.binned import draw_binned
from galmass.plots.labels import LABELS
from galmass.plots.style import BLACK, COLOURS, GREEN, GREY, MARKERS, subplots

LINES = {"odr": "--", "ols": "-."}
RESIDUAL_KEY = """Contours hold half, four fifths and 95% of the quiescent (orange, shaded) and
star-forming galaxies (blue); markers are medians, with 16th and 84th percentiles. The lines
and the correlations ρ describe the population before errors and cuts."""


def ellipse_and_lines(ax: Axes, pair: Gaussian, x: str, y: str, *, color: str) -> None:
    """A Gaussian's 3-sigma ellipse, with its ODR (dashed) and OLS (dash-dotted) lines."""
    elements.gaussian_ellipse(ax, pair, x, y, color=color, linewidth=1.2)
    for method, dashes in LINES.items():
        elements.relation_line(ax, pair, x, y, method=method, color=color, ls=dashes, lw=1)


def trends_figure(
    trends: Mapping[str, Mapping[str, Gaussian]],
    binned: Mapping[str, Mapping[str, Any]],
    *,
    height: float = 3.9,
) -> Figure:
    """Figure 4: a row for each population, and a panel of the mass ratio against each driver."""
    figure, axes = subplots(len(trends), 4, height=height, sharex="col", sharey=True)
    for row, (population, drivers) in zip(axes, trends.items(), strict=True):
        row[0].set_ylabel(f"{population.capitalize()}\n{LABELS['ratio']}")
        style: dict[str, Any] = {"color": COLOURS[population], "marker": MARKERS[population]}
        for ax, (name, pair) in zip(row, drivers.items(), strict=True):
            draw_binned(ax, binned[population], name, **style)
            ellipse_and_lines(ax, pair, name, "ratio", color=GREEN)
            for line in ax.lines[-len(LINES) :]:  # stop short of the numbers
                line.set_clip_path(Rectangle((0, 0), 1, 0.76, transform=ax.transAxes))
            ols, odr = pair.ols("ratio", name).slope, pair.odr("ratio", name).slope
            texts = [f"$a$ = {np.median(ols):z.2f} ± {ols.std():.2f}"]
            texts += [rf"$\rho$ = {np.median(pair.correlation('ratio', name)):z.2f}"]
            if name != "c":  # an orthogonal slope between magnitudes and dex means nothing
                texts[1] += rf",  $a^\perp$ = {np.median(odr):z.2f}"
            for place, text in enumerate(texts):
                elements.note(ax, text.replace("-", "−"), "upper center", row=place)
            ax.xaxis.set_major_locator(MaxNLocator(4))
    for ax, name in zip(axes[-1], drivers, strict=True):
        ax.set_xlabel(LABELS[name])
    centres = [t.average().mean_of("ratio") for by in trends.values() for t in by.values()]
    axes[0, 0].set_ylim(min(centres) - 0.7, max(centres) + 1.1)
    return figure


def residual_panel(
    ax: Axes,
    panel: str,
    binned: Mapping[str, Mapping[str, Any]],
    trends: Mapping[str, Mapping[str, Mapping[str, Estimate]]],
) -> None:
    """Figures 6 to 8: each population's residuals, and its line if ``trends`` has this panel."""
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    for row, (population, seen) in enumerate(binned.items()):
        if panel not in seen["panels"]:
            continue
        colour = COLOURS[population]
        draw_binned(ax, seen, panel, color=colour, marker=MARKERS[population], filled=row == 0)
        if trend := trends[population].get(panel):
            edges = seen["edges"][seen["panels"].index(panel), 0]
            span = np.quantile(edges, [0.1, 0.9])
            ax.plot(span, trend["intercept"].value + trend["slope"].value * span, color=colour)
            rho = f"ρ = {trend['rho'].value:z.2f} ± {trend['rho'].error:.2f}"
            elements.note(ax, rho.replace("-", "−"), "lower left", row=1 - row, color=colour)
    ax.set(xlabel=LABELS.get(panel), ylim=(-0.65, 0.55))
    ax.locator_params(nbins=4)


def drawn_medians(binned: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """The medians of each population's panels, as one table."""
    return pd.concat(seen["medians"].assign(population=name) for name, seen in binned.items())


def one_to_one(
    ax: Axes, counts: np.ndarray, edges: np.ndarray, scores: Mapping[str, float], color: str
) -> None:
    """Binned predicted against true log mass, the lines of equality and outliers, and scores."""
    elements.density(ax, counts, edges, edges, color=color)
    ends = edges[[0, -1]]
    for offset, line in ((0, "-"), (OUTLIER_DEX, ":"), (-OUTLIER_DEX, ":")):
        ax.plot(ends, ends + offset, color=BLACK, linestyle=line, linewidth=0.5)
    upper = "R² {r2:.3f}\nρ {rho:.3f}".format_map(scores)
    lower = "MAE {mae:.3f}\nMSE {mse:.4f}\nOutliers {outliers:.1%}".format_map(scores)
    ax.text(0.05, 0.95, upper, va="top", fontsize=7.5, transform=ax.transAxes)
    ax.text(0.96, 0.05, lower, ha="right", fontsize=7.5, transform=ax.transAxes)
    ticks = np.arange(np.ceil(ends[0]), ends[1])
    ax.set(xlim=ends, ylim=ends, xticks=ticks, yticks=ticks)
