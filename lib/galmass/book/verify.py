"""Compute the stored results again, and report on each to a referee."""

import io
import json
import platform
import time
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from galmass.book.compute import call_of, chapters_for, chosen, note_calls, rerun
from galmass.book.tolerances import tolerance_of
from galmass.catalogues.sources import near_copies
from galmass.catalogues.tng import EXTRACT
from galmass.catalogues.tng_groups import extract_rows
from galmass.errors import GalmassError, InputError, MissingInput
from galmass.files import atomic_file
from galmass.gaussian.checks import check_options
from galmass.parallel import in_processes
from galmass.paths import real_data_folder
from galmass.store.compare import differences
from galmass.store.record import Record, committed_folder, fingerprint
from galmass.store.stored import Call

SHOWN = 5  # differences, for each result
STATUSES = ("agrees", "differs", "not run")


class Verdict(NamedTuple):
    """What became of one result. ``details`` says what differs, or how to get a missing input."""

    result: str
    status: Literal["agrees", "differs", "not run"]
    details: list[str]
    seconds: float = 0.0

    @property
    def note(self) -> str:
        """The first details, or else the time taken."""
        details, more = self.details[:SHOWN], len(self.details) - SHOWN
        return "; ".join(details + [f"and {more} more"] * (more > 0)) or f"{self.seconds} s"


def compared(
    call: Call, old: Any, new: Any, *, reseeded: bool = False, near: bool = False
) -> list[str]:
    """How two answers to a call differ by more than they may."""
    tolerance = tolerance_of(call, reseeded=reseeded or near)
    return differences(call.view(old), call.view(new), tolerance, call.within_errors, near=near)


@cache
def _official_rows() -> str:
    """The rows of the official TNG catalogue that our extract holds, or nearly, as its CSV."""
    if not (folder := real_data_folder() / "TNG100-1").is_dir():
        raise MissingInput("It needs TNG100: get a free key, and run `galmass fetch tng`.")
    return extract_rows(folder).to_csv(index=False)


def verify(record: Record, seed: int | None = None) -> Verdict:
    """Recompute one result from its catalogues and the stored results upstream."""
    start, notes = time.monotonic(), list[str]()

    def official_rows() -> io.StringIO:
        notes[:] = ["from the official TNG catalogue"]
        return io.StringIO(_official_rows())

    near_copies[EXTRACT] = official_rows
    try:
        call, old = call_of(record), record.read()
        start = time.monotonic()
        new = rerun(call, seed)
        found = compared(call, old, new, reseeded=seed is not None, near=bool(notes))
    except MissingInput as absent:
        return Verdict(record.name, "not run", [str(absent)])
    except GalmassError as error:
        found = [str(error)]
    except Exception as error:  # one broken result must not hide the verdicts on the others
        found = [f"it could not be computed and compared ({type(error).__name__}: {error})"]
    finally:
        near_copies.clear()
    seconds = round(time.monotonic() - start, 1)
    return Verdict(record.name, "differs" if found else "agrees", found + notes, seconds)


def _gap(name: str) -> Verdict | None:
    """A chapter that asks for a result which is not stored has numbers that nothing checks."""
    try:
        note_calls(name)
    except Exception as error:
        return Verdict(f"{name}/", "differs", [f"the chapter stopped: {error}"])
    return None


def verify_all(
    only: Sequence[str], seed: int | None, as_json: Path | None, report: Path | None
) -> Counter[str]:
    """Print each verdict as it comes, write any reports, and count the verdicts of each status."""
    check_options(["any"], seed=seed or 0)
    for path in filter(None, (as_json, report)):
        if path.is_dir() or committed_folder() in path.resolve().parents:
            raise InputError(f"A report needs a file outside the stored results; got {path}.")
    jobs: list[Any] = [partial(verify, record, seed) for record in chosen(only)]
    jobs += [] if only else [partial(_gap, name) for name in chapters_for([])]
    verdicts = []
    for verdict in filter(None, in_processes(jobs)):
        print(f"{verdict.status:7}  {verdict.result}  {verdict.note}", flush=True)
        verdicts.append(verdict)
    verdicts.sort()
    counts = Counter(verdict.status for verdict in verdicts)
    outcome = "{} agree, {} differ, {} not run.".format(*(counts[x] for x in STATUSES))
    if advice := [verdict.details[0] for verdict in verdicts if verdict.status == "not run"]:
        spans = {span for text in advice for span in text.split("`")[1::2]}
        commands = sorted(f"`{x}`" for x in spans if x.startswith(("galmass", "pip", "make")))
        remedy = f"run {' and '.join(commands)}" if commands else advice[0].rstrip(".")
        outcome += f" The check is incomplete: {remedy}."
    print(outcome)
    listed = json.dumps({"seed": seed, "results": [x._asdict() for x in verdicts]}, indent=1)
    for file, text in ((as_json, listed), (report, _report(only, seed, outcome, verdicts))):
        if file:
            with atomic_file(file) as scratch:
                scratch.write_text(text + "\n", encoding="utf-8")
    return counts


def _report(only: Sequence[str], seed: int | None, outcome: str, verdicts: list[Verdict]) -> str:
    libraries = ", ".join(f"{x} {version(x)}" for x in ("numpy", "scipy", "scikit-learn"))
    chapters = Counter((each.result.partition("/")[0], str(each.status)) for each in verdicts)
    lines = [
        f"# Verification of galmass {version('galmass')}\n\n**{outcome}**\n",
        f"- Date: {time.strftime('%Y-%m-%d', time.gmtime())}",
        f"- Results: {', '.join(only) or 'all'}, fingerprint {fingerprint()}",
        f"- Seed: {'each result’s own' if seed is None else seed}",
        f"- Machine: {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, {libraries}",
        "\nEach result was computed again by its chapter's code, and compared with the stored "
        "one: posterior draws within their Monte Carlo error, and other numbers within the "
        "tolerances of docs/verifying.md.\n",
        "| Chapter | Agree | Differ | Not run |\n|---|--:|--:|--:|",
    ]
    for name in dict.fromkeys(name for name, _ in chapters):
        lines.append(f"| {name} | " + " | ".join(str(chapters[name, x]) for x in STATUSES) + " |")
    notes = (f"- `{x.result}` {x.status}: {x.note}" for x in verdicts if x.details)
    return "\n".join([*lines, "", *notes])
