"""GAMA DR4 as a parent sample, in the book's names and units. docs/gama.md gives our choices."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from galmass.analysis.sersic import BANDS
from galmass.catalogues import distances, gama_tables
from galmass.catalogues.sources import Catalogue
from galmass.mela.sample import log_positive
from galmass.published import published

LN10 = np.log(10)
SOLAR_METALLICITY = 0.02
FIBRE_RADIUS = {"SDSS": 1.5, "GAMA": 1.0, "6dFGS": 3.35}  # arcsec
HUBBLE_TYPES = {1: "E", 11: "S0-Sa", 12: "S0-Sa", 13: "Sab-Scd", 14: "Sab-Scd", 15: "Sd-Irr"}

Columns = dict[str, pd.Series]


def _structure(gama: pd.DataFrame) -> Columns:
    """The Sersic fits in each band, and the errors of the Z-band one."""
    scale, columns = distances.kpc_per_arcsec(gama["Z_TONRY"].to_numpy()), {}
    for band in BANDS:
        fitted = gama[f"GALPLAN_{band}"].fillna(0) != 0
        columns[f"r_{band}"] = log_positive(gama[f"GALRE_{band}"] * scale).where(fitted)
        columns[f"nu_{band}"] = log_positive(gama[f"GALINDEX_{band}"]).where(fitted)
        columns[f"mag_{band}"] = gama[f"GALMAG10RE_{band}"].where(fitted)
    return columns | {
        "r": columns["r_Z"],
        "r_err": gama["GALREERR_Z"] / gama["GALRE_Z"] / LN10,
        "nu": columns["nu_Z"],
        "nu_err": gama["GALINDEXERR_Z"] / gama["GALINDEX_Z"] / LN10,
        "l_err": 0.4 * gama["GALMAGERR_Z"],
        "q": 1 - gama["GALELLIP_Z"],
        "q_err": gama["GALELLIPERR_Z"],
    }


def _spectrum(gama: pd.DataFrame) -> Columns:
    """The dispersion, corrected from the fibre to Re, and the spectral indices."""
    aperture = log_positive(gama["GALRE_Z"] / gama["SURVEY"].map(FIBRE_RADIUS))
    return {
        "spectrum": gama["SURVEY"],
        "s": log_positive(gama["SIG_STARCORR"]) + distances.APERTURE_SLOPE * aperture,
        "s_err": gama["SIGERR_STARCORR"] / gama["SIG_STARCORR"] / LN10,
        "halpha": np.arcsinh(gama["HA_EW"]),
        "halpha_err": gama["HA_EW_ERR"] / np.hypot(1, gama["HA_EW"]),
        "hdelta": gama["HDA_EW"],
        "hdelta_err": gama["HDA_EW_ERR"],
        "dn4000": gama["D4000N"],
        "dn4000_err": gama["D4000N_ERR"],
    }


def _stellar_populations(gama: pd.DataFrame) -> Columns:
    """The SED fit. Its history exp(-t / tau) gives sSFR = 1 / [tau (exp(t / tau) - 1)]."""
    folds = 10 ** (gama["logage"] - gama["logtau"])
    left = -np.expm1(-folds)
    gain = folds / left  # minus d log sSFR / d log t
    return {
        "ml_err": gama["dellogmoverl_i"],
        "c": gama["gminusi"],
        "c_err": gama["delgminusi"],
        "ebv": gama["dustEBV"],
        "ebv_err": gama["deldustEBV"],
        "age": gama["logLWage"] - 9,
        "age_err": gama["dellogLWage"],
        "metal": gama["logmet"] - np.log10(SOLAR_METALLICITY),
        "metal_err": gama["dellogmet"],
        "ssfr": 9 - gama["logtau"] - folds / LN10 - log_positive(left),
        "ssfr_err": np.hypot(gain * gama["dellogage"], (gain - 1) * gama["dellogtau"]),
        "corr_ml_c": gama["C_logM_gi"].where(lambda rho: rho.abs() < 1),
        "corr_ml_ebv": gama["C_logM_EBV"].where(lambda rho: rho.abs() < 1),
        "corr_ml_age": gama["C_logM_logLWage"].where(lambda rho: rho.abs() < 1),
    }


def _prospect(gama: pd.DataFrame, flux_ratio: pd.Series) -> Columns:
    """Medians, with half the range from the 16th to the 84th percentile as the error."""
    logs = log_positive(gama.filter(regex="_(16|50|84)$"))
    (mass, mass_err), (sfr, sfr_err), (zgas, zgas_err) = (
        (logs[f"{name}_50"], (logs[f"{name}_84"] - logs[f"{name}_16"]) / 2)
        for name in ("StellarMass", "SFR", "Zgas")
    )
    return {
        "m_prospect": (mass + flux_ratio).where(mass_err > 0),
        "ml_prospect_err": mass_err,
        "ssfr_prospect": sfr - mass + 9,
        "ssfr_prospect_err": np.hypot(sfr_err.fillna(0), mass_err),
        "zgas": zgas - np.log10(SOLAR_METALLICITY),
        "zgas_err": zgas_err,
    }


def read(folder: Path | str) -> pd.DataFrame:
    """The parent sample, from a folder of the official tables."""
    files = {path: path.stat() for path in gama_tables.find_tables(Path(folder)).values()}
    versions = tuple((path, x.st_mtime_ns, x.st_size) for path, x in files.items())
    return _parent(Path(folder), versions).copy()


@lru_cache(maxsize=1)
def _parent(folder: Path, versions: tuple) -> pd.DataFrame:
    """Each stored function reads the catalogue anew, so it is kept until a file changes."""
    gama = gama_tables.joined(folder)
    structure = _structure(gama)
    aperture_mag = distances.AB_ZERO_POINT - 2.5 * log_positive(gama["fitflux_Z"])
    flux_ratio = -0.4 * (structure["mag_Z"] - gama["A_Z_VIKING"] - aperture_mag)
    aperture_l = -0.4 * (gama["absmag_i"] - distances.SUN_I)
    r_limit = published("dogruel.s2.r_limit").value
    z_limit = distances.limiting_redshift(aperture_l, gama["gminusi"], r_limit)
    parent = pd.DataFrame(
        {
            "z": gama["Z_TONRY"],
            "nq": gama["NQ"].astype(float),
            "weight": distances.vmax_weight(np.maximum(z_limit, gama["Z_TONRY"].to_numpy())),
            "hubble_type": gama["HUBBLE_TYPE_CODE"].map(HUBBLE_TYPES),
            "flux_ratio": flux_ratio,
            "m": gama["logmstar"] + flux_ratio.fillna(0),
            "l": aperture_l + flux_ratio,
        }
        | structure
        | _spectrum(gama)
        | _stellar_populations(gama)
        | _prospect(gama, flux_ratio)
    )
    for name in [name for name in parent if f"{name}_err" in parent]:
        parent[name] = parent[name].where(parent[f"{name}_err"] > 0)
    return parent


def catalogue(folder: Path | str) -> Catalogue:
    """The user's copy of GAMA DR4."""
    folder = Path(folder)
    return Catalogue(
        name="gama",
        title="GAMA DR4",
        read=partial(read, folder),
        files=tuple(str(path.resolve()) for path in gama_tables.find_tables(folder).values()),
        kind="observed",
        credit="GAMA DR4 (Driver et al. 2022)",
        origin=gama_tables.ADDRESS,
        how_to_get="Download its tables by hand.",
    )
