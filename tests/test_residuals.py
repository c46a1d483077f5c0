"""The calculations of the chapters on the proxy and its residuals, against known answers."""

import numpy as np
import pandas as pd
import pytest

from galmass.analysis.relations import PREDICTORS, proxy, trend, with_proxy
from galmass.book import chapter
from galmass.catalogues import mock
from galmass.gaussian.estimate import estimates, tabulate


def points(model, rng, size=200_000):
    return pd.DataFrame(rng.multivariate_normal(model.mean, model.cov, size), columns=model.names)


def regress(y, columns):
    design = columns.assign(constant=1.0)
    slopes = np.linalg.lstsq(design, y)[0]
    return slopes, y - design @ slopes


def test_trends_and_the_budget_match_regressions_on_points():
    residuals, model = chapter("residuals"), chapter("synthetic-survey").truth("quiescent")
    galaxies = points(model, np.random.default_rng(4)).eval("x = r + 2 * s")
    _, delta = regress(galaxies["m"], galaxies[list(PREDICTORS)])
    row = trend(with_proxy(model), "ebv")
    line = np.polyfit(galaxies["ebv"], delta, 1)
    assert (row["slope"], row["intercept"]) == pytest.approx(line, abs=0.015)
    assert row["f_int"] == pytest.approx(delta.corr(galaxies["ebv"]) ** 2, abs=0.007)
    _, left = regress(delta, galaxies[["q", *residuals.STELLAR]])
    steps = residuals.budget(with_proxy(model), residuals.STELLAR)
    assert steps["sigma_unmodelled"] == pytest.approx(left.std(), abs=0.0005)
    assert steps["f_q"] + steps["f_stellar"] == pytest.approx(
        1 - left.var() / delta.var(), abs=0.01
    )


def test_a_missed_covariance_acts_as_noise_that_is_subtracted_wrongly():
    model, rng = (
        mock.truth("quiescent").marginal("m", "c", "r", "s", "nu"),
        np.random.default_rng(5),
    )
    told = np.zeros((5, 5))
    told[:2, :2] = [[0.01, 0.001], [0.001, 0.0025]]
    noise = rng.multivariate_normal([0, 0], [[0.01, 0.003], [0.003, 0.0025]], 200_000)
    measured = points(model, rng) + np.pad(noise, [(0, 0), (0, 3)])
    cov = measured.cov().to_numpy() - told
    colour_term = np.linalg.solve(cov[1:, 1:], cov[1:, 0])[0]
    draws = type(model)(model.names, model.mean[None], model.cov[None])
    wrong = chapter("stellar-mass-proxy").with_missed_covariance(draws, 0.002)
    assert proxy(wrong)["a3"] == pytest.approx(colour_term, abs=0.04)
    assert colour_term > proxy(model)["a3"] + 0.5


def test_mass_that_follows_the_circularised_radius_leaves_no_excess():
    model = mock.truth("quiescent").marginal("r", "s", "nu", "c")
    model = model.with_linear("log_q", {"r": 0.1}, noise_variance=0.03)
    model = model.with_linear("m", {"r": 0.8, "log_q": 0.4, "s": 1.5}, noise_variance=0.01)
    assert chapter("residuals").slope_with_q(model) == pytest.approx({"b_q": 0.4, "excess": 0})


def test_dust_tracers_keep_non_detections_but_the_infrared_excess_does_not():
    fluxes = {"K": 2.0, "W3": [0.2, 0.0], "250": [600.0, 0.0], "NUV": 0.6}
    errors = {"W3_err": 0.02, "250_err": 6.0, "NUV_err": 0.0}
    dust = chapter("residuals").with_dust(pd.DataFrame(fluxes | errors).add_prefix("flux_"))
    assert list(dust["warm"]) == pytest.approx([np.arcsinh(1), 0])
    assert list(dust["cold_err"]) == pytest.approx([0.01, 1], rel=1e-3)
    assert list(dust["irx"]) == pytest.approx([3, np.nan], nan_ok=True)


def test_summaries_survive_their_table():
    found = estimates(tabulate({"a": {"x": [1.0, 2.0, 3.0], "y": 5.0}, "b": {"x": [0.0, 4.0]}}))
    assert (found["a"]["x"].value, found["a"]["y"], found["b"]["x"].error) == (2, (5, 0, 5, 5), 2)
