"""MaNGA DynPop (Zhu et al. 2023) in the names and units of Part II.

Wu et al. do not say which Jeans model they took, and the morphologies behind their classes are
not in this file. We take the cylindrically aligned model with an NFW halo, and call a galaxy an
early type if its Sersic index is above 2.5. Both are our assumptions.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from astropy import units
from astropy.table import Table

from galmass.catalogues.sources import Catalogue
from galmass.catalogues.tng import HUBBLE
from galmass.errors import InputError
from galmass.mela.sample import augmented_dark_mass, log_positive

FILE_PATTERN = "SDSSDR17_MaNGA_JAM*.fits"
GENERAL, NFW_MODEL = 1, 4  # HDUs
BANDS = "FNugriz"
NULL = -9999
MIN_QUALITY = 1
EARLY_TYPE_INDEX = 2.5


def _columns(path: Path, hdu: int, *names: str) -> list[np.ndarray]:
    """The named columns: text as it is, and numbers as floats with NaN for null."""
    try:
        table = Table.read(path, hdu=hdu, format="fits", unit_parse_strict="silent")
        return [
            np.asarray(table[name], str)
            if table[name].dtype.kind in "SU"
            else np.asarray(np.ma.masked_equal(table[name].astype(float), NULL).filled(np.nan))
            for name in names
        ]
    except (OSError, KeyError, IndexError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is not DynPop's catalogue: HDU {hdu} must hold {', '.join(names)} ({error})."
        ) from None


def read(path: Path) -> pd.DataFrame:
    """Every galaxy in the file, once: of repeat observations, the one with the best model.

    The NSA's magnitudes and masses are converted from h = 1.
    """
    distance, sigma, quality, magnitudes, mass, index = _columns(
        path,
        GENERAL,
        *("DA", "Sigma_Re", "Qual", "nsa_sersic_absmag", "nsa_sersic_mass", "nsa_sersic_n"),
    )
    (galaxy,) = _columns(path, GENERAL, "mangaid")
    angle, log_mtot = _columns(path, NFW_MODEL, "rhalf_arcsec", "log_Mt_rhalf")
    radius = angle * units.arcsec.to(units.rad) * distance * 1000
    linear = pd.DataFrame({"log_r_half": radius, "log_sigma": sigma})
    galaxies = log_positive(linear).assign(
        **{band: magnitudes[:, BANDS.index(band)] + 5 * np.log10(HUBBLE) for band in "gr"},
        log_mstar=mass - 2 * np.log10(HUBBLE),
        log_mtot=log_mtot,
    )
    complete = np.isfinite(galaxies).all(axis=1) & np.isfinite(index)
    galaxies["log_maug"] = augmented_dark_mass(galaxies["log_mtot"], galaxies["log_mstar"])
    galaxies = galaxies.assign(
        passive=index > EARLY_TYPE_INDEX, reliable=complete & (quality >= MIN_QUALITY)
    )
    best_first = pd.Series(galaxy).str.strip().iloc[np.lexsort((-quality, ~galaxies["reliable"]))]
    return galaxies.loc[best_first.drop_duplicates().index.sort_values()]


def find(*folders: Path) -> Catalogue | None:
    """The catalogue in the first of these folders that holds it, in its latest version."""
    for folder in folders:
        if paths := sorted(folder.rglob(FILE_PATTERN)):
            return Catalogue(
                name="dynpop",
                title="MaNGA DynPop",
                read=partial(read, paths[-1]),
                files=(str(paths[-1].resolve()),),
                kind="observed",
                credit="MaNGA DynPop (Zhu et al. 2023)",
            )
    return None
