"""From what is seen to what a galaxy is: distances, magnitudes, apertures and Vmax weights."""

import numpy as np
from numpy.typing import ArrayLike

from galmass.analysis.cosmology import cosmology, share_within, volume
from galmass.analysis.masses import H

SUN_I = 4.58  # absolute AB magnitude (Taylor et al. 2011)
AB_ZERO_POINT = 8.9  # the magnitude of 1 Jy
APERTURE_SLOPE = -0.066  # d log sigma / d log radius (Cappellari et al. 2006)

# Our approximations for a typical massive galaxy.
R_I_PER_G_I = 1 / 3
K_CORRECTION_PER_Z = 1.1  # in r

_GRID = np.geomspace(1e-3, 2, 2000)


def _dimming(z: ArrayLike) -> np.ndarray:
    return cosmology().distmod(np.asarray(z)).value + K_CORRECTION_PER_Z * np.asarray(z)


def redshift_of_volume(enclosed: ArrayLike) -> np.ndarray:
    """The inverse of `volume`."""
    return np.interp(np.cbrt(enclosed), np.cbrt(volume(_GRID)), _GRID)


def kpc_per_arcsec(z: ArrayLike) -> np.ndarray:
    """The proper length of one arcsecond at ``z``, in kpc/h."""
    return cosmology().kpc_proper_per_arcmin(np.asarray(z)).value / 60 * H


def log_luminosity(r: ArrayLike, c: ArrayLike, z: ArrayLike) -> np.ndarray:
    """log L_i of a galaxy of apparent magnitude ``r`` and rest-frame g - i ``c``."""
    return -0.4 * (np.asarray(r) - _dimming(z) - R_I_PER_G_I * np.asarray(c) - SUN_I)


def limiting_redshift(l: ArrayLike, c: ArrayLike, r_limit: float) -> np.ndarray:
    """The redshift at which a galaxy of log L_i ``l`` and colour ``c`` fades to ``r_limit``."""
    absolute_r = SUN_I - 2.5 * np.asarray(l) + R_I_PER_G_I * np.asarray(c)
    return np.interp(r_limit - absolute_r, _dimming(_GRID), _GRID)


def vmax_weight(z_limit: ArrayLike) -> np.ndarray:
    """w = V / Vmax >= 1: the sample's volume over the part of it nearer than ``z_limit``.

    It is infinite for a galaxy that could be seen nowhere in the sample's range of redshift.
    """
    with np.errstate(divide="ignore"):
        return 1 / share_within(z_limit)
