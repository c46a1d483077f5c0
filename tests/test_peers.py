"""Agreement with other extreme-deconvolution codes, where the models are the same."""

import numpy as np
import pytest

from galmass.book import chapter
from galmass.catalogues import mock
from galmass.gaussian.fit import fit
from galmass.gaussian.sample import Sample


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "options"), [("xdgmm", {}), ("gmmis", {"tol": 1e-9})])
def test_the_same_gaussian_through_unequal_correlated_errors(name, options):
    peer = getattr(chapter("evidence"), name)
    table = mock.draw("star-forming", 1500, seed=2, cuts=())
    sample = Sample.from_table(table, ["r", "s", "m", "c", "nu"])
    ours, theirs = fit(sample, outliers="none", quick=True).gaussian, peer(sample, **options)
    for draws, best in (ours.mean, theirs.mean), (ours.cov, theirs.cov):
        # A prior moves the mode by about 1 / sqrt(N) of an error for each parameter.
        assert (np.abs(np.median(draws, axis=0) - best) < 0.25 * draws.std(axis=0)).all()
