"""What a catalogue is, and where the real ones are found."""

import csv
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from galmass.errors import InputError, MissingInput
from galmass.files import checksum
from galmass.paths import real_data_folder, root

log = logging.getLogger(__name__)

#: Whether a missing public file is downloaded when it is read. A notebook turns this on.
download_missing = False
#: What makes a near copy of a listed file, if that is missing. ``galmass verify`` fills it.
near_copies: dict[str, Callable[[], IO[str]]] = {}


@dataclass(frozen=True)
class Catalogue:
    """A source of galaxies.

    ``files`` are names in data/sources.csv, paths under the project's root that start with
    ``data/``, or absolute paths of the user's own files. ``origin`` says where those very files
    came from, which for a third party's copy is not the survey's own archive.
    """

    name: str
    title: str
    read: Callable[[], Any]
    files: tuple[str, ...]
    kind: Literal["observed", "simulation", "synthetic"]
    credit: str
    origin: str = ""
    how_to_get: str = "Run `galmass fetch`."

    def about(self) -> dict[str, Any]:
        """All but the reader, for a record."""
        return {name: value for name, value in vars(self).items() if name != "read"}

    def __repr__(self) -> str:
        return f"<catalogue {self.title}>"


class Source(NamedTuple):
    """A real file that is not committed. ``url`` is empty if it has no public address."""

    size: int
    sha256: str
    url: str


@cache
def sources() -> dict[str, Source]:
    """The rows of data/sources.csv, by the file's name under ``GALMASS_DATA``."""
    lines = (root() / "data" / "sources.csv").read_text(encoding="utf-8").splitlines()
    return {
        row["file"]: Source(int(row["bytes"]), row["sha256"], row["url"])
        for row in csv.DictReader(lines)
    }


def real_file(name: str) -> Path | IO[str]:
    """The path of a listed real file, once its checksum has been checked."""
    path, source = real_data_folder() / name, sources()[name]
    remedy = "run `galmass fetch`" if source.url else "it has no public address (see docs/data.md)"
    if not path.is_file() and name in near_copies:
        return near_copies[name]()
    if not path.is_file() and source.url and download_missing:
        _download(name, source)
    if not path.is_file():
        raise MissingInput(f"{name} is not in {real_data_folder()} (GALMASS_DATA): {remedy}.")
    if checksum(path) != source.sha256:
        raise InputError(f"{path} is not the file listed in data/sources.csv: {remedy}.")
    return path


def _download(name: str, source: Source) -> None:
    from galmass.catalogues.downloads import DownloadError, fetch_file

    log.info("Downloading and checking %s (%.1f MB).", name, source.size / 1e6)
    try:
        fetch_file(name, source, os.environ.get("GALMASS_MIRROR"))
    except DownloadError as error:
        raise MissingInput(f"Could not download {error}; try `galmass fetch` later.") from None
