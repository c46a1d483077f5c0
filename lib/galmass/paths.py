"""Where the project's files and the user's files are."""

import os
from pathlib import Path
from typing import Any

import platformdirs

from galmass.errors import InputError

PDF = "galmass.pdf"


def root() -> Path:
    """The folder that holds book/, stan/ and data/, in a checkout or in a wheel."""
    package = Path(__file__).resolve().parent
    return package / "_project" if is_installed() else package.parents[1]


def is_installed() -> bool:
    """Whether the project's files are inside the package, where nothing may be written."""
    return (Path(__file__).parent / "_project").is_dir()


def refuse_installed() -> None:
    """Stop a command that would write to the project's files there."""
    if is_installed():
        raise InputError("An installed package is not written to; work in a clone.")


def cache_folder() -> Path:
    """The user's folder for CmdStan, the compiled model and downloads: ``GALMASS_CACHE``."""
    return Path(os.environ.get("GALMASS_CACHE") or platformdirs.user_cache_dir("galmass")).resolve()


def real_data_folder() -> Path:
    """The folder of real catalogues: ``GALMASS_DATA``."""
    return Path(os.environ.get("GALMASS_DATA") or cache_folder() / "data").resolve()


def exhibits_folder(sphinx: Any) -> Path:
    """Where a build's kernels leave their figures and tables."""
    return Path(sphinx.doctreedir) / "exhibits"
