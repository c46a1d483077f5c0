"""``@stored``: a chapter's costly function runs only if no earlier answer still holds."""

import functools
import inspect
import logging
import os
import platform
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from filelock import FileLock

from galmass.catalogues.sources import Catalogue
from galmass.errors import GalmassError, MissingInput
from galmass.paths import cache_folder
from galmass.store import code
from galmass.store.key import CHANGES, Key
from galmass.store.record import READ, RECORD, Record, committed

log = logging.getLogger(__name__)

#: Changes that leave a result worth showing, under a warning, if it cannot be computed again.
OUTSIDE_THE_CHAPTER = {CHANGES["package"], CHANGES["libraries"]}
#: Seconds between reports on a long computation.
PULSE = 5.0


@dataclass
class Call:
    """One call of a stored function. The last three fields are from ``stored``'s options."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    tolerance: Mapping[str, float]
    within_errors: float
    view: Callable[[Any], Any]

    def __post_init__(self) -> None:
        self.key = Key(self.function, self.arguments)
        words = [x.name if isinstance(x, Catalogue) else x for x in self.arguments.values()]
        slugs = [re.sub(r"\W+", "-", word).lower() for word in words if isinstance(word, str)]
        self.label = "-".join([self.function.__name__, *filter(None, slugs)])[:70]
        self.name = f"{self.label}-{code.digest(self.key.settings)[:6]}"

    def committed(self) -> Record | None:
        """The book's result for these settings, fresh or not."""
        return next(iter(committed(self.name)), None)

    def problems(self) -> list[str]:
        """Why the book's result does not answer this call; empty if it does."""
        if (record := self.committed()) is None:
            return [self._novelty()]
        old = record.facts["key"]
        changes = [words for part, words in CHANGES.items() if old[part] != self.key.parts[part]]
        for name, files in record.facts["upstream"].items():
            if [code.digest(each.facts["files"]) for each in committed(name)] != [files]:
                changes.append(f"{name}, which it needs, has changed")
        return record.damage() + changes

    def nearest(self) -> dict[str, Any]:
        """The record of the book's result whose settings are most like these, or an empty one."""

        def distance(facts: dict[str, Any]) -> int:
            return sum(facts["settings"].get(k) != x for k, x in self.key.settings.items())

        return min((x.facts for x in committed(f"{self.label}-??????")), key=distance, default={})

    def _novelty(self) -> str:
        if (old := self.nearest().get("settings")) is None:
            return "the book has no such result"
        new = self.key.settings
        changes = [_change(k, old.get(k), new[k]) for k in new if old.get(k) != new[k]]
        return "; ".join(changes) or CHANGES["source"]

    def compute(self, folder: Path) -> Record:
        """Run the function, and keep its answer in ``folder``."""
        first, start = len(READ), _cpu_seconds()
        value = self.function(**self.arguments)
        versions = {name: _installed(name) for name in self.key.libraries}
        facts = {
            "function": self.function.__name__,
            "about": " ".join((self.function.__doc__ or "").split()),
            "settings": self.key.settings,
            "catalogues": {name: each.about() for name, each in self.key.catalogues.items()},
            "key": self.key.parts,
            "upstream": {x.folder.name: code.digest(x.facts["files"]) for x in READ[first:]},
            "date": time.strftime("%Y-%m-%d", time.gmtime()),
            "cpu_seconds": round(_cpu_seconds() - start, 1),
            "versions": {"python": platform.python_version()} | versions,
        }
        return Record.save(folder, value, facts)


def _change(name: str, old: Any, new: Any) -> str:
    return f"{name} is {new}, not {old}" if len(f"{old}{new}") < 160 else f"{name} has changed"


def _installed(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "absent"


def recall(call: Call, *, or_stale: bool = False) -> Record:
    """The book's result if it is fresh, or else the user's own, computed if need be.

    With ``or_stale``, a change outside the chapter is let pass if the computation cannot run.
    """
    record, problems = call.committed(), call.problems()
    if record and not problems:
        return record
    reason = "; ".join(problems)
    stale = record if set(problems) <= OUTSIDE_THE_CHAPTER else None
    if not (stale and os.environ.get("GALMASS_KEEP_STALE")):
        try:
            return cached(call, cache_folder() / "results", reason)
        except MissingInput as absent:
            if not (stale and or_stale):
                raise MissingInput(
                    f"{call.label} must be computed, since {reason}. {absent}"
                ) from None
    log.warning("Not recomputed: %s is the stored result, although %s.", call.label, reason)
    return stale


def cached(call: Call, results: Path, reason: str) -> Record:
    """The answer to exactly this call in a folder of results, computed once."""
    folder = results / code.digest(call.key.parts) / call.name
    with lock(call):
        if (folder / RECORD).is_file() and not (record := Record.at(folder)).damage():
            log.info("Using your earlier run of %s, since %s.", call.label, reason)
            return record
        with _progress(call, reason):
            return call.compute(folder)


def lock(call: Call) -> FileLock:
    """Keeps two processes from computing one result at once."""
    (folder := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{call.name}.lock")


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # with those of Stan's finished processes


@contextmanager
def _progress(call: Call, reason: str) -> Iterator[None]:
    """Say what is being computed and why, and then how it goes."""
    cost, done = call.nearest().get("cpu_seconds"), threading.Event()
    forecast = "" if cost is None else f" The book's run took {max(1, cost):.0f} CPU-s."
    log.info("Computing %s, since %s.%s", call.label, reason, forecast)
    start, used = time.monotonic(), _cpu_seconds()

    def report() -> None:
        while not done.wait(PULSE):
            log.info("%s: %.0f CPU-s so far.", call.label, _cpu_seconds() - used)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    log.info("Done in %.0f s.", time.monotonic() - start)


@dataclass
class Session:
    """How this process answers calls, and what it has answered.

    ``recall`` answers unless it is replaced: in kernels by ``book.page``, and for their commands by
    ``book.compute`` and ``book.reproduce``.
    """

    answer: Callable[[Call], Record] = recall
    origins: dict[int, tuple[Any, Record]] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)


session = Session()


@contextmanager
def answering(answer: Callable[[Call], Record]) -> Iterator[None]:
    """Within this block, calls are answered in another way."""
    before, session.answer = session.answer, answer
    try:
        yield
    finally:
        session.answer = before


def check_modules() -> None:
    """Refuse to go on if a module's code is no longer what this process imported."""
    edited = []
    for name in filter(code.module_file, sys.modules.copy()):  # other threads import meanwhile
        now = code.module_digest(name)
        if session.modules.setdefault(name, now) != now:
            edited.append(name)
    if edited:
        raise GalmassError(
            f"{', '.join(edited)}, or a file that it reads, has changed since it was imported. "
            "Restart the kernel and run all the cells again."
        )


def stored(
    function: Callable[..., Any] | None = None,
    *,
    tolerance: Mapping[str, float] | None = None,
    within_errors: float = 0.0,
    compare: Callable[[Any], Any] = lambda answer: answer,
) -> Any:
    """Keep what a function returns: a Fit, DataFrame, array or JSON value, or a dict of those.

    It runs again when its code, arguments or inputs change. The options say how far
    ``galmass verify`` lets the answer move; docs/writing.md describes them.
    """
    if function is None:
        return functools.partial(
            stored, tolerance=tolerance, within_errors=within_errors, compare=compare
        )

    @functools.wraps(function)
    def answer(*args: Any, **keywords: Any) -> Any:
        bound = inspect.signature(function).bind(*args, **keywords)
        bound.apply_defaults()
        call = Call(function, dict(bound.arguments), tolerance or {}, within_errors, compare)
        record = session.answer(call)
        value = record.read()
        for each in (value, *(value.values() if isinstance(value, dict) else ())):
            if not isinstance(each, int | float | str | None):
                session.origins[id(each)] = each, record
        return value

    return answer
