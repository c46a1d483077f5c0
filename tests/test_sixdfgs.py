"""The two readers of 6dFGS."""

from importlib.resources import files

import numpy as np
from catalogue_files import write_campbell

from galmass.catalogues import sixdfgs
from galmass.gaussian.sample import Sample


def test_the_sample_is_read_as_hyperfit_reads_it():
    i, s, r, i_err, s_err, r_err, weights = np.loadtxt(files("hyperfit") / "data/FP6dFGS.txt").T
    sample = Sample.from_table(sixdfgs.read(), sixdfgs.VARIABLES, weights="weight")
    assert len(sample) == 8803
    np.testing.assert_allclose(sample.values.T, [r, s, i])
    np.testing.assert_allclose(sample.weights, weights)
    np.testing.assert_allclose(sample.errors[:, 1], s_err)
    np.testing.assert_allclose(sample.error_covariance()[:, 0, 2], -0.95 * r_err * i_err)


def test_the_luminosity_in_each_band_follows_from_size_and_brightness(tmp_path, monkeypatch):
    write_campbell(tmp_path)
    monkeypatch.setattr(sixdfgs, "real_file", lambda name: tmp_path / name)
    table = sixdfgs.read_bands()
    np.testing.assert_allclose(table[["l_J", "l_H", "l_K"]].mean(), [4.0, 4.1, 4.2], atol=0.01)
    assert table["l_J"].std() < 0.1 < table["r_J"].std()
