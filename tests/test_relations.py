"""Properties of the named Gaussian, and the tables that the mock's truth implies."""

import numpy as np
import pytest
from astropy import constants

from galmass.analysis import masses, relations
from galmass.catalogues import mock
from galmass.errors import InputError
from galmass.gaussian.distribution import Gaussian


@pytest.fixture(params=range(20))
def gaussian(request):
    """Five draws of a random Gaussian in a, b, c and d."""
    rng = np.random.default_rng(request.param)
    factors = rng.normal(size=(5, 4, 6)) * rng.lognormal(size=(4, 1))
    return Gaussian(tuple("abcd"), rng.normal(0, 10, (5, 4)), factors @ factors.swapaxes(1, 2))


def test_ols_and_odr_obey_their_identities(gaussian):
    forward, inverse = gaussian.ols("a", "b").slope, gaussian.ols("b", "a").slope
    np.testing.assert_allclose(forward * inverse, gaussian.correlation("a", "b") ** 2)
    one, other = gaussian.odr("a", "b"), gaussian.odr("b", "a")
    np.testing.assert_allclose(one.slope * other.slope, 1)
    np.testing.assert_allclose(one.scatter, other.scatter)
    assert (np.abs(forward) <= np.abs(one.slope)).all()
    assert (np.abs(one.slope) <= np.abs(1 / inverse)).all()


def test_ols_residual_is_centred_and_uncorrelated_with_its_predictors(gaussian):
    plane = gaussian.ols("c", "d", "a")
    minus = {name: -slope for name, slope in plane.slopes.items()}
    wide = gaussian.with_linear("e", {"c": 1, **minus}, -plane.intercept)
    for zero in wide.mean_of("e"), wide.correlation("e", "d"), wide.correlation("e", "a"):
        np.testing.assert_allclose(zero, 0, atol=1e-9)
    np.testing.assert_allclose(wide.sd("e"), plane.scatter)


def test_conditioning_agrees_with_regression_and_with_the_precision_matrix(gaussian):
    plane = gaussian.ols("a", "b", "c", "d")
    at = {"d": 1.0, "b": -2.0, "c": 0.5}
    expected = plane.intercept + sum(plane.slopes[name] * value for name, value in at.items())
    np.testing.assert_allclose(gaussian.conditional(at=at).mean_of("a"), expected)
    np.testing.assert_allclose(
        gaussian.conditional("d", "c").ols("a", "b").slope, plane.slopes["b"]
    )
    p = np.linalg.inv(gaussian.cov)
    partial = -p[:, 0, 1] / np.sqrt(p[:, 0, 0] * p[:, 1, 1])
    np.testing.assert_allclose(gaussian.correlation("a", "b", given=["c", "d"]), partial)


def test_the_order_of_variables_does_not_matter(gaussian):
    ours, theirs = (g.odr("b", "a", "d") for g in (gaussian, gaussian.marginal(*"dcba")))
    np.testing.assert_allclose(ours.slopes["d"], theirs.slopes["d"])
    np.testing.assert_allclose(ours.intercept, theirs.intercept)


def test_a_square_has_its_known_moments(gaussian):
    wide = gaussian.with_function("e", "a", np.square)
    mean, variance = gaussian.mean_of("a"), gaussian.sd("a") ** 2
    np.testing.assert_allclose(wide.mean_of("e"), mean**2 + variance)
    np.testing.assert_allclose(wide.sd("e") ** 2, 4 * mean**2 * variance + 2 * variance**2)
    np.testing.assert_allclose(wide.covariance("e", "b"), 2 * mean * gaussian.covariance("a", "b"))


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="No variable 'mass'; there are r, s"):
        mock.truth("quiescent").sd("mass")


@pytest.mark.parametrize("population", masses.POPULATIONS)
def test_the_truth_gives_its_implied_tables(population):
    truth, short = mock.truth(population), masses.POPULATIONS[population]
    ours = {f"dogruel.t2.simple.{short}.{key}": x for key, x in relations.proxy(truth).items()}
    for table, k in relations.TABLE_FACTORS.items():
        for block, entries in relations.mass_relation(truth, k=k).items():
            ours |= {f"dogruel.{table}.{block}.{short}.{key}": x for key, x in entries.items()}
    # Quadrature across the kink of Table 4's k(n), at n = 10, is good to the fifth decimal.
    assert ours == pytest.approx(mock.calibration(population)["implied_tables"], abs=5e-5)


def test_dynamical_mass_of_a_known_galaxy():
    gravity = constants.G.to_value("kpc km2 / (s2 Msun)")
    assert gravity == pytest.approx(masses.G, rel=1e-8)
    r, s, nu = np.log10([2.5, 170, 4])

    def mass(**options):
        return 10 ** masses.log_dynamical_mass(r, s, nu, **options)

    assert mass(h=0.7, k="homology") == pytest.approx(5 * 170**2 * 2.5 / 0.7 / gravity)
    assert mass(h=1) / mass(h=1, k="homology") == pytest.approx(4.652 / 5, abs=1e-3)
    assert mass(h=1, k="cappellari") / mass(h=1, k="homology") == pytest.approx(5.9316 / 5)
    assert masses.k_axis_ratio(1.0) == pytest.approx(1.25**2)
