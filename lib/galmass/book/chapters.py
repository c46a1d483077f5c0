"""The chapters as code: their list, their cells, and one chapter's analysis as a module."""

import linecache
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import yaml

from galmass.errors import InputError
from galmass.paths import root

CELL = re.compile(r"^```\{code-cell\}.*\n(?::tags: \[(.*)\]\n)?((?s:.*?))^```$", re.MULTILINE)
QUOTED = re.compile(r"\{eval\}`([^`]+)`")
#: The tags of cells that only draw, and of cells that only check the prose.
FOLDED, CLAIMS = {"hide-input"}, {"remove-input", "remove-cell"}


class Cell(NamedTuple):
    """A code cell. ``line`` counts the lines of the chapter before its code."""

    source: str
    tags: frozenset[str]
    line: int


@dataclass
class Run:
    """The chapters under way, innermost last, and those that are done; and how they are run.

    Cells with a tag in ``skip`` are left out, as are folded ones unless the chapter is ``drawn``.
    What these chapters show goes into ``shown``, and on no page.
    """

    stack: list[str] = field(default_factory=list)
    done: dict[str, ModuleType] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    skip: frozenset[str] = frozenset({"skip-execution", *CLAIMS})
    drawn: Sequence[str] = ()
    shown: list[Any] = field(default_factory=list)


run = Run()


def pages() -> list[str]:
    """Every page in reading order, as a path under the project with no suffix."""
    toc = yaml.safe_load((root() / "_toc.yml").read_bytes())
    return [toc["root"], *(entry["file"] for part in toc["parts"] for entry in part["chapters"])]


def matching(pattern: str) -> list[Path]:
    """The files in book/ that match by stem, such as ``method``, or by path: ``part2/*``."""
    book = root() / "book"
    bare = pattern.removeprefix("book/").removesuffix(".md")
    names = {p: p.relative_to(book).with_suffix("").as_posix() for p in book.rglob("*.md")}
    found = [p for p, name in names.items() if fnmatch(name, bare) or fnmatch(p.stem, bare)]
    return sorted(path for path in found if not re.search(r"(^|/)[._]", names[path]))


def cells(text: str) -> Iterator[Cell]:
    """The code cells of a chapter."""
    for match in CELL.finditer(text):
        tags = frozenset(re.findall(r"[\w-]+", match[1] or ""))
        yield Cell(match[2].rstrip(), tags, text.count("\n", 0, match.start(2)))


def chapter(name: str) -> Any:
    """Another chapter's variables and functions, as if it were imported.

    Its cells in view run once, quietly. Those that draw or check do not.
    """
    if name not in run.done:
        if len(found := matching(name)) != 1 or name in run.stack:
            raise InputError(f"Cannot run {name!r}: it must be one chapter, not yet under way.")
        module = ModuleType("__main__")
        vars(module)["print"] = lambda *values, **options: None
        skip = run.skip if name in run.drawn else run.skip | FOLDED
        run.stack.append(name)
        try:
            for cell in cells(found[0].read_text(encoding="utf-8")):
                if not cell.tags & skip:
                    _execute(cell, found[0], vars(module))
        finally:
            run.stack.pop()
        run.done[name] = module
    return run.done[name]


def _execute(cell: Cell, path: Path, variables: dict[str, Any]) -> None:
    """Tracebacks and keys both find the cell's source, at its own lines of the chapter."""
    text, file = "\n" * cell.line + cell.source + "\n", f"{path}:{cell.line}"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), variables)
    variables.update({name: x for name, x in run.settings.items() if name in variables})
