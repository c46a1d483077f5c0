"""The 6dF Galaxy Survey's early types: its J-band Fundamental Plane, and its fits in J, H and K."""

import pandas as pd

from galmass import paths
from galmass.catalogues.sources import Catalogue, real_file, sources
from galmass.gaussian.sample import Cut

FILE = "data/6dfgs/FP6dFGS.txt"
BANDS_FILE, BANDS = "6dfgs/campbell_table8.ascii", ("J", "H", "K")
VARIABLES = ("r", "s", "i")
CUTS = (Cut("s", lower=2.05),)  # the spectrograph's resolution, 112 km/s
SIZE_BRIGHTNESS_CORRELATION = -0.95  # of the errors (Magoulas et al. 2012)


def read() -> pd.DataFrame:
    """Return r = log R_e [kpc/h], s = log sigma [km/s] and i = log I_e [Lsun/pc^2].

    Each has its error; `corr_r_i` is the correlation of two of them and `weight` is the inverse
    of the galaxy's selection probability.
    """
    columns = ["i", "s", "r", "i_err", "s_err", "r_err", "weight"]
    table = pd.read_csv(paths.root() / FILE, sep=r"\s+", comment="#", names=columns)
    return table.assign(corr_r_i=SIZE_BRIGHTNESS_CORRELATION)


def read_bands() -> pd.DataFrame:
    """For each band B: ``r_B`` (log kpc/h), ``i_B`` (log Lsun/pc^2) and ``l_B`` = i + 2r.

    ``l_B`` is log luminosity, up to a constant.
    """
    table = pd.read_csv(real_file(BANDS_FILE), sep=r"\s+")
    columns: dict[str, pd.Series] = {}
    for band in BANDS:
        r, i = table[f"logRe_{band}"], table[f"logIe_{band}"]
        columns |= {f"r_{band}": r, f"i_{band}": i, f"l_{band}": i + 2 * r}
    return pd.DataFrame(columns)


SIXDFGS = Catalogue(
    name="6dfgs",
    title="6dFGS",
    read=read,
    files=(FILE,),
    kind="observed",
    credit="6dF Galaxy Survey (Magoulas et al. 2012; Campbell et al. 2014)",
    origin="https://github.com/CullanHowlett/HyperFit",
    how_to_get="It comes with galmass.",
)
CAMPBELL = Catalogue(
    name="6dfgs-bands",
    title="6dFGS in J, H and K",
    read=read_bands,
    files=(BANDS_FILE,),
    kind="observed",
    credit="6dF Galaxy Survey (Campbell et al. 2014, their Table 8)",
    origin=f"A third party's copy: {sources()[BANDS_FILE].url}",
)
