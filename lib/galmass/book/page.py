"""What a running chapter puts on its page, in the build, in a reader's notebook or in a script."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike

from galmass.book import chapters
from galmass.book.exhibit import Exhibit, Figure, Table
from galmass.book.text import quoted
from galmass.catalogues import sources
from galmass.errors import GalmassError
from galmass.store.stored import check_modules, recall, session

#: The build's folder for figures and tables. The Sphinx extension sets it for its kernels.
EXHIBITS = os.environ.get("GALMASS_EXHIBITS")
#: Stands for an exhibit's number until the build knows it.
UNNUMBERED = "\N{OBJECT REPLACEMENT CHARACTER}"
#: Stands for a computed number in a notebook's prose.
VALUE = "\N{WHITE SQUARE}"
#: Each exhibit's number in the book, which a downloaded notebook fills in.
NUMBERS: dict[str, str] = {}


def show(*exhibits: Exhibit) -> None:
    """Put figures and tables on the page."""
    for exhibit in exhibits:
        kind = "Figure" if isinstance(exhibit, Figure) else "Table"
        if chapters.run.stack:
            chapters.run.shown.append(exhibit)
        elif EXHIBITS:
            _markdown(_directive(exhibit, Path(EXHIBITS)))
        elif get_ipython():
            _markdown(with_numbers(exhibit.plain(NUMBERS.get(exhibit.name, f"{kind}.")), NUMBERS))
        elif isinstance(exhibit, Table):
            print(exhibit.plain(f"{kind}."))
        else:
            print(f"{kind}. {exhibit.legend()}")


def claim(condition: ArrayLike, words: str) -> None:
    """Check what the prose says, in ``words``, for every element of ``condition``.

    A false claim fails the build. A reader who has changed something gets a note.
    """
    holds = np.asarray(condition)
    if holds.dtype != bool or holds.size == 0:
        raise TypeError(f"The claim that {words} needs a true or false value, got {condition!r}.")
    if not holds.all():
        if EXHIBITS:
            raise GalmassError(f"The text claims that {words}, but the numbers disagree.")
        _tell(f"With these settings, the text's claim that {words} no longer holds.")


@contextmanager
def checking() -> Iterator[None]:
    """Around a notebook's claims, which a reader's change may leave with nothing to check."""
    try:
        yield
    except Exception as error:
        _tell(f"The text's claims here cannot be checked with these settings ({error!r}).")


def prose(text: str, *values: Callable[[], object]) -> None:
    """Show a notebook's paragraphs, with each VALUE as the number that it now has."""
    for value in values:
        try:
            text = text.replace(VALUE, quoted(value()), 1)
        except Exception:  # the reader's change has left no such number
            text = text.replace(VALUE, "*[not in this run]*", 1)
    _markdown(text.strip())


def with_numbers(markdown: str, numbers: Mapping[str, str]) -> str:
    """A table whose cells refer to other exhibits, with their numbers written out."""
    return re.sub(r"\{numref\}`([\w-]+)`", lambda role: numbers.get(role[1], role[1]), markdown)


def _markdown(text: str) -> None:
    display({"text/markdown": text}, raw=True)


def _tell(text: str) -> None:
    if get_ipython():
        _markdown(f"> **Note.** {text}")
    else:
        print(f"Note. {text}")


def _directive(exhibit: Exhibit, folder: Path) -> str:
    """Write the exhibit's files for the extension, and return its MyST."""
    name, legend = exhibit.name, exhibit.legend()
    if isinstance(exhibit, Figure):
        from galmass.plots.style import TEXT_WIDTH

        (image := folder / f"{name}.svg").write_bytes(exhibit.svg)
        alt = json.dumps(exhibit.alt, ensure_ascii=False)
        width = round(100 * min(1, exhibit.figure.get_figwidth() / TEXT_WIDTH))
        address = Path(os.path.relpath(image)).as_posix()
        myst = f"{{figure}} {address}\n:name: {name}\n:alt: {alt}\n:width: {width}%\n\n{legend}"
    elif isinstance(exhibit, Table):
        grouped = ":class: grouped\n" if len(exhibit.header()) > 1 else ""
        myst = f"{{table}} {legend}\n:name: {name}\n{grouped}\n{exhibit.markdown(grouped=True)}"
    else:
        myst = f"{{container}} download\n:name: {name}\n\n**Download.** {legend}"
    facts = {
        "plain": exhibit.plain(UNNUMBERED),
        "paper": exhibit.paper,
        "records": {name: str(record.folder) for name, record in exhibit.records.items()},
        "catalogues": exhibit.catalogues,
        "bases": sorted(basis.name for basis in exhibit.bases),
    }
    (folder / f"{name}.json").write_text(json.dumps(facts), encoding="utf-8")
    (folder / f"{name}.csv").write_bytes(exhibit.csv().encode())
    return f"~~~~~{myst}\n~~~~~"


class _Notices(logging.Handler):
    """Says what is being computed and why. In the build, one stale result marks the page."""

    marked = False

    def emit(self, record: logging.LogRecord) -> None:
        if not EXHIBITS:
            print(record.getMessage(), flush=True)
        elif record.getMessage().startswith("Not recomputed") and not self.marked:
            self.marked = True
            _markdown(
                ":::{admonition} Not recomputed\n:class: warning\nThe code behind this page has "
                "changed since its numbers were stored, and they have not been computed again.\n:::"
            )
        elif record.name == check_modules.__module__:
            print(record.getMessage(), file=sys.__stderr__, flush=True)


def _warn_aloud(
    message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """MyST-NB fails on a cell's warning without quoting it, so the terminal gets it too."""
    for stream in (sys.stderr, sys.__stderr__):
        print(warnings.formatwarning(message, category, filename, lineno), file=stream, flush=True)


def _ask_for_restart(*event: Any) -> None:
    try:
        check_modules()
    except GalmassError as error:
        _tell(str(error))


def _answer_a_reader(call: Any) -> Any:
    check_modules()
    return recall(call)


def join(shell: Any) -> None:
    """Set up a kernel: the build's, or a reader's that imports this module."""
    logger = logging.getLogger("galmass")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)
    if EXHIBITS:
        session.answer = partial(recall, or_stale=True)
        warnings.showwarning = _warn_aloud
        text = shell.display_formatter.formatters["text/plain"]
        for kind in (str, float, np.integer, np.floating, np.ndarray):
            text.for_type(kind, lambda value, printer, cycle: printer.text(quoted(value)))
    else:
        session.answer, sources.download_missing = _answer_a_reader, True
        warnings.filterwarnings("ignore", "IProgress not found")  # from pooch, whose bar is unused
        shell.events.register("post_run_cell", _ask_for_restart)


if shell := get_ipython():
    join(shell)
