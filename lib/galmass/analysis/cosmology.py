"""The cosmology of Dogruel et al., and the volume of their sample."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from galmass.analysis.masses import H
from galmass.published import published


@cache
def cosmology() -> Any:
    """Flat, with the paper's parameters. Astropy is imported only here, as it is slow to load."""
    from astropy.cosmology import FlatLambdaCDM

    return FlatLambdaCDM(H0=100 * H, Om0=published("dogruel.s1.omega_m").value)


def volume(z: ArrayLike) -> np.ndarray:
    """The comoving volume of the whole sky out to ``z``, in Mpc^3."""
    return cosmology().comoving_volume(z).value


def share_within(z: ArrayLike) -> np.ndarray:
    """The share of the sample's volume that is nearer than ``z``."""
    near, far = (published(f"dogruel.cut.z_{end}").value for end in ("min", "max"))
    return (volume(np.clip(z, near, far)) - volume(near)) / (volume(far) - volume(near))
