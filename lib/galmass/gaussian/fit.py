"""Fit a Gaussian population to a sample (Dogruel et al. 2023, Section 3 and Appendix B)."""

from typing import Any

import numpy as np

from galmass.gaussian import nuts
from galmass.gaussian.checks import check, check_options
from galmass.gaussian.design import Design
from galmass.gaussian.distribution import Gaussian
from galmass.gaussian.grid import interpolation
from galmass.gaussian.mode import Mode, curvature, first_guess, matrix_power, polish
from galmass.gaussian.posterior import Diagnostics, Fit
from galmass.gaussian.program import Program, running
from galmass.gaussian.sample import Cut, Sample

LAPLACE_DRAWS = 1000
#: A table with more rows than this gets Laplace errors even without ``quick``.
MAX_NUTS_ROWS = 50_000
#: A variance whose logarithm is less certain than this is within three errors of zero.
UNRESOLVED = 1 / 3
#: A cut this many standard deviations beyond the population's mean leaves only its far tail.
DEEP = 1.5
#: Orders of interpolation to try, and the error in the log posterior that each must keep under.
ORDERS, INTERPOLATION_ERROR = (3, 4, 6, 9), 0.01


def fit(sample: Sample, *, outliers: str = "mixture", quick: bool = False, seed: int = 1) -> Fit:
    """Draw from the posterior of the population's mean and covariance.

    ``outliers`` is "mixture" (a normalised mixture with a component k times as broad), "relation"
    (outliers from the relation of the first variable on the others), "none", or "printed" (eq. B9
    as the paper prints it, with raw weights). ``quick`` gives the Laplace approximation in place
    of NUTS. With unequal weights the draws carry a sandwich correction, except under "printed".

    Raises InputError if the sample cannot be fitted, and FitError if the fit cannot be trusted.
    """
    check_options(sample.names, [cut.name for cut in sample.cuts], outliers=outliers, seed=seed)
    check(sample, outliers)
    design, rng = Design(sample, outliers), np.random.default_rng(seed)
    weighted = outliers != "printed" and np.ptp(sample.weights[sample.weights > 0]) > 0
    with running() as program:
        guess = first_guess(program, design, None if outliers == "printed" else ORDERS[0])
        order = _interpolation_order(program, design, guess)
        mode = polish(program, design, order, guess)
        vague = _vague(design, mode)
        if quick or len(sample) > MAX_NUTS_ROWS:
            draws = _laplace_draws(mode, rng)
            diagnostics = Diagnostics("laplace", len(sample), len(draws), len(draws), None, 0)
        else:
            # A cut leaves its own variance free to be large, and only errors let one vanish.
            hidden = set(vague) - {cut.name for cut in sample.cuts}
            data = design.data(slice(None), order)
            data["as_widths"] = [int(name in hidden) for name in design.quantities]
            draws, diagnostics = nuts.sample(program, data, mode, rng, gaussian=not vague)
        probability = _outlier_probability(program, design, draws)
        if weighted:
            centre = draws.mean(axis=0)
            draws = centre + (draws - centre) @ _sandwich_stretch(program, design, mode).T
        found = populations(program, design, draws)
    gaussian = found["gaussian"]
    deep = [cut.name for cut in sample.cuts if cut.name in vague and _depth(gaussian, cut) > DEEP]
    return Fit(
        **found,
        diagnostics=diagnostics,
        outlier_probability=probability,
        unresolved=_unresolved(design, gaussian),
        unreliable=tuple(dict.fromkeys([*deep, *(_undersampled(design) if weighted else ())])),
    )


def populations(program: Program, design: Design, draws: np.ndarray) -> dict[str, Any]:
    """Each draw's Gaussian and outliers, under the names that they have in a Fit."""
    size = len(design.names)
    flat = program.report([design.prior_data()], "populations", draws)[0].reshape(-1, len(draws)).T
    means, covs, bad, fraction = np.split(flat, np.cumsum([size, size**2, size]), axis=1)
    covs = covs.reshape(-1, size, size)
    variance, bad_variance, slope = covs[:, -1, -1], bad[:, -1], None
    if design.outliers == "relation":
        residual, slope = 1 / np.linalg.inv(covs)[:, -1, -1], draws[:, -1]
        variance, bad_variance = residual, bad_variance - slope**2 * (variance - residual)
    return {
        "gaussian": design.gaussian(means, covs),
        "outliers": design.outliers,
        "outlier_fraction": fraction[:, 0],
        "outlier_scale": np.sqrt(bad_variance / variance),
        "outlier_slope": slope,
    }


def _interpolation_order(program: Program, design: Design, guess: Mode) -> int | None:
    """The lowest order that matches the exact integral around the mode; None if none does."""
    if design.outliers == "printed" or not design.sample.cuts:
        return None
    rows = design.rough_rows
    spread = matrix_power(guess.cov, 0.5)
    points = guess.theta + np.vstack([0 * guess.theta, _signs(len(spread)) @ spread])
    errors = design.data(rows, None)["nodes"]

    def log_fractions(nodes: np.ndarray) -> np.ndarray:
        data = design.prior_data() | {"G": len(nodes), "nodes": nodes, "node_weights": nodes[:, 0]}
        return program.report([data], "log_fractions", points)[0].reshape(-1, len(points))

    exact = log_fractions(errors)
    for order in ORDERS:
        nodes, basis = interpolation(errors, order)
        misses = basis @ log_fractions(nodes) - exact
        total = design.weights[rows] @ misses * design.weights.sum() / design.weights[rows].sum()
        if np.ptp(total) < INTERPOLATION_ERROR and np.abs(misses).max() < INTERPOLATION_ERROR:
            return order
    return None


def _signs(size: int) -> np.ndarray:
    """Four fixed directions, each one standard deviation long in every parameter."""
    half = np.random.default_rng(0).choice([-1.0, 1.0], (2, size))
    return np.vstack([half, -half])


def _laplace_draws(mode: Mode, rng: np.random.Generator) -> np.ndarray:
    """Mirrored, whitened draws, whose mean and covariance are exactly those of the mode."""
    half = rng.standard_normal((LAPLACE_DRAWS // 2, len(mode.theta)))
    half = half @ matrix_power(half.T @ half / len(half), -0.5)
    return mode.theta + np.vstack([half, -half]) @ matrix_power(mode.cov, 0.5)


def _sandwich_stretch(program: Program, design: Design, mode: Mode) -> np.ndarray:
    """The matrix that takes draws of covariance C to the sandwich covariance C (J + prior) C.

    J is the sum over galaxies of their weighted scores' outer products. Everything is worked out
    in coordinates where C is the identity. Few rows may dominate J, which makes it uncertain
    itself, so intervals are widened to those of Student's t with that many degrees of freedom.
    """
    root, step = matrix_power(mode.cov, 0.5), 1e-4
    points = mode.theta + np.vstack([0 * mode.theta, step * root])
    shards = (design.data(rows, None) for rows in design.shards())
    products = program.report(shards, "change_products", points)
    scores = np.sum(products, axis=0).reshape(len(points), -1)[1:, 1:] / step**2
    _, prior = curvature(program, [program.write(design.prior_data())], mode.theta, step * root)
    squares = design.weights[design.weights > 0] ** 2
    student = 1 + 1.5 * (squares @ squares / squares.sum() ** 2 - 1 / len(squares))
    return student * root @ matrix_power(scores + root @ prior @ root, 0.5) @ np.linalg.inv(root)


def _vague(design: Design, mode: Mode) -> list[str]:
    """Quantities whose residual variance is poorly known, and not merely for want of rows."""
    widths = np.sqrt(np.diag(mode.cov))[design.log_variances]
    limit = max(UNRESOLVED, 1.5 * np.sqrt(2 / design.weights.sum()))
    return [name for name, x in zip(design.quantities, widths, strict=True) if x > limit]


def _depth(gaussian: Gaussian, cut: Cut) -> float:
    """How far the population's mean lies outside the cut, in standard deviations."""
    population = gaussian.with_linear("", cut.coefficients)
    mean = population.mean_of("")
    return float(np.median(np.maximum(cut.lower - mean, mean - cut.upper) / population.sd("")))


def _unresolved(design: Design, gaussian: Gaussian) -> tuple[str, ...]:
    """Variables whose errors hide a residual variance: the first's, or another's at fixed others.

    That variance must be poorly known, and under three times the least that such errors could show.
    If the variable itself is exact, the one whose errors do most to hide it is named.
    """
    part, names = design.sample.take(design.rough_rows), []
    errors = part.error_covariance()[:, design.columns][:, :, design.columns]
    factors = np.linalg.cholesky(gaussian.marginal(*design.names).cov)
    variances = np.diagonal(factors, axis1=1, axis2=2) ** 2
    residuals = np.median(np.linalg.inv(factors) * np.sqrt(variances)[:, :, None], axis=0)
    for a, row in enumerate(residuals):
        known = ~np.isnan(part.values[:, design.columns[a]])
        if not known.any() or np.log(variances[:, a]).std() < UNRESOLVED:
            continue
        least = np.median(errors[known] @ row @ row) * np.sqrt(
            2 / design.weights.sum() / known.mean()
        )
        if np.median(variances[:, a]) < 3 * least:
            shares = row**2 * np.diag(errors[known].mean(axis=0))
            names.append(design.names[a if shares[a] else shares.argmax()])
    return tuple(dict.fromkeys(names))


def _undersampled(design: Design) -> list[str]:
    """Variables that the weights move so far that the sample barely reaches the weighted tail.

    If they move a Gaussian by d standard deviations, the error of its width comes from rows some
    2 d + 2 out, and N rows reach only about sqrt(2 ln N). They cannot know that error.
    """
    names = []
    for name, values in zip(design.sample.names, design.sample.values.T, strict=True):
        x = values[used := ~np.isnan(values) & (design.weights > 0)]
        shift = abs(np.average(x, weights=design.weights[used]) - x.mean()) / x.std()
        if shift > max(0.5, np.sqrt(np.log(len(x)) / 2) - 1):
            names.append(name)
    return names


def _outlier_probability(program: Program, design: Design, draws: np.ndarray) -> np.ndarray:
    probability, shards = np.zeros(len(design.sample)), design.shards()
    if design.outliers == "none":
        return probability
    # The more rows, the narrower the posterior, and the fewer draws the average needs.
    points = draws[:: len(draws) // int(np.clip(100_000 // len(probability), 2, 50))]
    order = None if design.outliers == "printed" else 1
    data = (design.data(rows, order) for rows in shards)
    for rows, part in zip(shards, program.report(data, "outlier_probability", points), strict=True):
        probability[rows] = part.clip(0, 1)
    return probability
