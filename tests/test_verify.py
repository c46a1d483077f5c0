"""`galmass verify` fails when it should: on every stored item, and on forged results."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from projects import FRONT, cell, checksums, copy_project, edit, galmass

from galmass.book import chapters, tolerances, verify
from galmass.book.compute import CALLS, chapters_for, note_calls
from galmass.catalogues import tng, tng_groups
from galmass.files import checksum
from galmass.gaussian.distribution import Gaussian
from galmass.gaussian.posterior import Fit
from galmass.paths import real_data_folder
from galmass.store.compare import allowance, differences, is_numeric, leaves, share_allowed
from galmass.store.formats import read_item, write_item
from galmass.store.record import committed, load

TOY = '''import h5py
import numpy as np
import pandas as pd

from galmass.book import stored
from galmass.catalogues import mock
from galmass.catalogues.sources import real_file
from galmass.gaussian.fit import fit
from galmass.gaussian.sample import Sample


@stored
def line(seed=1):
    """A fit through a cut."""
    table = mock.draw("quiescent", 1500, seed=3)
    return fit(Sample.from_table(table, ("m", "s"), cuts=mock.CUTS), quick=True, seed=seed)


@stored
def noisy(seed=1):
    """Numbers that follow the seed."""
    return pd.DataFrame({"x": np.random.default_rng(seed).normal(5, 0.01, 8), "n": 3})


line(), noisy()'''


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("verify"), {"toy": f"{FRONT}# T\n\n{cell(TOY)}"})
    galmass(project, "compute", "--only", "toy/")
    galmass(project, "compute", "--tolerances", "--only", "noisy")
    return project


@pytest.fixture
def project(computed, tmp_path):
    return shutil.copytree(computed, tmp_path / "copy", symlinks=True)


def tamper(project, function, change):
    """Change a result's one item, and its checksum with it."""
    (folder,) = project.glob(f"data/results/*/{function}-*")
    facts = json.loads((folder / "record.json").read_text())
    (name,) = facts["files"]
    facts["files"][name] = checksum(write_item(folder, "result", change(read_item(folder / name))))
    (folder / "record.json").write_text(json.dumps(facts))


def shifted(fit, by):
    gaussian = fit.gaussian
    mean = gaussian.mean + by * (np.arange(len(gaussian.names)) == 0)
    return replace(fit, gaussian=Gaussian(gaussian.names, mean, gaussian.cov))


def test_honest_results_agree_under_a_new_seed_and_give_a_report(project):
    before = checksums(project / "data")
    output = galmass(project, "verify", "--seed", 7, "--json", "v.json", "--report", "v.md")
    assert output.endswith("2 agree, 0 differ, 0 not run.\n")
    assert json.loads((project / "v.json").read_text())["seed"] == 7
    assert "| toy | 2 | 0 | 0 |" in (project / "v.md").read_text()
    assert checksums(project / "data") == before
    (limits,) = json.loads((project / "data/tolerances.json").read_text()).values()
    assert list(limits) == ["x"] and 0.05 < min(limits["x"]) <= max(limits["x"]) < 0.4


@pytest.mark.parametrize(
    "change",
    [
        lambda fit: shifted(fit, np.nan),
        lambda fit: replace(shifted(fit, 0.1), diagnostics=fit.diagnostics._replace(min_ess=1)),
    ],
    ids=["draws that are all NaN", "a shift behind an ESS of 1"],
)
def test_a_forged_fit_differs(project, change):
    tamper(project, "line", change)
    assert "0 agree, 1 differ" in galmass(project, "verify", "--only", "line", status=1)


def test_a_partial_run_has_its_own_status_and_says_what_to_fetch(project):
    edit(project / "book/toy.md", "    table = ", "    real_file('sami/CubeObs.csv')\n    table = ")
    edit(
        project / "book/toy.md",
        "    return pd",
        f"    real_file('{verify.EXTRACT}')\n    return pd",
    )
    last = galmass(project, "verify", status=3).splitlines()[-1]
    assert last.startswith("0 agree, 0 differ, 2 not run.")
    assert "`galmass fetch`" in last and "`galmass fetch tng`" in last


def test_a_result_that_is_not_stored_is_no_success(project):
    shutil.rmtree(*project.glob("data/results/toy/noisy-*"))
    assert "noisy is not stored" in galmass(project, "verify", status=1)


def test_an_edit_of_the_stan_source_differs(project):
    """It compiles the edited model, once for each machine."""
    edit(
        project / "stan/gaussian.stan",
        "\nmodel {",
        "\nmodel {\n  target += -500 * square(theta[1]);",
    )
    assert "Monte Carlo errors" in galmass(project, "verify", "--only", "line", status=1)


@pytest.fixture(scope="module")
def calls():
    chapters.run.done.clear()  # a chapter that another test has imported would not run again
    for name in chapters_for([]):
        note_calls(name)
    return CALLS


def just_too_far(leaf, allowed):
    """The leaf, with its last finite number moved by a little more than is allowed."""
    if isinstance(leaf, Fit):
        # Two Gaussians that far apart have the allowed share of their draws between their medians.
        draws = leaf.gaussian.mean[:, 0]
        ends = np.quantile(draws, 0.5 + np.array([-0.6, 0.6]) * share_allowed(leaf)[1])
        return shifted(leaf, np.ptp(ends))
    if not is_numeric(leaf):
        return np.where(np.arange(leaf.size).reshape(leaf.shape) == 0, "other", leaf.astype(object))
    moved = leaf.astype(float)
    at = np.flatnonzero(np.isfinite(moved))[-1:]
    moved.flat[at] += 1.05 * np.broadcast_to(allowed, leaf.shape).flat[at]
    return moved if len(at) else np.zeros(leaf.shape)


@pytest.mark.parametrize("record", committed(), ids=lambda record: record.name)
def test_every_stored_item_is_caught_just_beyond_its_tolerance(record, calls):
    call, value = calls[record.name], record.read()
    tolerance, honest = tolerances.tolerance_of(call), leaves(call.view(value))
    if tolerances.needs_measuring(call, value):
        assert call.name in tolerances.measured(), "Run `galmass compute --tolerances`."
    assert differences(honest, honest, tolerance, call.within_errors) == []
    for path, leaf in honest.items():
        allowed = allowance(path, honest, tolerance, call.within_errors) if is_numeric(leaf) else 0
        assert np.isfinite(allowed).all()
        if isinstance(leaf, Fit) or leaf.size:
            error = path.rpartition("_")[0] + "_err", f"{path}_err"
            new = {name: honest[name] for name in (path, *error) if name in honest}
            forged = new | {path: just_too_far(leaf, allowed)}
            assert differences(forged, new, tolerance, call.within_errors), path
    if call.view(value) is not value:  # each item must reach what is compared
        for name, item in value.items():
            if is_numeric(item) or isinstance(item, pd.DataFrame):
                assert verify.compared(call, value | {name: spoiled(item)}, value), name


def spoiled(item):
    if isinstance(item, pd.DataFrame):
        return item.assign(**{name: 2 * x + 1 for name, x in item.select_dtypes("number").items()})
    return item + 1 if item.dtype.kind == "f" else np.zeros_like(item)


def test_a_dex_added_to_the_forests_leaves_differs(calls):
    (call,) = (each for each in calls.values() if each.function.__name__ == "compact_forests")
    forests = load("compact_forests")
    for name in [name for name in forests if "leaves" in name]:
        assert verify.compared(call, forests | {name: forests[name] + 1}, forests, reseeded=True)
        assert verify.compared(call, forests | {name: forests[name] + 0.05}, forests)
    assert any("leaves" in name for name in forests)


@pytest.mark.skipif(not (real_data_folder() / verify.EXTRACT).exists(), reason="needs the extract")
def test_official_files_with_nearly_our_rows_agree_and_a_forgery_does_not(tmp_path):
    """The extract's own galaxies, less 2% of them, written as the web API's fields."""
    rows = pd.read_csv(real_data_folder() / verify.EXTRACT).sample(frac=0.98, random_state=0)
    dark = (rows["SubhaloMassType_1"] / tng.DARK_PARTICLE_MASS).round()
    rows = rows.fillna({"SubhaloLenType_1": dark, "SubhaloLenType_4": 999}).set_index("SubhaloID")
    rows = rows.select_dtypes(["number", "bool"]).astype(float).assign(SubhaloGrNr=13)
    rows = rows.reindex(range(rows.index.max() + 1), fill_value=0)
    data = shutil.copytree(real_data_folder(), tmp_path / "data", copy_function=shutil.copyfile)
    (data / verify.EXTRACT).unlink()
    (folder := data / "TNG100-1").mkdir()
    for field, columns in tng_groups.FIELDS.items():
        values = np.zeros((len(rows), max(columns.values(), default=0) + 1), "f4")
        for suffix, position in (columns or {"": 0}).items():
            values[:, position] = rows.get(field + suffix, 0)
        with h5py.File(folder / f"fof_subhalo_tab_099.Subhalo.{field}.hdf5", "w") as file:
            file[f"Subhalo/{field}"] = values if columns else values[:, 0]
    project = copy_project(tmp_path / "project")
    output = galmass(project, "verify", "--only", "_*-tng", GALMASS_DATA=str(data))
    assert "from the official TNG catalogue" in output
    tamper(project, "leakage", lambda scores: scores.assign(mae=scores["mae"] + 0.1))
    galmass(project, "verify", "--only", "leakage", status=1, GALMASS_DATA=str(data))


def test_a_result_that_has_become_nan_differs_even_on_nearly_the_same_rows():
    assert differences({"mae": 0.08}, {"mae": np.nan}, {}, near=True)
    assert differences(np.ones(4), np.full(4, np.nan), {}, near=True)
    assert not differences(np.ones(4), np.array([1, 1, 1, np.nan]), {}, near=True)


def test_the_outliers_slope_is_compared():
    fit = load("plane_fits")["relation"]
    (found,) = differences(replace(fit, outlier_slope=fit.outlier_slope + 1), fit, {})
    assert "outliers' slope" in found
