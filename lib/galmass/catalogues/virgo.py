"""The SMAKCED dwarf early types of the Virgo cluster, in the names and units of Part II.

The published mass is a virial one, inside the effective radius, with half of the stars. We take
it for the mass inside r_1/2, which also holds half of them. The radius is that of the H band,
which those masses follow most closely; the table has no axis ratio to circularise it.
"""

import numpy as np
import pandas as pd

from galmass.catalogues.sources import Catalogue, real_file
from galmass.mela.sample import DEPROJECTION, augmented_dark_mass

FILE = "virgo/toloba2014_smakced_dEs.csv"
DISTANCE = 16_500.0  # kpc


def read() -> pd.DataFrame:
    """Every dwarf. Its stellar mass is what the published dark fraction leaves, doubled."""
    native = pd.read_csv(real_file(FILE))
    log_mtot = native["logMe_pub"]
    log_mstar = log_mtot + np.log10(2 * (1 - native["fDM_pub"]))
    radius = DISTANCE * np.radians(native["Re_H_arcsec"] / 3600)
    galaxies = {
        "r": native["M_r"],
        "log_mstar": log_mstar,
        "log_r_half": np.log10(DEPROJECTION * radius),
        "log_sigma": np.log10(native["sigma_e"]),
        "log_sigma_err": native["e_sigma_e"] / native["sigma_e"] / np.log(10),
        "log_mtot": log_mtot,
        "log_maug": augmented_dark_mass(log_mtot, log_mstar).where(native["fDM_pub"] > 0),
    }
    return pd.DataFrame(galaxies).assign(passive=True, reliable=True)


VIRGO = Catalogue(
    name="virgo",
    title="Virgo",
    read=read,
    files=(FILE,),
    kind="observed",
    credit="SMAKCED dwarf early types in Virgo (Toloba et al. 2014)",
    origin="A third party's parse of the paper's tables, in the GitHub repository "
    "carlzimmerman/zimmerman-formula. Our copy of that file was transcribed, and its checksum "
    "has not been compared with the original's",
)
