"""ATLAS3D's early-type galaxies and their Jeans masses, in the names and units of Part II.

The distances are the survey's own, most of them measured directly, so no h is applied.
"""

import numpy as np
import pandas as pd

from galmass.catalogues.sources import Catalogue, real_file
from galmass.mela.sample import augmented_dark_mass

#: Each table, and the position of each column that we read.
TABLES = {
    "atlas3d/ATLAS3D_CappellariI_2011.txt": {7: "distance"},
    "atlas3d/ATLAS3D_CappellariXV_2013.txt": {
        1: "log_sigma",
        5: "log_ml_jam",
        7: "quality",
        10: "log_r_half",
        14: "log_l",
    },
    "atlas3d/ATLAS3D_CappellariXX_2013.txt": {
        2: "dark_fraction",
        3: "log_ml_stars",
        4: "log_ml_salpeter",
    },
}
SUN_R = 4.64
SALPETER_TO_CHABRIER = -0.25  # dex
MIN_QUALITY = 1


def _table(name: str) -> pd.DataFrame:
    table = pd.read_csv(real_file(name), sep=r"\s+", comment="#", header=None, index_col=0)
    return table[list(TABLES[name])].rename(columns=TABLES[name])


def convert(native: pd.DataFrame) -> pd.DataFrame:
    """Half the light is inside r_1/2, so Mtot(r_1/2) = (M/L)_JAM L / 2. There is no g band.

    Two columns come from the Jeans models that have a halo: `dark_fraction`, inside R_e, and
    `log_imf`, the stellar mass that they need over that of a Chabrier IMF.
    """
    log_kpc_an_arcsec = np.log10(native["distance"] * 1000 * np.radians(1 / 3600))
    log_mstar = native["log_l"] + native["log_ml_salpeter"] + SALPETER_TO_CHABRIER
    log_mtot = native["log_l"] + native["log_ml_jam"] - np.log10(2)
    galaxies = {
        "r": SUN_R - 2.5 * native["log_l"],
        "log_mstar": log_mstar,
        "log_r_half": native["log_r_half"] + log_kpc_an_arcsec,
        "log_sigma": native["log_sigma"],
        "log_mtot": log_mtot,
        "log_maug": augmented_dark_mass(log_mtot, log_mstar),
        "log_imf": native["log_l"] + native["log_ml_stars"] - log_mstar,
        "dark_fraction": native["dark_fraction"],
        "passive": True,
        "reliable": native["quality"] >= MIN_QUALITY,
    }
    return pd.DataFrame(galaxies).reset_index(drop=True)


def read() -> pd.DataFrame:
    """The galaxies that are in all three tables."""
    return convert(pd.concat([_table(name) for name in TABLES], axis=1, join="inner"))


ATLAS3D = Catalogue(
    name="atlas3d",
    title="ATLAS3D",
    read=read,
    files=tuple(TABLES),
    kind="observed",
    credit="ATLAS3D (Cappellari et al. 2011, 2013a, 2013b)",
    origin="A third party's copies of the three published tables, in the GitHub repository "
    "Annapreto23/TangoSIDM_DMFraction",
)
