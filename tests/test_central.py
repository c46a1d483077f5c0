"""The calibrated central mass, and `predict_central` with it and with the forest."""

import numpy as np
import pandas as pd
import pytest

import galmass
from galmass.book import chapter
from galmass.catalogues.tng import twin
from galmass.errors import InputError
from galmass.mela.scores import score
from galmass.mela.splits import observe
from galmass.predict_central import predict_central

ORDINARY = {"g": -20.9, "r": -21.7, "log_mstar": 10.8, "r_half": 4.0, "sigma": 190.0}


def one(**changes):
    return predict_central(ORDINARY | changes).iloc[0]


def width(**changes):
    masses = one(**changes)
    return masses["log_mtot_hi"] - masses["log_mtot"]


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(0)
    ranges = {"r": (-27, -10), "log_mstar": (6, 13), "r_half": (0.1, 50), "sigma": (5, 500)}
    galaxies = pd.DataFrame({name: rng.uniform(*ends, 5000) for name, ends in ranges.items()})
    return galaxies.assign(g=galaxies["r"] + rng.choice([0.7, np.nan], 5000))


def invented(size, seed):
    rng = np.random.default_rng(seed)
    means = {"r": -20, "log_mstar": 10, "log_r_half": 0.5, "log_sigma": 2}
    table = pd.DataFrame({name: rng.normal(mean, 0.3, size) for name, mean in means.items()})
    plane = -0.1 * table["r"] + 0.5 * table["log_mstar"] + 0.8 * table["log_r_half"] + 3
    both = plane + 2 * table["log_sigma"] + table["log_r_half"]
    return table, plane, 1 + 0.6 * both + rng.normal(0, 0.1, size)


def test_the_fit_recovers_a_known_law_and_weighs_surveys_equally():
    table, plane, _ = invented(200, 0)
    simulated = table.assign(log_mtot=plane, passive=True, kind="nETG")
    discs = simulated.assign(log_mtot=0.0, passive=False, kind="LTG")
    (large, _, a), (small, _, b) = invented(20000, 1), invented(4000, 2)
    surveys = [large.assign(log_mtot=a + 0.03), small.assign(log_mtot=b - 0.03)]
    calibrate = chapter("central-mass").calibrate
    fitted = calibrate(pd.concat([simulated, discs], ignore_index=True), surveys, 0.05)
    slopes = {"r": -0.06, "log_mstar": 0.3, "log_r_half": 1.08, "log_sigma": 1.2}
    assert {name: fitted.law[name] for name in slopes} == pytest.approx(slopes, abs=0.005)
    masses = fitted.predict(large)
    assert (masses["log_mtot"] - a).mean() == pytest.approx(0, abs=0.003)
    widths = masses["log_mtot_hi"] - masses["log_mtot"]
    np.testing.assert_allclose(widths, np.linalg.norm([0.1, 0.03, 0.05]), atol=0.002)


@pytest.mark.parametrize(("name", "ends"), [("sigma", (20, 400)), ("r_half", (0.5, 30))])
def test_the_mass_rises_with_no_plateau(name, ends):
    values = np.geomspace(*ends, 200)
    masses = predict_central(ORDINARY | {name: values, "sigma_err": 10.0})
    assert (np.diff(masses["log_mtot"]) / np.diff(np.log10(values)) > 0.5).all()


def test_correlated_errors_widen_the_interval_as_monte_carlo_does():
    errors = {"r_err": 0.0, "log_mstar_err": 0.0, "r_half_err": 0.0, "sigma_err": 0.0}
    given = errors | {"r_half_err": 0.4, "sigma_err": 15.0, "corr_sigma_r_half": -0.5}
    covariance = [[0.16, -3], [-3, 225]]
    r_half, sigma = np.random.default_rng(0).multivariate_normal([4, 190], covariance, 20000).T
    spread = predict_central(ORDINARY | {"r_half": r_half, "sigma": sigma})["log_mtot"].std()
    assert np.sqrt(width(**given) ** 2 - width(**errors) ** 2) == pytest.approx(spread, rel=0.03)
    assert width(**errors) < width() == width(sigma_err=np.nan)
    through_a_table = galmass.predict("central", ORDINARY | given).iloc[0]
    pd.testing.assert_series_equal(through_a_table, one(**given))


def test_stars_and_dark_mass_add_up_or_only_a_limit_is_given(odd):
    masses = predict_central(odd)
    limit = masses["log_mdm"].isna()
    assert 0.05 < limit.mean() < 0.95
    assert masses["log_mdm_lo"].isna().equals(limit)
    assert (masses["log_mdm_hi"] <= masses["log_mtot_hi"]).all()
    found, stars = masses[~limit], 10 ** odd["log_mstar"][~limit] / 2
    np.testing.assert_allclose(10 ** found["log_mdm"] + stars, 10 ** found["log_mtot"])
    assert found.eval("log_mdm_lo < log_mdm < log_mdm_hi").all()
    assert masses["in_domain"].mean() < 0.03


def test_the_command_names_the_rows_with_a_limit(caplog):
    galmass.predict("central", pd.DataFrame(ORDINARY | {"sigma": [190, 80]}))
    assert "upper limit, log_mdm_hi, in row 2" in caplog.text


@pytest.mark.parametrize(
    ("change", "inside"),
    [
        ({"population": "quiescent"}, True),
        ({"g": np.nan, "population": None}, True),
        ({"g": -17.1, "r": -17.8, "log_mstar": 9.2, "r_half": 1.3, "sigma": 35}, True),
        ({"population": "Star-forming"}, False),
        ({"population": "SF"}, False),
        ({"population": "spiral"}, False),
        ({"g": -21.3}, False),
        ({"sigma": 450}, False),
        ({"sigma": 50}, False),
        ({"r": -18.0, "g": -17.2}, False),
    ],
)
def test_the_domain_holds_only_galaxies_like_the_calibrators(change, inside):
    assert one(**change)["in_domain"] == inside
    assert galmass.predict("central", ORDINARY | change)["in_domain"][0] == inside


@pytest.mark.parametrize("method", ["calibrated", "paper"])
def test_rows_are_flagged_and_left_empty_one_by_one(method):
    changes = [{}, {"g": np.nan}, {"sigma": np.nan}, {"r_half": 0.3}]
    galaxies = pd.DataFrame([ORDINARY | {"sigma": 150} | x for x in changes], index=list("abca"))
    masses = predict_central(galaxies.assign(population="Q"), method=method)
    assert list(masses.index) == list("abca")
    assert masses["in_domain"].tolist() == [True, True, pd.NA, False]
    assert masses.iloc[2].isna().all()
    assert predict_central(galaxies.head(0), method=method).empty


def test_the_papers_method_gives_the_masses_of_the_first_release():
    galaxy = {"r": -21.6, "log_mstar": 10.7, "r_half": 4.76, "sigma": 170.0, "sigma_err": 50.0}
    masses = galmass.predict("central", galaxy, method="paper").iloc[0, :6].astype(float)
    np.testing.assert_allclose(
        masses, [10.7241, 10.6054, 10.8427, 10.4039, 10.1329, 10.6749], atol=1e-4
    )


@pytest.mark.parametrize("without", [[], ["g"]])
def test_the_forests_predict_the_twin_with_honest_intervals(without):
    seen = observe(twin(4000))
    inputs = seen.assign(r_half=10 ** seen["log_r_half"], sigma=10 ** seen["log_sigma"])
    masses = predict_central(inputs.drop(columns=without), observed=False)
    for target, limit in (("log_mtot", 0.07), ("log_mdm", 0.09)):
        assert score(seen[target], masses[target])["mae"] < limit
        inside = seen[target].between(masses[f"{target}_lo"], masses[f"{target}_hi"])
        assert inside.mean() == pytest.approx(0.68, abs=0.04)
    assert masses["in_domain"].mean() > 0.95


def test_the_forests_dark_mass_never_exceeds_its_total(odd):
    masses = predict_central(odd, method="paper")
    for end in ("", "_lo", "_hi"):
        assert (masses[f"log_mdm{end}"] <= masses[f"log_mtot{end}"]).all()
    assert masses.eval("log_mdm_lo < log_mdm < log_mdm_hi").all()
    assert masses["in_domain"].mean() < 0.03


@pytest.mark.parametrize(
    ("galaxies", "words"),
    [
        ({"r": -21.0}, "missing log_mstar, r_half, sigma"),
        (ORDINARY | {"sigma": [100, 0]}, "sigma must be finite and positive"),
        (ORDINARY | {"r": [-20, np.inf]}, "r must be finite"),
        (ORDINARY | {"r": ["bright"]}, "must be numbers"),
        (ORDINARY | {"sigma_err": -1}, "sigma_err must be finite and not negative"),
        (ORDINARY | {"corr_r_sigma": 2}, "corr_r_sigma must be from -1 to 1"),
        (ORDINARY | {"sigma": [100, 200], "population": ["Q"] * 3}, "equally many"),
    ],
)
def test_impossible_input_is_refused_by_name(galaxies, words):
    with pytest.raises(InputError, match=words):
        predict_central(galaxies)
