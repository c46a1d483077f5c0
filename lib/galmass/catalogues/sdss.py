"""The SDSS sample of de Graaff et al. 2021 as a parent sample. Every error is our assumption."""

import numpy as np
import pandas as pd

from galmass.analysis.masses import POPULATIONS, G, H, k_cappellari, log_surface_brightness
from galmass.analysis.selection import ASSUMED_ERRORS, limit
from galmass.catalogues.distances import R_I_PER_G_I, SUN_I
from galmass.catalogues.sources import Catalogue, real_file

FILE = "sdss/sdss_fp_selection_magphys_pymorph.fits"
MASS_LIMIT = 10.5
ERRORS = ASSUMED_ERRORS | {"s_err": 0.03, "ssfr_err": 0.3}
ONE_SUN_PER_PC2 = 21.572  # mag/arcsec^2, less the Sun's absolute magnitude


def read() -> pd.DataFrame:
    """The galaxies, with the file's own classes.

    Three things are inferred. The Sersic index is the one whose k(n) of Cappellari et al. gives
    the file's dynamical mass; g - i is scaled from g - r; and ``log_Ie_g`` is taken to be -0.4
    times the mean surface brightness in mag/arcsec^2.
    """
    from astropy.table import Table

    raw = Table.read(real_file(FILE), format="fits").to_pandas().astype(float)
    circular, s = raw["log_rec_kpc"], raw["log_sigma_re"]
    n = np.linspace(limit("n_max"), 0.1, 2000)
    k = G * 10 ** (raw["log_mdyn"] - circular - 2 * s)
    colour = raw["g-r"] / (1 - R_I_PER_G_I)
    brightness = raw["log_Ie_g"] + 0.4 * (ONE_SUN_PER_PC2 + SUN_I + colour)
    return pd.DataFrame(
        {
            "population": np.where(raw["Q/SF"] == 1, *POPULATIONS),
            "z": raw["z"],
            "weight": 1.0,
            "m_limit": MASS_LIMIT,
            "r": raw["log_re_kpc"] + np.log10(H),
            "s": s,
            "m": raw["log_mstar"],
            "l": brightness - log_surface_brightness(circular, 0),
            "c": colour,
            "nu": np.log10(np.interp(k, k_cappellari(n), n, left=np.nan, right=np.nan)),
            "q": 10 ** (2 * (circular - raw["log_re_kpc"])),
            "ssfr": raw["log_ssfr_B04"] + 9,
            **ERRORS,
        }
    )


SDSS = Catalogue(
    name="sdss",
    title="SDSS",
    read=read,
    files=(FILE,),
    kind="observed",
    credit="SDSS, as selected and measured by de Graaff et al. 2021",
    origin="A copy in a student's GitHub repository, listed in data/sources.csv. We know of no "
    "official release",
)
